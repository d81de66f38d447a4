"""Captured changes, repairs and undo, in the connectors that load through a stage."""

import pytest

import warehouses
from following import changes, following, holds, mirror, upsert
from harness import load, loaded, node, read, table_of, unordered, values, warnings
from samples import NEW, OLD, WINDOW

UPSERT = {"mode": "upsert", "keys": ["id"]}


@pytest.fixture(params=warehouses.ALL)
def store(request, warehouse):
    return warehouse(request.param)


@pytest.fixture
def source(new_database):
    return new_database("source")


def held(ws, store, *columns):
    return unordered(ws.preview(read(store, **({"columns": list(columns)} if columns else {}))))


def test_changes_and_a_repair_that_is_undone(ws, source, store):
    source("create table s (a integer, b text, v integer, primary key (a, b))")
    source("insert into s values (1, 'x', 1), (1, 'y', 2), (2, 'x', 3)")
    mirror(ws, store)
    source("delete from s where v = 1", "update s set a = 3 where v = 2", "update s set v = null where v = 3")
    ws.run()
    captured = [(2, "x", None), (3, "y", 2)]
    assert held(ws, store, "a", "b", "v") == captured

    load(ws, store, table_of("a b v", (2, "x", 7), (4, "z", 8)), mode="upsert", keys=["a", "b"], undo=True)
    ws.call("verify", "f", "--repair")
    assert held(ws, store, "a", "b", "v") == [(2, "x", 7), (4, "z", 8)]
    ws.call("undo", ws.json("runs")[0]["run"])
    assert (held(ws, store, "a", "b", "v"), store.tables()) == (captured, ["t"])


@pytest.mark.parametrize("store", ["clickhouse", "old_clickhouse", "odbc_sqlite", "doris", "athena"], indirect=True)
def test_a_repair_leaves_one_row_of_a_repeated_key(ws, store):
    loaded(ws, store, table_of("id v note", (1, "a", "x"), (1, "b", "y"), (2, "c", "z")))
    load(ws, store, table_of("id v", (1, "a"), (2, "d")), undo=True, **UPSERT)
    ws.call("verify", "f", "--repair")
    assert held(ws, store) == [(1, "a", None), (2, "d", "z")]
    ws.call("undo", ws.json("runs")[0]["run"])
    assert held(ws, store) == [(1, "a", "x"), (1, "b", "y"), (2, "c", "z")]


@pytest.mark.parametrize("store", ["clickhouse", "odbc_postgres", "doris", "starrocks"], indirect=True)
def test_a_widened_column_is_widened_in_the_table(ws, source, store):
    source("create table s (id int primary key, v varchar(1), n numeric(2, 1))", "insert into s values (1, 'a', 1.5)")
    mirror(ws, store)
    source("alter table s alter id type bigint, alter v type varchar(9), alter n type numeric(9, 3)")
    source("insert into s values (5000000000, 'much more', 1234.125)")
    assert "snapshot" not in warnings(ws.run())
    assert held(ws, store) == [(1, "a", 1.5), (5000000000, "much more", 1234.125)]


@pytest.mark.parametrize("store", ["doris", "starrocks"], indirect=True)
def test_bytes_that_are_no_text_go_there_and_back(ws, source, store):
    source("create table s (id bytea primary key, v bytea)", r"insert into s values ('\xff', '\x00fe'), ('', null)")
    mirror(ws, store)
    source(r"delete from s where id = ''", r"insert into s values ('ab', '')")
    ws.run()
    assert held(ws, store) == unordered(ws.preview(node("table", connection="source", table="s")))
    assert sorted(store.rows("t")) == [("6162", ""), ("ff", "00fe")]


SHAPES = {  # The node after the source, and the same in SQL.
    "null keys": (
        node("aggregate", input="src", group_by=["g"], aggregates=[{"fn": "count", "as": "n"}]),
        "select g, count(*) from s group by g",
    ),
    "no key": (node("select", input="src", columns=["g", "v"]), "select g, v from s"),
}


@pytest.mark.parametrize(
    ("store", "shape"),
    [
        *((name, "null keys") for name in ["clickhouse", "old_clickhouse", "odbc_postgres", "starrocks", "athena"]),
        *((name, "no key") for name in ["clickhouse", "odbc_sqlite", "doris"]),
    ],
    indirect=["store"],
)
def test_a_live_flow(ws, source, store, shape):
    source("create table s (id integer primary key, g text, v integer)")
    step, query = SHAPES[shape]
    ws.flow(
        src=changes(), it=step, out=node("write", input="it", connection=store.name, table="t", existing="truncate")
    )
    for change in [
        "insert into s values (1, null, 1), (2, null, 1), (3, '', 2), (4, 'a', null), (5, null, 1)",
        "delete from s where id in (1, 4)",
        "update s set g = 'b' where g is null",
    ]:
        source(change)
        ws.run()
        assert held(ws, store) == unordered(source(query))


def test_clickhouse_keeps_deleted_rows_as_asked(ws, source, clickhouse):
    source("create table s (id integer primary key, v text)", "insert into s values (1, 'a'), (2, 'b')")
    marks, versions = upsert("src", clickhouse, on_delete="mark"), upsert("src", clickhouse, "h") | {"mode": "history"}
    ws.flow(src=changes(), marks=marks, versions=versions)
    ws.run()
    source("delete from s where id = 1", "update s set v = 'c'")
    ws.run()
    assert clickhouse("select v, isNull(deleted_at) from t final order by v") == [("a", 0), ("c", 1)]
    assert clickhouse("select v, isNull(valid_to) from h final order by v") == [("a", 0), ("b", 0), ("c", 1)]


@pytest.mark.parametrize("loses", ["request", "answer"])
def test_a_batch_that_was_cut_off_counts_once_though_later_changes_take_it_back(ws, source, clickhouse, gateway, loses):
    source("create table s (id integer primary key, g text)", "insert into s values (1, 'a')")
    ws.flow(src=changes(), it=SHAPES["null keys"][0], out=upsert("it", clickhouse))
    ws.run()
    source("insert into s values (2, 'a'), (3, 'b')")
    gateway.fault = ("MOVE PARTITION", loses)
    ws.failure()
    source("delete from s where id > 1")
    ws.run()
    assert clickhouse.rows("t") == [("a", 1)]


@pytest.mark.parametrize("name", ["doris", "starrocks"])
def test_an_upsert_that_was_cut_off_is_published_again(ws, source, warehouse, name):
    store = warehouse(name)
    source("create table s (id integer primary key, v integer)", "insert into s values (1, 1), (2, 2)")
    mirror(ws, store)
    source("delete from s where id = 1", "insert into s values (3, 3)")
    # The entry that settles the load is refused, so the journal is left with the intent.
    store("alter table millrace_journal add constraint unsettled check (entry < 4)")
    ws.failure()
    store(
        "alter table millrace_journal drop constraint unsettled", "delete from t", "insert into t values (1, 1), (2, 2)"
    )
    ws.run()
    assert unordered(store.rows("t")) == [(2, 2), (3, 3)]


def test_clickhouse_is_followed(ws, source, clickhouse):
    source("create table s (id integer primary key, v text)", "insert into s values (1, 'a'), (2, 'b')")
    mirror(ws, clickhouse)
    with following(ws) as until:
        source("delete from s where id = 1", "insert into s values (3, 'c')")
        until(holds(clickhouse, [(2, "b"), (3, "c")]))
        source("insert into s values (1, 'back')", "alter table s add n integer", "update s set n = 1 where id = 2")
        until(holds(clickhouse, [(1, "back", None), (2, "b", 1), (3, "c", None)]))
        source("truncate s")
        until(holds(clickhouse, []))


def test_a_captured_key_in_another_spelling_is_refused(ws, source, odbc_sqlite):
    odbc_sqlite("create table t (id text collate nocase primary key, v bigint)")
    source("create table s (id text primary key, v integer)", "insert into s values ('a', 1)")
    mirror(ws, odbc_sqlite)
    source("update s set id = 'A'")
    ws.run()
    source("insert into s values ('a', 2)")
    assert "'A'" in ws.failure()
    source("delete from s where id = 'a'")
    ws.run()
    assert odbc_sqlite.rows("t") == [("A", 1)]


MODES = {
    "insert": {},
    "truncate": {"existing": "truncate"},
    "upsert": UPSERT,
    "history": {"mode": "history", "keys": ["id"]},
    "window": {"mode": "window", "window": WINDOW},
}


@pytest.mark.parametrize(
    ("store", "mode"),
    [
        *(("clickhouse", mode) for mode in MODES),
        *((name, "insert") for name in ["odbc_postgres", "old_clickhouse", "starrocks", "athena"]),
        ("odbc_sqlite", "window"),
        ("doris", "truncate"),
    ],
    indirect=["store"],
)
def test_each_mode_is_undone_load_by_load(ws, store, mode):
    states, runs = [[]], []
    for rows in [OLD, NEW, NEW]:
        runs.append(loaded(ws, store, rows, undo=True, **MODES[mode])["run"])
        states.append(held(ws, store))
    ws.call("undo", runs[0], status=1)
    assert f"Run {runs[-1]} of flow 'f' has loaded" in ws.said
    for run, state in zip(reversed(runs), reversed(states[:-1]), strict=True):
        ws.call("undo", run)
        assert held(ws, store) == state
    ws.call("undo", runs[0], status=1)
    assert "undone already" in ws.said


@pytest.mark.parametrize("store", ["clickhouse", "doris"], indirect=True)
def test_an_undo_brings_back_the_row_that_an_insert_merged_with(ws, store):
    loaded(ws, store, table_of("id v", (1, "a")), **UPSERT)
    ws.call("undo", loaded(ws, store, table_of("id v", (1, "b"), (2, "c")), undo=True)["run"])
    assert held(ws, store) == [(1, "a")]


TWO = pytest.mark.parametrize("store", ["clickhouse", "odbc_postgres"], indirect=True)


@TWO
def test_an_undo_takes_the_cursor_back_and_leaves_other_rows(ws, store):
    source = node("file", path=ws.write("a.csv", "id,v\n1,\n"), incremental={"columns": ["id"]})
    loaded(ws, store, source, undo=True)
    ws.write("a.csv", "id,v\n1,\n2,x\n")
    run = ws.run()["run"]
    store("insert into t values (9, 'theirs'), (2, 'theirs')")
    ws.call("undo", run)
    assert unordered(store.rows("t")) == [(1, None), (2, "theirs"), (9, "theirs")]
    assert ws.run()["nodes"]["out"]["rows"] == 1


@TWO
def test_an_undo_is_refused_when_the_rows_have_changed(ws, store):
    loaded(ws, store, table_of("id v", (1, "a"), (2, "b")), **UPSERT)
    run = loaded(ws, store, table_of("id v", (1, "c")), undo=True, **UPSERT)["run"]
    loaded(ws, store, table_of("id v", (1, "later")), **UPSERT)
    ws.call("undo", run, status=1)
    assert "1 row that it wrote or deleted has changed since" in ws.said
    assert unordered(store.rows("t")) == [(1, "later"), (2, "b")]


@TWO
def test_an_undo_brings_a_rebuilt_table_back_with_its_types(ws, store):
    cells = {"at": "2026-01-02 03:04:05", "b": "\0ÿ", "j": '{"a": 1}', "time": "10:00:00"}
    loaded(ws, store, values(cells, at="timestamp", b="binary", j="json", time="time"))
    before = held(ws, store)
    ws.call("undo", loaded(ws, store, values({"other": 1}), existing="rebuild", undo=True)["run"])
    assert (held(ws, store), store.columns("t")) == (before, list(cells))


@TWO
def test_what_its_own_sql_did_to_the_table_is_undone(ws, store):
    loaded(ws, store, values({"id": 1}))
    ws.call("undo", loaded(ws, store, values({"id": 2}), undo=True, post_sql="insert into t values (7)")["run"])
    assert store.rows("t") == [(1,)]


@TWO
def test_two_writes_of_one_run_are_undone_and_old_loads_are_not(ws, store):
    first = loaded(ws, store, values({"id": 1}), undo=True)["run"]
    write = node("write", input="src", connection=store.name, table="t", undo=True)
    ws.flow(src=values({"id": 1}), one=write, two=write)
    ws.call("undo", ws.run()["run"])
    assert store.rows("t") == [(1,)]
    ws.call("undo", loaded(ws, store, values({"id": 2}), undo=True, undo_for="1ms")["run"])
    ws.call("undo", first, status=1)
    assert "older than 'undo_for'" in ws.said
