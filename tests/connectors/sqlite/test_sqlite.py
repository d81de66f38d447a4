from decimal import Decimal

import pytest

from harness import node, values

TABLE = node("table", connection="sqlite", table="t")


def load(ws, source, **settings):
    ws.flow(src=source, out=node("write", input="src", connection="sqlite", table="t", **settings))


@pytest.mark.parametrize(
    ("declared", "cells", "kind", "expected"),
    [
        ("integer", ["1", "'K9'"], "text", ["1", "K9"]),
        ("integer", ["1", "2.5"], "double", [1, Decimal("2.5")]),
        ("", ["9007199254740993", "0.5"], "text", [9007199254740993, Decimal("0.5")]),
        ("numeric(10,2)", ["0.99", "2"], "decimal(10,2)", [Decimal("0.99"), 2]),
        ("numeric(10,2)", ["0.995"], "decimal(18,3)", [Decimal("0.995")]),
        ("boolean", ["0", "1"], "boolean", [False, True]),
        ("boolean", ["0", "2"], "integer", [0, 2]),
        ("date", ["'2026-01-02'"], "date", ["2026-01-02"]),
        ("date", ["'2026-01-02'", "'soon'"], "text", ["2026-01-02", "soon"]),
        ("datetime", ["1700000000"], "integer", [1700000000]),
        ("text", ["'2026-01-02'", "'007'"], "text", ["2026-01-02", "007"]),
        ("text", ["x'ff'", "'a'"], "binary", ["/w==", "YQ=="]),
    ],
)
def test_a_column_is_read_by_what_it_holds(ws, sqlite, declared, cells, kind, expected):
    sqlite(f"create table t (c {declared})")
    sqlite("insert into t values " + ", ".join(f"({cell})" for cell in cells))
    assert ws.types(TABLE) == [kind]
    assert ws.preview(TABLE) == [(value,) for value in expected]


def test_a_late_value_decides_too(ws, sqlite):
    sqlite(
        "create table t as with recursive r(n) as (select 1 union all select n + 1 from r limit 30000) select n from r"
    )
    sqlite("insert into t values ('K9')")
    assert ws.preview(TABLE) == [(str(n),) for n in [*range(1, 30_001), "K9"]]


def test_text_that_is_not_utf8_is_a_bad_value(ws, sqlite):
    ws.call("query", "select cast(x'41ff' as text) as c", "--connection", "sqlite", status=1)
    assert "Column 'c', row 1: 'A\\xff' is not UTF-8" in ws.said


def test_decimals_go_in_as_numbers_when_they_read_back_exactly(ws, sqlite):
    load(ws, values({"d": "2"}, {"d": "0.1"}, {"d": "12345678901234567.89"}, d="decimal(20,2)"))
    ws.run()
    assert sqlite.rows("t") == [(2,), (0.1,), ("12345678901234567.89",)]


@pytest.mark.parametrize(
    ("declared", "value", "kind"),
    [("real", "NaN", "double"), ("numeric", "12345678901234567.89", "decimal(20,2)"), ("string", "007", "text")],
)
def test_a_value_that_sqlite_would_change_is_refused(ws, sqlite, declared, value, kind):
    sqlite(f"create table t (c {declared})")
    load(ws, values({"c": value}, c=kind))
    assert f"Column 'c', row 1: '{value}' would not be kept" in ws.failure()


def test_a_table_that_ignores_conflicts_loses_no_row(ws, sqlite):
    sqlite("create table t (n integer unique on conflict ignore)")
    load(ws, values({"n": 1}, {"n": 1}))
    assert "UNIQUE constraint failed: t.n. That is row 2" in ws.failure()


def test_rebuild_breaks_no_view_or_foreign_key(ws, sqlite):
    sqlite("create table t (n integer primary key)")
    sqlite("create view v as select n from t")
    load(ws, values({"m": 1}), existing="rebuild")
    assert "view 'v'" in ws.failure(status=2)
    sqlite("create table child (n references t)")
    assert "table 'child'" in ws.failure(status=2)
    assert sqlite.columns("t") == ["n"]


def test_neither_a_read_nor_a_failed_write_makes_a_file(ws):
    ws.connect("sqlite", "sqlite:new.db")
    ws.call("query", "select 1", "--connection", "sqlite", status=2)
    assert "does not exist" in ws.said
    load(ws, values({"n": "K9"}, n="integer"))
    ws.failure()
    assert not list(ws.path.glob("new.db*"))


def test_a_connection_must_allow_output(ws, sqlite):
    ws.connect("sqlite", "sqlite:test.db", output=False)
    load(ws, values({"n": 1}))
    assert "set 'output: true'" in ws.failure(status=2)
    assert sqlite.tables() == []


def test_a_misspelt_quoted_column_is_not_taken_for_text(ws, sqlite):
    sqlite("create table t (name text)")
    ws.call("query", 'select "nmae" from t', "--connection", "sqlite", status=2)
    assert "no such column" in ws.said


@pytest.mark.parametrize(
    ("declared", "usual", "late"),
    [
        ("decimal(10,2)", "1.25", "1.255"),
        ("decimal(10,2)", "1.25", "123456789.55"),
        ("decimal(10,2)", "1.25", "0.30000000000000004"),
        ("boolean", "1", "2"),
        ("date", "'2026-01-31'", "'2026-02-31'"),
        ("timestamp", "'2026-01-31 10:00:00.12345'", "'2026-01-31 10:00:00+05:45'"),
        ("uuid", "'a0000000-0000-0000-0000-000000000000'", "'A0000000-0000-0000-0000-000000000000'"),
        ("json", "'[1]'", "'[1'"),
    ],
)
def test_a_late_value_that_resembles_the_others_keeps_its_spelling(ws, sqlite, declared, usual, late):
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 10010)"
    sqlite(
        f"create table t (v {declared})",
        f"{numbers} insert into t select {usual} from n",
        f"insert into t values ({late})",
    )
    ws.flow(src=TABLE, out=node("export", input="src", path="t.csv"))
    ws.run()
    assert (ws.path / "t.csv").read_text().splitlines()[-1] == late.strip("'")


def test_decimals_are_stored_as_the_numbers_that_they_spell(ws, sqlite):
    texts = ["0.00", "-3.00", "0.07", "-1234567.89", "9999999999999.99", "99999999999999.99", "1234567890123456.78"]
    load(ws, node("file", path=ws.write("a.csv", "v\n" + "\n".join(texts))))
    ws.run()
    assert [Decimal(str(value)) for (value,) in sqlite.rows("t")] == [Decimal(text) for text in texts]
    assert sqlite("select typeof(v) from t limit 3") == [("integer",), ("integer",), ("real",)]


@pytest.mark.parametrize("row", [2, 64, 65, 70_001, 99_999])
def test_a_refused_row_among_many_is_named(ws, sqlite, row):
    sqlite("create table t (id integer unique on conflict rollback)", "insert into t values (0)")
    lines = ["id", *("0" if i == row else str(i) for i in range(1, 100_000))]
    load(ws, node("file", path=ws.write("a.csv", "\n".join(lines))))
    assert f"row {row} of the load" in ws.failure()
    assert sqlite.rows("t") == [(0,)]
