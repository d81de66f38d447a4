"""How a load is spread over files, which of them a read opens, and what `check` says."""

import contextlib
import re
from decimal import Decimal

import pyarrow.parquet
import pytest

from harness import load, node, read, table_of, unordered, values, warnings


def numbers(*cells):
    return table_of("x", *((cell,) for cell in cells))


def made(query):
    return node("sql", connection="mart", query=query)


@contextlib.contextmanager
def only_files(mart, is_kept):
    """Opening any other fails."""
    hidden = [mart.folder / "t" / file["path"] for file in mart.files() if not is_kept(file)]
    assert hidden
    for path in hidden:
        path.rename(path.with_suffix(".hidden"))
    yield
    for path in hidden:
        path.with_suffix(".hidden").rename(path)


@pytest.mark.parametrize(
    ("split", "parts"),
    [
        ({"bounds": [3, 8]}, [[1, 2], [3, 5, 7, 8], [9, 10], [None]]),
        ({"bounds": [3, 5, 8]}, [[1, 2], [3], [5, 7, 8], [9, 10], [None]]),
        ({"bounds": [2.5]}, [[1, 2], [3, 5, 7, 8, 9, 10], [None]]),
        ({"bounds": [3, 5, 8], "parts": 2}, [[1, 2, 3], [5, 7, 8, 9, 10, None]]),
        ({"parts": 4}, [[1, 2], [3, 5], [7, 8], [9, 10, None]]),
    ],
)
def test_ranges(mart, split, parts):
    mart.load(numbers(9, 1, None, 3, 8, 5, 2, 10, 7), split={"by": "x", **split})
    assert mart.contents("x") == unordered(unordered(part) for part in parts)


def test_groups_keep_odd_values_apart_and_a_read_opens_only_its_own(ws, mart):
    rows = [("NULL", 1), (None, 2), ("", 3), ("a/b=c", 4), ("007", 5), ("é" * 300, 6)]
    mart.load(table_of("g n", *rows), split={"groups": ["g"]}, file_prefix="día 1%", meta={"from": "$today"})
    assert mart.holds(rows)
    assert all(re.match(r"día 1%-0+-", file["path"]) for file in mart.files())
    for label, n in rows:
        with only_files(mart, lambda file, label=label: file["meta"]["g"] == label):
            assert ws.preview(read(mart, meta={"g": label})) == [(label, n)]


def test_conditions_rule_files_out_unopened(ws, mart):
    for n in range(3):
        at = f"2026-01-0{n + 1} 00:00:00.000500"
        mart.load(values({"n": n, "g": f"g{n}", "at": at, "d": n + 0.5, "some": n if n == 1 else None}, at="timestamp"))
    conditions = ["n = 1", "n > 0 and n < 2", "g in ('g1', 'h')", "d between 1 and 2", '"some" is not null']
    with only_files(mart, lambda file: file["batch"] == 1):
        for condition in [*conditions, "\"at\" = '2026-01-02 00:00:00.0005'"]:
            assert ws.rows("query", f"select n from t where {condition}") == [(1,)], condition
        assert ws.rows("query", "select u.n from t as u join range(3) on range = u.n where u.g = 'g1'") == [(1,)]
        assert mart.load(read(mart, where="n = 1"), table="u")["nodes"]["src"]["rows"] == 1


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("select a.x from t as a, t as b where a.x = 1 and b.x = 2", [(1,)]),
        ("select range from range(1, 4) left join t on x = range where x is null", [(3,)]),
        ("select x from (select x + 1 as x from t) where x = 3", [(3,)]),
        ("select y from t as u(y), (select 2 as x) where x = 2", [(1,), (2,)]),
        ("select t.x from t, (select 2 as x) as u where u.x = 2", [(1,), (2,)]),
        ("select x from t where x = 1 or x + 0 = 2", [(1,), (2,)]),
    ],
)
def test_a_query_keeps_the_files_that_it_needs(ws, mart, query, rows):
    mart.load(numbers(1, 2), label_by="x")
    assert unordered(ws.rows("query", query)) == rows


def test_a_label_that_rows_lack_is_remarked_on(ws, mart):
    mart.load(numbers(1), label_by="x")
    mart.load(numbers(1))
    assert ws.preview(read(mart, meta={"x": 1})) == [(1,)]
    assert "Left out 1 row loaded with no label 'x'" in ws.said
    assert ws.preview(read(mart, meta={"bacth": 1})) == []
    assert "Did you mean 'batch'?" in ws.said


def test_precision_rounds_only_its_columns(ws, mart):
    row = {"a": 0.123456, "b": 2.5, "c": 0.123456, "d": 1.005}
    mart.load(values(row, a="double", b="double", c="double"), precision={"a": 4, "b": 0, "d": 2})
    assert mart.rows("t") == [(Decimal("0.1235"), 3, 0.123456, Decimal("1.01"))]
    load(ws, mart, values({"a": "NaN"}, a="double"), precision=["a"])
    assert "Column 'a', row 1: 'NaN'" in ws.failure()


def test_dictionary_encodes_a_column_of_distinct_texts(mart):
    for table, settings in [("plain", {}), ("t", {"dictionary": ["t"]})]:
        mart.load(made("select md5(range::text) as t from range(50000)"), table=table, **settings)
        (path,) = mart.paths(table)
        assert pyarrow.parquet.read_metadata(path).row_group(0).column(0).has_dictionary_page == bool(settings)


def test_a_large_load_is_cut_into_files_and_small_groups_are_remarked_on(ws, mart):
    source = made("select range as n, range % 6 as g from range(1500000)")
    ws.flow(
        src=source,
        sorted=node("sort", input="src", by=[{"column": "n", "desc": True}]),
        t=node("write", input="sorted", table="t"),
        u=node("write", input="src", table="u", label_by="g"),
    )
    assert "6 groups average 250,000 rows" in warnings(ws.run())
    assert (len(mart.files()), len(mart.files("u"))) == (2, 6)
    assert mart.delta("t").to_pyarrow_table()["n"].to_pylist() == list(reversed(range(1_500_000)))


def test_many_periods_make_one_file_each(mart):
    window = {"column": "d", "level": "day", "from": "2026-01-01", "to": "2026-12-31"}
    mart.load(made("select date '2026-01-01' + (range % 300)::int as d from range(900)"), mode="window", window=window)
    assert [file["rows"] for file in mart.files()] == [3] * 300


def test_warnings_before_a_write(ws, mart):
    wide = values({f"c{i}": i for i in range(51)})
    said = warnings(mart.load(wide, flow="other", label_by=[f"c{i}" for i in range(11)]))
    assert "51 columns" in said
    assert "grouped by 11 columns" in said
    said = warnings(mart.load(numbers(1), existing="rebuild"))
    assert "Another flow also writes table 't' of the mart: 'other'" in said
    assert "replaces the existing table 't' of the mart, which flow 'other' wrote last" in said
    (ws.path / "flows/other.yaml").unlink()
    assert warnings(ws.run()) == ""
    assert "replaces the existing table" in warnings(ws.json("check", "f"))


def test_the_script_runs_first_and_has_the_last_word(ws, mart):
    script = """
        task.table += '_' + task.params.today.getFullYear();
        task.filePrefix = task.filePrefix.toUpperCase();
        task.append = !task.append;
        task.meta.both = task.meta.given + '!';
        task.params.least = 2;
    """
    mart.load(numbers(9), table="t_2026")
    source = made("select range as x from range(4) where range >= $least")
    mart.load(source, "--now", "2026-03-01T08:00:00Z", file_prefix="day", meta={"given": "a"}, script=script)
    assert mart.holds([(2,), (3,)], "t_2026")
    (file,) = mart.files("t_2026")
    assert file["path"].startswith("DAY-000001-")
    assert file["meta"] == {"batch": "2026-03-01T08:00:00Z_f", "both": "a!", "given": "a"}


def test_scripts_that_disagree_on_a_shared_input_are_refused(ws):
    writes = {f"w{n}": node("write", input="src", table=f"t{n}", script=f"task.params.n = {n}") for n in (1, 2)}
    ws.flow(src=made("select $n as n"), **writes)
    assert "node 'src' feeds both" in ws.failure(status=2)


def test_mistakes(ws, sqlite):
    cases = [
        ({"file_prefix": "../up"}, "cannot start a file's name"),
        ({"dictionary": ["x"]}, "'dictionary' is for text"),
        ({"precision": ["t"]}, "'precision' is for numbers"),
        ({"precision": {"x": 38}}, "Give 0 to 37 digits"),
        ({"split": {"by": "x"}}, "Give 'by' with 'parts'"),
        ({"split": {"by": "x", "bounds": [8, 3]}}, "The bounds must rise"),
        ({"split": {"by": "x", "bounds": ["soon"]}}, "cannot be compared"),
        ({"label_by": ["l"]}, "cannot be a label"),
        ({"label_by": ["t"], "meta": {"t": 1}}, "Rename this one"),
        ({"shard": {"by": ["xx"]}}, "Did you mean 'x'?"),
        ({"shard": {"by": ["x"], "count": 5000}}, "at most 1,024 shards"),
        ({"shard": {"by": ["x"]}, "dimension": True}, "either 'shard' or 'dimension'"),
        ({"accelerate_join": True}, "No join node feeds"),
        ({"script": "\ntask.tabel.x"}, "Line 2 of the script"),
        ({"script": "task.tabel = 't'"}, "Did you mean 'table'?"),
        ({"script": "task.append = 'no'"}, "true or false"),
        ({"script": "task.table = '../t'"}, "cannot be a table"),
        ({"connection": "sqlite", "label_by": ["x"]}, "This is for the mart"),
    ]
    writes = {f"w{i}": node("write", input="src", table=f"t{i}", **case[0]) for i, case in enumerate(cases)}
    ws.flow(src=values({"x": 1, "t": "a", "l": [1]}), old=read(sqlite, as_of=1), **writes)
    found = {problem["node"]: problem["message"] for problem in ws.json("check", "f", status=2)["problems"]}
    assert "Only the mart has batches" in found["old"]
    for i, (settings, message) in enumerate(cases):
        assert message in found[f"w{i}"], settings


def test_a_window_goes_by_the_rounded_value(ws, mart):
    window = {"expr": "to_timestamp(epoch)", "level": "month", "from": "2026-01-01", "to": "2026-01-01"}
    source = values({"epoch": 1769903999.7}, {"epoch": 1769903999.2}, epoch="double")
    load(ws, mart, source, mode="window", window=window, precision={"epoch": 0})
    ws.run()
    ws.run()
    assert mart.rows("t") == [(1769903999,)]


def test_a_common_value_gets_a_part_of_its_own(ws, mart):
    load(ws, mart, values(*({"n": max(n, 0)} for n in range(-59, 41))), split={"by": "n", "parts": 2})
    ws.run()
    assert sorted(file["rows"] for file in ws.json("mart", "files", "t")) == [40, 60]


def test_a_name_cannot_start_with_a_dot(ws, mart):
    load(ws, mart, values({"n": 1}), table=".x")
    assert "'.x'" in ws.failure(status=2)


def test_a_count_of_all_rows_opens_no_file(ws, mart):
    load(ws, mart, numbers(1, 2, None))
    ws.run()
    with only_files(mart, lambda _: False):
        assert ws.records("query", "SELECT count(*) AS n FROM t;") == [{"n": 3}]
        assert ws.rows("query", "select count(1) from t") == [(3,)]
    assert ws.rows("query", "select count(x) from t") == [(2,)]


def test_sorted_rows_keep_their_order_across_row_groups(ws, mart):
    ws.flow(
        src=node("file", path=ws.write("a.csv", "x\n" + "".join(f"{i * 7919 % 200003}\n" for i in range(200003)))),
        ordered=node("sort", input="src", by=[{"column": "x", "desc": True}]),
        out=node("write", input="ordered", table="t"),
    )
    ws.run()
    (file,) = mart.files()
    assert pyarrow.parquet.read_table(mart.folder / "t" / file["path"])["x"].to_pylist() == [*range(200002, -1, -1)]
