"""Parquet's names, nanoseconds and durations arrive as they are stored."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest

from harness import load, loaded, node

FINE = 1_700_000_000_123_456_789
ZONED = pa.timestamp("ns", "Asia/Tokyo")


def parquet(ws, columns, options=None, /, **settings):
    pyarrow.parquet.write_table(pa.table(columns), ws.path / "a.parquet", **(options or {}))
    return node("file", path="a.parquet", **settings)


def test_names_that_differ_in_letter_case(ws, mart):
    columns = {"a": [1], "A": [2], "s": [{"k": 1, "K": 2}], "l": [[{"x": {"b": 1, "B": None}}]]}
    ws.flow(it=parquet(ws, columns))
    assert ws.records("preview", "f", "it") == [{name: column[0] for name, column in columns.items()}]
    load(ws, mart, parquet(ws, columns))
    assert "Rename either with a select node" in ws.failure(status=2)


@pytest.mark.parametrize(
    ("kind", "options", "name", "text"),
    [
        (ZONED, {}, "timestamptz", "2023-11-14 22:13:20.123456789+00:00"),
        (ZONED, {"use_deprecated_int96_timestamps": True}, "timestamp", "2023-11-14 22:13:20.123456789"),
    ],
)
def test_nanoseconds_are_kept_or_refused(ws, mart, kind, options, name, text):
    options = {**options, "row_group_size": 2}
    whole = {"n": [1, 2, 3], "at": pa.array([-1000, None, FINE - 789], kind), "t": ["a", "b", "c"]}
    assert loaded(ws, mart, parquet(ws, whole, options))["warnings"] == []
    assert ws.types(parquet(ws, whole, options)) == ["integer", name, "text"]

    fine = {**whole, "at": pa.array([-1000, None, FINE], kind)}
    load(ws, mart, parquet(ws, fine, options))
    assert all(words in ws.failure() for words in ["row 3", "finer than a microsecond", "'types'"])
    assert len(mart.rows("t")) == 3
    assert ws.preview(parquet(ws, fine, options, types={"at": "text"}))[2] == (3, text, "c")
    assert ws.preview(parquet(ws, fine, options, columns=["n"])) == [(1,), (2,), (3,)]
    (first, _, last) = ws.preview(parquet(ws, fine, options, on_error="set_null"))
    assert (first[1][:26], last[1]) == ("1969-12-31T23:59:59.999999", None)
    assert not list((ws.path / ".millrace").glob("spill-*"))


def test_nanoseconds_inside_values_and_in_times(ws, mart):
    nested = pa.array([[{"n": 1, "at": FINE}]], pa.list_(pa.struct([("n", pa.int8()), ("at", ZONED)])))
    load(ws, mart, parquet(ws, {"l": nested}))
    assert "Column 'l', row 1" in ws.failure()
    found = ws.preview(parquet(ws, {"l": nested}, types={"l": "json"}))
    assert found == [([{"n": 1, "at": "2023-11-14 22:13:20.123456789+00:00"}],)]
    times = {"t": pa.array([1], pa.time64("ns"))}
    assert ws.preview(parquet(ws, times, types={"t": "text"})) == [("00:00:00.000000001",)]
    load(ws, mart, parquet(ws, {"m": pa.array([[("k", FINE)]], pa.map_(pa.string(), ZONED))}))
    assert "has a map with nanoseconds" in ws.failure()


def test_a_duration_keeps_its_unit(ws, postgres):
    counts = {"s": 129_600, "ms": -1500, "us": 1, "ns": 90 * 10**9}
    columns = {unit: pa.array([count], pa.duration(unit)) for unit, count in counts.items()}
    others = {"m": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())), "n": [7]}
    others["l"] = pa.array([[1, None]], pa.list_(pa.duration("s")))
    assert ws.preview(parquet(ws, others | columns)) == [
        ({"k": 1}, 7, ["00:00:01", None], "36:00:00", "-00:00:01.5", "00:00:00.000001", "00:01:30")
    ]
    assert ws.preview(parquet(ws, {"ms": columns["ms"]}, types={"ms": "integer"})) == [(-1500,)]
    postgres("create table t (ms interval)")
    loaded(ws, postgres, parquet(ws, {"ms": columns["ms"]}))
    assert postgres("select extract(epoch from ms) from t") == [(Decimal("-1.5"),)]


def test_files_that_are_alike_give_their_rows_in_order_whatever_their_widths(ws):
    for n, kind in enumerate(["int8", "int64", "uint32", "int16"]):
        numbers = pa.array([n, None, 2**32 - 1 if kind == "uint32" else -5], kind)
        pyarrow.parquet.write_table(pa.table({"n": numbers}), ws.path / f"{n}.parquet")
    rows = ws.preview(node("file", path="*.parquet"))
    assert [n for (n,) in rows] == [0, None, -5, 1, None, -5, 2, None, 2**32 - 1, 3, None, -5]
