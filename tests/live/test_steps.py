"""Steps whose ways of following changes depend on sizes, types or order. Each must give what a full run gives."""

import pytest

from harness import node, unordered, warnings

TOTALS = [{"fn": fn, "column": "n", "as": fn} for fn in ["sum", "min", "max", "count_distinct", "avg"]]
SIDES = {"left": "shops", "right": "sales", "keys": ["shop"]}
SHAPES = {
    "totals": node("aggregate", input="sales", group_by=["shop"], aggregates=TOTALS),
    "medians": node("aggregate", input="sales", group_by=["shop"], aggregates=[{"fn": "median", "column": "n"}]),
    "inner": node("join", **SIDES),
    "left": node("join", **SIDES, how="left"),
    "full": node("join", **SIDES, how="full"),
    "ranks": node("window", input="sales", partition_by=["shop"], order_by=["id"], columns=[{"fn": "rank"}]),
    "top": node("sort", input="sales", by=["n", "id"], per=["shop"], limit=2),
    "cells": node("pivot", input="sales", group_by=["n"], column="shop", fn="count"),
}


@pytest.fixture
def source(new_database):
    database = new_database("source")
    database(
        "create table sales (id int primary key, shop int, n numeric)",
        "insert into sales select i, i % 3, i % 50 from generate_series(1, 4000) i",
        "create table shops (shop int primary key, city text)",
        "insert into shops values (0, 'Oslo'), (1, 'Lima'), (7, 'Rome')",
    )
    return database


def write_flows(ws, outputs, **nodes):
    """The flow `f` follows changes and `full` does not. `outputs` gives the output nodes for a flow's name."""
    for name in ["f", "full"]:
        inputs = {
            each: node("table", connection="source", table=each, changes=name == "f") for each in ["sales", "shops"]
        }
        ws.flow(name, **inputs, **nodes, **outputs(name))


def test_small_and_large_batches_in_turn(ws, source, sqlite):
    def writes(flow):
        settings = {"connection": "sqlite", "existing": "truncate"}
        return {f"{shape}_out": node("write", input=shape, table=f"{flow}_{shape}", **settings) for shape in SHAPES}

    write_flows(ws, writes, **SHAPES)
    for change in [
        "select 1",
        "update sales set n = n + 1, shop = 7 where id % 2 = 0",
        "update sales set n = n + 1, id = id + id % 2 * 5000 where id % 13 = 0; delete from sales where id % 31 = 0",
        "delete from sales where id < 9; insert into shops values (2, 'Bern'), (8, 'Kyiv')",
        "update shops set city = 'Bonn' where shop = 7; delete from sales where shop = 1",
        "update sales set shop = 1 where id = 9; delete from shops where shop = 0",
    ]:
        source(change)
        assert "snapshot" not in warnings(ws.run())
        ws.run("full")
        for shape in SHAPES:
            assert unordered(sqlite.rows(f"f_{shape}")) == unordered(sqlite.rows(f"full_{shape}")), (shape, change)


def test_an_export_keeps_the_order_of_a_sort_through_a_script_with_a_changing_cache(ws, source):
    source("delete from sales where id > 20")
    write_flows(
        ws,
        lambda flow: {"out": node("export", input="named", path=f"{flow}.csv")},
        ordered=node("sort", input="sales", by=[{"column": "n", "desc": True}, "id"]),
        named=node(
            "js",
            input="ordered",
            caches={"shops": {"input": "shops", "keys": ["shop"]}},
            script="return {...record, city: CacheService.getCache('shops', record.shop)?.city ?? ''}",
        ),
    )
    for change in [
        "select 1",
        "update sales set n = 7.125 where id = 2",
        "update shops set city = 'Bern' where shop = 1",
    ]:
        source(change)
        assert warnings(ws.run()) == ""
        ws.run("full")
        assert (ws.path / "f.csv").read_text() == (ws.path / "full.csv").read_text()


def test_sums_follow_a_growing_scale_and_doubles_do_not_drift(ws, source, postgres):
    source("delete from sales where id > 2", "alter table sales add real float8 default 0.1")
    sums = [{"fn": "sum", "column": column, "as": column} for column in ["n", "real"]]
    ws.flow(
        sales=node("table", connection="source", table="sales", changes=True),
        it=node("aggregate", input="sales", aggregates=sums),
        out=node("write", input="it", connection=postgres.name, table="t", existing="truncate"),
    )
    for change in ["select 1", "insert into sales values (3, 1, 0.125, 1e17), (4, 1, 1, 'NaN')"]:
        source(change)
        ws.run()
    source("delete from sales where id = 4", "update sales set real = 0 where id = 3")
    assert warnings(ws.run()) == ""
    assert postgres("select n::float8, real from t") == [(3.125, 0.2)]


def test_a_snapshot_empties_the_column_of_a_value_that_has_gone(ws, source, sqlite):
    source("delete from sales where id > 1")
    ws.flow(
        sales=node("table", connection="source", table="sales", changes=True),
        it=SHAPES["cells"],
        out=node("write", input="it", connection="sqlite", table="t", existing="truncate"),
    )
    ws.run()
    source("truncate sales; insert into sales values (1, 2, 1)")
    ws.run()
    assert sqlite('select "1", "2" from t') == [(None, 1)]
