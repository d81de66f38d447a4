"""Guards, undo and windows on a write that takes changes."""

import pytest

from following import changes, rows
from harness import node, unordered, warnings

TOTALS = node("aggregate", input="src", group_by=["day"], aggregates=[{"fn": "sum", "column": "n", "as": "total"}])


@pytest.fixture
def source(new_database):
    database = new_database("source")
    database(
        "create table s (id int primary key, day date, n int)",
        "insert into s select i, date '2026-03-01' + i, i from generate_series(1, 10) i",
    )
    return database


def write(source, target, **settings):
    return node("write", input=source, connection=target.name, table="t", **settings)


def numbers(target, column="n"):
    return sorted(row[target.columns("t").index(column)] for row in target.rows("t"))


@pytest.mark.parametrize("how", [{"existing": "truncate"}, {"mode": "upsert", "on_delete": "mark"}])
def test_a_guard_judges_each_batch(ws, source, postgres, how):
    guard = {"max_lost": "20%", "max_updated": 3, "max_inserted": "50%"}
    ws.flow(src=changes(), out=write("src", postgres, guard=guard, **how))
    ws.run()
    source("delete from s where id <= 2", "update s set n = 0 where id > 7")
    ws.run()
    before = rows(postgres)
    for change, breach in [
        ("delete from s where id in (3, 4, 5)", "would lose 3 rows"),
        ("update s set n = n + 1", "would update 5 rows"),
        ("insert into s select i, null, i from generate_series(11, 16) i", "would insert 6 rows"),
    ]:
        source(change)
        assert breach in ws.failure()
        assert rows(postgres) == before
        ws.run("f", "--force")
        before = rows(postgres)
    ws.call("verify", "f")


def test_a_guard_stops_a_source_that_is_emptied(ws, source, mart):
    ws.flow(src=changes(), it=TOTALS, out=write("it", mart, existing="truncate", guard={"max_lost": 5}))
    ws.run()
    source("truncate s")
    assert "would lose 10 rows" in ws.failure()
    assert len(mart.rows("t")) == 10


@pytest.mark.parametrize(("last", "how"), [("src", {}), ("it", {}), ("src", {"mode": "history"})])
def test_an_undo_takes_a_run_back_and_the_next_run_catches_up(ws, source, postgres, last, how):
    source("update s set day = null where id = 10")
    ws.flow(src=changes(), it=TOTALS, out=write(last, postgres, undo=True, **{"mode": "upsert"} | how))
    ws.run()
    for change in ["update s set n = 0 where id > 8", "delete from s where id = 1; insert into s values (11, null, 1)"]:
        before = rows(postgres)
        source(change)
        run = ws.run()["run"]
        assert rows(postgres) != before
        ws.call("undo", str(run))
        assert rows(postgres) == before
        assert warnings(ws.run()) == ""
        ws.call("verify", "f")


def test_the_mart_undoes_changes_only_where_the_write_asks_for_that(ws, source, mart):
    ws.flow(src=changes(), out=write("src", mart, mode="upsert"))
    ws.call("undo", str(ws.run()["run"]), status=2)
    assert "undo: true" in ws.said
    ws.flow(src=changes(), out=write("src", mart, mode="upsert", undo=True))
    source("delete from s where id > 1")
    ws.call("undo", str(ws.run()["run"]))
    assert len(mart.rows("t")) == 10
    ws.run()
    assert numbers(mart) == [1]


@pytest.mark.parametrize("kind", ["postgres", "mart"])
def test_a_window_holds_what_plain_runs_would_leave(ws, request, source, kind):
    target = request.getfixturevalue(kind)
    window = {"column": "day", "level": "day", "from": "yesterday", "to": "today", "retain": "4 days"}
    ws.flow(src=changes(), out=write("src", target, mode="window", window=window))
    plain = write("src", target, mode="window", window=window) | {"table": "plain"}
    ws.flow("plain", src=node("table", connection="source", table="s"), out=plain)
    for day, change, flags in [
        (4, "select 1", []),
        (4, "update s set n = n + 100", []),
        (6, "update s set n = n + 100; delete from s where id = 2", []),
        (6, "delete from s where id = 5; update s set id = 50, day = '2026-03-06' where id = 9", []),
        (6, "update s set n = 0", ["--full-refresh"]),
        (8, "select 1", []),
    ]:
        source(change)
        now = ["--now", f"2026-03-0{day}T12:00:00Z"]
        ws.run("plain", *now)
        assert warnings(ws.run("f", *now, *flags)) == ""
        assert rows(target) == unordered(target.rows("plain")), change
        ws.call("verify", "f", *now)
    assert numbers(target) == [0, 0, 0, 0, 103]
