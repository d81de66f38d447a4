"""Rows pass between two PostgreSQL databases undecoded only where that gives just what decoding them would."""

import signal

import pytest

from harness import node, wait_for

AWKWARD = r"""
create domain positive as int check (value > 0);
create table s (id int, b bool, x numeric(9, 2), f float8, t text, c char(3), v varchar(5), u uuid, j jsonb, d date,
    at timestamptz(3), span interval, ip inet, r int4range, a int[], bytes bytea, p positive,
    twice int generated always as (id * 2) stored);
insert into s values
    (1, true, 'NaN', '-0', E'two\n"lines"\\', 'a', '王芳', md5('')::uuid, '{"a": [1.10]}', 'infinity',
        '2026-01-01 10:00:00.123+05:45', '1 year -3 days 4 s', '10.0.0.0/8', '[1,5)',
        '[0:1][1:1]={{1},{null}}', '\x00ff', 1),
    (2, null, -0.01, 'NaN', '', null, '', null, 'null', '4000-01-01 BC', '-infinity', null,
        '::1', 'empty', '{}', '', null),
    (null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null);
create view v as select * from s"""


@pytest.fixture
def ends(new_database):
    return new_database("source"), new_database("target")


def copying(ws, source, **settings):
    ws.flow(
        src=source | {"connection": "source"},
        out=node("write", input="src", connection="target", table="t", **settings),
    )


def texts(database, rows):
    return database(f"select x::text from {rows} x order by 1")


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        (node("table", table="s"), "s"),
        (node("table", table="v"), "s"),
        (node("table", table="s", page_size=1, page_key=["id"]), "s"),
        (node("table", table="s", columns=["j", "id", "span"]), "(select j, id, span from s)"),
        (node("sql", query="select a, x, id from s where id < 3"), "(select a, x, id from s where id < 3)"),
    ],
)
def test_every_value_arrives(ws, ends, source, rows):
    ends[0](AWKWARD)
    copying(ws, source)
    report = ws.run()
    assert texts(ends[1], "t") == texts(ends[0], rows)
    assert [each["rows"] for each in report["nodes"].values()] == [len(texts(ends[0], rows))] * 2


@pytest.mark.usefixtures("push_down")
@pytest.mark.parametrize(
    ("given", "held", "value", "said"),
    [
        ("numeric(9, 3)", "numeric(9, 2)", "1.005", "does not fit"),
        ("timestamp", "timestamp(0)", "'2026-01-01 10:00:00.5'", "would be rounded"),
        ("text", "varchar(2)", "'abc'", "abc"),
        ("interval", "interval(0)", "'1.5 s'", "does not fit"),
        ("bigint", "int", "3000000000", "out of range"),
    ],
)
def test_a_narrower_column_still_refuses_a_value(ws, ends, given, held, value, said):
    ends[0](f"create table s (v {given})", f"insert into s values ({value})")
    ends[1](f"create table t (v {held})")
    copying(ws, node("table", table="s"))
    assert said in ws.failure()
    assert ends[1].rows("t") == []


@pytest.mark.usefixtures("push_down")
@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_a_null_key_names_its_row(ws, ends, mode):
    ends[0]("create table s as select md5(n::text) as v, nullif(n, 9000) as id from generate_series(1, 9001) n")
    copying(ws, node("table", table="s"), mode=mode, keys=["id"])
    error = ws.json("run", "f", status=1)["error"]
    assert error["node"] == "out"
    assert "9000" in error["message"].replace(",", "")
    assert "A key cannot be NULL" in error["message"]
    assert ends[1].tables() == []


def test_a_source_that_fails_half_way_is_to_blame(ws, ends):
    ends[0]("create view s as select 1 / (50000 - n) as q, repeat('x', 50) as v from generate_series(1, 50000) n")
    ends[1]("create table t (q int, v text)", "insert into t values (1, 'old')")
    copying(ws, node("table", table="s"), existing="truncate")
    error = ws.json("run", "f", status=1)["error"]
    assert (error["node"], "division by zero" in error["message"]) == ("src", True)
    assert ends[1].rows("t") == [(1, "old")]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_load_that_is_stopped_half_way_changes_nothing(ws, ends, stop):
    ends[0](
        "create view s as select n, repeat('x', 50) as v from generate_series(1, 50000) n"
        " where case when n = 50000 then pg_sleep(60)::text else '' end = ''"
    )
    ends[1]("create table t (n int, v text)", "insert into t values (1, 'old')")
    copying(ws, node("table", table="s"), existing="truncate")
    with ws.start("run", "f") as process:
        wait_for(ends[1].is_being_written, process)
        process.send_signal(stop)
        process.communicate(timeout=30)
    assert ends[1].rows("t") == [(1, "old")]
