"""Change capture through columns that are widened or renamed, tables that a tool swaps in, and a failover."""

import contextlib
from decimal import Decimal

import pytest

import servers
import targets
from following import changes, following, holds, mirror, read_count, rows, upsert
from harness import node, read, unordered, wait_for, warnings


@pytest.fixture(params=["postgres", "mysql"])
def source(request, new_database, new_mysql):
    source = (new_database if request.param == "postgres" else new_mysql)("source")
    source("create table s (id int primary key, v varchar(3), n decimal(4, 1))")
    source("insert into s values (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)")
    return source


only_mysql = pytest.mark.parametrize("source", ["mysql"], indirect=True)
only_postgres = pytest.mark.parametrize("source", ["postgres"], indirect=True)


def retype(source, column, to):
    source(f"alter table s {f'modify {column}' if source.name == 'mysql' else f'alter {column} type'} {to}")


def by_name(store, table):
    names = store.columns(table)
    return sorted(
        (dict(zip(names, row, strict=True)) for row in rows(store, table)), key=lambda row: repr(sorted(row.items()))
    )


def numbers(found):
    """The rows, with each number in one form."""
    return sorted(tuple(Decimal(str(cell)) if str(cell)[0].isdigit() else cell for cell in row) for row in found)


def goes_on(ws, source, target, change_count):
    report = ws.run()
    assert ("snapshot" in warnings(report), read_count(report)) == (False, change_count)
    # MongoDB moves a field that it renames to the end.
    assert target.name == "mongodb" or target.columns("t") == source.columns("s")
    assert by_name(target, "t") == by_name(source, "s")


def test_a_widened_column_needs_no_snapshot(ws, source, target):
    mirror(ws, target)
    source("insert into s values (4, 'd', 4)")
    retype(source, "v", "varchar(20)"), retype(source, "n", "decimal(9, 1)")
    source("insert into s values (5, 'much longer', 123456.5)")
    retype(source, "v", "text")
    goes_on(ws, source, target, 2)
    source("update s set v = repeat('x', 300) where id = 1")
    goes_on(ws, source, target, 1)


def test_a_wider_key_and_more_digits_follow(ws, source, target):
    mirror(ws, target)
    source("delete from s where id = 1", "update s set n = 9.5 where id = 2")
    retype(source, "id", "bigint"), retype(source, "n", "decimal(24, 4)")
    source("insert into s values (5000000000, 'e', 12345678901234567890.1234)")
    assert "snapshot" not in warnings(ws.run())
    wanted = ws.preview(node("table", connection="source", table="s"))
    assert numbers(ws.preview(read(target, columns=["id", "v", "n"]))) == numbers(wanted)


def test_an_integer_becomes_a_decimal_under_a_filter(ws, source, db):
    source("alter table s add q int", "update s set q = id")
    kept = node("filter", input="src", where="v <> 'b'")
    ws.flow(src=changes(), kept=kept, out=upsert("kept", db))
    ws.run()
    source("update s set q = 7 where id = 1")
    retype(source, "q", "decimal(14, 2)")
    source("insert into s values (4, 'd', 4, 0.25)")
    assert "snapshot" not in warnings(ws.run())
    assert numbers(db("select id, q from t")) == [(1, 7), (3, 3), (4, 0.25)]


def test_a_computed_column_is_widened_with_its_source(ws, source, db):
    picked = node("select", input="src", columns=["id", {"column": "n", "as": "amount"}])
    ws.flow(src=changes(), picked=picked, out=upsert("picked", db))
    ws.run()
    retype(source, "n", "decimal(9, 3)")
    source("insert into s values (4, 'd', 12345.125)")
    assert "snapshot" not in warnings(ws.run())
    assert numbers(db.rows("t"))[-1] == (4, 12345.125)


@only_postgres
@pytest.mark.parametrize(
    ("change", "where"),
    [
        ("alter q type bigint using q * 100", "true"),
        ("alter q type bigint using nullif(q, 2)", "true"),  # The only row that differs comes through the log.
        ("alter q type bigint using nullif(q, 3)", "v <> 'a'"),
        ("alter q type bigint using q + (q = 1)::int * 8", "q > 1"),
        ("alter id type bigint using id + 1", "true"),
    ],
)
def test_a_widening_that_changes_values_takes_a_snapshot(ws, source, sqlite, change, where):
    source("alter table s add q int", "update s set q = id")
    ws.flow(src=changes(), kept=node("filter", input="src", where=where), out=upsert("kept", sqlite))
    ws.run()
    source("update s set n = 5 where id = 2", f"alter table s {change}")
    assert "snapshot" in warnings(ws.run())
    assert unordered(sqlite("select id, q from t")) == unordered(source(f"select id, q from s where {where}"))


@only_mysql
def test_mysql_widens_to_a_signed_type(ws, source, postgres):
    source("alter table s add u smallint unsigned, add f float")
    mirror(ws, postgres)
    source("update s set u = 65535, f = 0.1 where id = 1")
    source("alter table s modify u int")
    source("update s set u = -1 where id = 2")
    goes_on(ws, source, postgres, 2)
    source("alter table s modify f double")
    assert "snapshot" in warnings(ws.run())
    assert by_name(postgres, "t") == by_name(source, "s")


def test_a_renamed_column_is_renamed_in_the_target(ws, source, target):
    mirror(ws, target)
    source("update s set v = 'x' where id = 1", "alter table s rename column v to w")
    source("alter table s rename column id to k", "delete from s where k = 2", "insert into s values (4, 'd', 4)")
    goes_on(ws, source, target, 3)
    source("alter table s rename column w to z")
    goes_on(ws, source, target, 0)


def test_a_flow_that_follows_goes_through_a_rename(ws, source, postgres):
    mirror(ws, postgres)
    with following(ws) as until:
        source("insert into s values (4, 'd', 4)")
        until(holds(postgres, source.rows("s")))
        source("alter table s rename column v to w", "insert into s values (5, 'e', 5)")
        until(holds(postgres, source.rows("s")))
    assert (postgres.columns("t"), "snapshot" in ws.said) == (["id", "w", "n"], False)


def test_a_flow_that_follows_goes_through_a_widening(ws, source, postgres):
    mirror(ws, postgres)
    with following(ws) as until:
        source("insert into s values (4, 'd', 4)")
        until(holds(postgres, source.rows("s")))
        source("insert into s values (5, 'e', 5)")
        retype(source, "id", "bigint")
        source("insert into s values (6000000000, 'f', 6)")
        until(holds(postgres, source.rows("s")))
    assert "snapshot" not in ws.said


def test_a_renamed_column_that_the_flow_mentions(ws, source, postgres):
    def flow(column):
        kept = node("filter", input="src", where=f"{column} <> 'b'")
        ws.flow(src=changes(), kept=kept, out=upsert("kept", postgres))

    flow("v")
    ws.run()
    source("alter table s rename column v to w")
    assert "column 'v' was renamed to 'w', and node 'kept' mentions it" in ws.failure(status=(1, 2))
    flow("w")
    ws.run()
    assert (postgres.columns("t"), len(rows(postgres))) == (["id", "w", "n"], 2)


@only_mysql
@pytest.mark.parametrize(
    "statements",
    [
        ["alter table s modify v varchar(0)", "alter table s modify v varchar(9)"],
        ["update s set v = null", "alter table s modify v varchar(9) not null"],
        ["alter table s change v w varchar(3)", "alter table s drop w", "alter table s add w varchar(3)"],
    ],
)
def test_a_change_that_looks_harmless_and_is_not(ws, source, postgres, statements):
    mirror(ws, postgres)
    source(*statements)
    assert "snapshot" in warnings(ws.run())
    query = f"select {', '.join(source.columns('s'))} from {{}} order by id"
    assert postgres(query.format("t")) == source(query.format("s"))


def start_copy(source, tool, change):
    """Does what the tool does before its swap, and returns the copy's name."""
    copy = "_s_gho" if tool.startswith("gh-ost") else "_s_new"
    source(f"create /* {tool} */ table {copy} like s", f"alter /* {tool} */ table {copy} {change}")
    if copy == "_s_new":
        source(
            f"create trigger pt_osc_db_s_ins after insert on s for each row"
            f" replace into {source.database}.{copy} (id) values (new.id)"
        )
    return copy


SWAPS = {
    "gh-ost": ["create table _s_del (id int)", "drop table _s_del", "rename table s to _s_del, _s_gho to s"],
    "gh-ost two-step": ["alter table s rename _s_del", "rename table _s_gho to s"],
    "pt-osc": ["rename table s to _s_old, _s_new to s", "drop table _s_old"],
    "pt-osc drop_swap": ["drop table s", "rename table _s_new to s"],
}


@only_mysql
@pytest.mark.parametrize("tool", SWAPS)
def test_a_table_that_a_tool_swaps_in(ws, source, postgres, tool):
    mirror(ws, postgres)
    copy = start_copy(source, tool, "change v w varchar(50), add index (n)")
    source("flush binary logs", "update s set n = 9 where id = 1")
    ws.run()
    source("delete from s where id = 2", f"insert ignore into {copy} select * from s", *SWAPS[tool])
    source("insert into s values (4, 'much longer', 4)")
    goes_on(ws, source, postgres, 2)


@only_mysql
@pytest.mark.parametrize(("tool", "change"), [("gh-ost", "add unique (v)"), ("by hand", "comment 'x'")])
def test_a_swap_that_may_lose_rows_takes_a_snapshot(ws, source, postgres, tool, change):
    source("update s set v = 'a'")
    mirror(ws, postgres)
    copy = "_s_gho" if tool == "gh-ost" else "_s_new"
    source(f"create table {copy} like s", f"alter table {copy} {change}")
    source(f"insert ignore into {copy} select * from s where id > 1", f"rename table s to _s_del, {copy} to s")
    assert "snapshot" in warnings(ws.run())
    assert rows(postgres) == rows(source, "s")


@contextlib.contextmanager
def member(number):
    gtids = ["log-slave-updates"] if servers.IS_MARIADB else ["gtid-mode=ON", "enforce-gtid-consistency=ON"]
    with servers.mysql([*servers.BINLOG, f"server-id={number}", *gtids]) as server:
        yield server


def test_a_mysql_failover_by_gtid(ws, sqlite):
    with member(1) as first, member(2) as second:
        old, new = targets.Mysql(first, "mysql"), targets.Mysql(second, "mysql")
        old("flush binary logs", "flush binary logs", "create database shop", "use shop")
        old("create table s (id int primary key, v int)", "insert into s values (1, 1)")
        if servers.IS_MARIADB:
            link = "master to master_host = '127.0.0.1', master_port = {}, master_user = 'root'"
            link += ", master_use_gtid = slave_pos"
        else:
            link = "replication source to source_host = '127.0.0.1', source_port = {}, source_user = 'root'"
            link += ", source_auto_position = 1"
        new("create database errant", "change " + link.format(first.port))

        def catch_up():
            new("start replica")
            wait_for(lambda: new("show databases like 'shop'") and new("show tables from shop"))
            wait_for(lambda: new("select * from shop.s") == old.rows("s"))
            new("stop replica", "use shop")

        ws.connect("source", first.url("shop"))
        mirror(ws, sqlite)
        catch_up()
        old("insert into s values (2, 2)")
        ws.run()
        ws.connect("source", second.url("shop"))
        assert "lacks transactions" in ws.failure(status=(1, 2))

        old("insert into s values (3, 3)")
        catch_up()
        new("flush binary logs", "update s set v = 9 where id = 1")
        goes_on(ws, new, sqlite, 2)
        new("delete from s where id = 2")
        goes_on(ws, new, sqlite, 1)
