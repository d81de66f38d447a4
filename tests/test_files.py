import csv
import datetime
import io
import random
import resource
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from harness import node, values

FILLER = 400_000  # Rows that carry a file past the part from which types are guessed.


def file(ws, content, name="a.csv", **settings):
    return node("file", path=ws.write(name, content), **settings)


def export(ws, source, path, **settings):
    ws.flow(src=source, out=node("export", input="src", path=path, **settings))


@pytest.mark.parametrize(
    "content",
    [
        "n,t\n1,é\n2,b",
        "\ufeffn,t\r\n1,é\r\n\r\n2,b\r\n",
        "n,t\r1,é\r2,b\r",
        '"n"|"t"\r\n"1"|"é"\r\n"2"|"b"',
        "n\tt\n1\té\n2\tb\n  \n",
    ],
)
def test_one_table_saved_in_several_ways(ws, content):
    ws.flow(it=file(ws, content))
    assert ws.records("preview", "f", "it") == [{"n": 1, "t": "é"}, {"n": 2, "t": "b"}]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_by_name(ws, encoding):
    export(ws, file(ws, "n,t\n1,é\n".encode(encoding)), "out.csv")
    assert "UTF-8 encoding" in ws.failure()


@pytest.mark.parametrize(
    ("usual", "late", "kind", "first", "last"),
    [
        ("5", "2.75", "decimal(18,2)", 5, Decimal("2.75")),
        ("5", "007", "text", "5", "007"),
        ("5", "1e3", "double", 5, 1000),
        ("0.5", "12345678901234567890.5", "decimal(38,1)", Decimal("0.5"), Decimal("12345678901234567890.5")),
        ("", "5", "integer", None, 5),
        ("2026-01-02", "2026-01-02 03:04:05", "timestamp", "2026-01-02T00:00:00", "2026-01-02T03:04:05"),
        ("2026-01-02", "2026-02-30", "text", "2026-01-02", "2026-02-30"),
        ("true", "1", "text", "true", "1"),
    ],
)
def test_a_type_holds_for_the_whole_file(ws, usual, late, kind, first, last):
    source = file(ws, "v,x\n" + f"{usual},xx\n" * FILLER + f"{late},yy\n", columns=["v"])
    assert ws.types(source) == [kind]
    ws.flow(src=source, it=node("aggregate", input="src", group_by=["v"], aggregates=[{"fn": "count"}]))
    assert set(ws.rows("preview", "f", "it", "--sample", "all")) == {(first, FILLER), (last, 1)}


@pytest.mark.parametrize("where", ["v = 'K9'", "starts_with(v, 'K')", {"column": "v", "op": "=", "value": "K9"}])
def test_a_flow_is_judged_by_the_whole_files_types(ws, where):
    ws.flow(src=file(ws, "v\n" + "555\n" * FILLER + "K9\n"), it=node("filter", input="src", where=where))
    ws.call("check", "f")
    assert ws.rows("preview", "f", "it", "--sample", "all") == [("K9",)]


def test_random_text_survives_in_order_across_blocks(ws):
    generator = random.Random(1)
    pieces = ["a", "é", '"', ",", "\n", "\r\n", " ", "long enough to be pointed to"]
    rows = [[str(n), "x" + "".join(generator.choices(pieces, k=generator.randrange(6)))] for n in range(150_000)]
    text = io.StringIO()
    csv.writer(text).writerows([["n", "t"], *rows])
    ws.flow(
        src=file(ws, text.getvalue()),
        kept=node("filter", input="src", where="n >= 0"),
        as_csv=node("export", input="kept", path="out.csv"),
        as_parquet=node("export", input="kept", path="out.parquet"),
    )
    ws.run()
    with open(ws.path / "out.csv", newline="", encoding="utf-8") as written:
        assert list(csv.reader(written))[1:] == rows
    assert pyarrow.parquet.read_table(ws.path / "out.parquet")["t"].to_pylist() == [row[1] for row in rows]


def test_limits_are_refused_by_name(ws):
    export(ws, file(ws, 'a,b\n1,"' + "x" * (65 << 20)), "out.csv")
    assert "limit of 64 MB" in ws.failure()
    export(ws, file(ws, "a," * 10_000 + "a\n"), "out.csv")
    assert "limit of 10,000" in ws.failure()


def test_csv_export_keeps_null_apart_and_formulas_inert(ws):
    source = values(
        {"t": None, "n": -5}, {"t": "", "n": 1}, {"t": "=1+1", "n": 1}, {"t": "-5", "n": 1}, {"t": "-a,b", "n": 1}
    )
    export(ws, source, "out/new/a.csv")
    assert "2 values" in ws.run()["warnings"][0]["message"]
    assert (ws.path / "out/new/a.csv").read_text() == 't,n\n,-5\n"",1\n\'=1+1,1\n-5,1\n"\'-a,b",1\n'
    export(ws, source, "a.tsv", escape_formulas=False, header=False)
    assert ws.run()["warnings"] == []
    assert (ws.path / "a.tsv").read_text() == '\t-5\n""\t1\n=1+1\t1\n-5\t1\n"-a,b"\t1\n'


def test_json_lines_export(ws):
    row = {
        "d": "0.10",
        "f": "NaN",
        "at": "2026-01-02 03:04:05.5+01",
        "b": "ab",
        "j": '{"a":\n 1.10}',
        "t": '\x01"',
        "l": [1],
    }
    export(ws, values(row, d="decimal(3,2)", f="double", at="timestamptz", b="binary", j="json"), "${today}.jsonl")
    ws.run("f", "--now", "2026-03-01")
    expected = (
        '{"d":0.10,"f":"NaN","at":"2026-01-02T02:04:05.500000Z","b":"YWI=","j":{"a":1.10},"t":"\\u0001\\"","l":[1]}\n'
    )
    assert (ws.path / "2026-03-01.jsonl").read_text() == expected


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_an_export_that_cannot_be_finished_leaves_the_old_file(ws, name):
    ws.write(name, "old")
    export(ws, file(ws, "n\n" + "".join(f"{n * 7919}\n" for n in range(FILLER))), name)
    before = ws.files()
    ws.call("run", "f", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    assert "node 'out'" in ws.said
    assert ws.files() == before


def test_an_export_may_replace_its_input_and_keeps_its_permissions(ws):
    ws.flow(
        src=file(ws, "n\n1\n2\n"),
        big=node("filter", input="src", where="n > 1"),
        out=node("export", input="big", path="a.csv"),
    )
    (ws.path / "a.csv").chmod(0o600)
    ws.run()
    assert ((ws.path / "a.csv").read_text(), (ws.path / "a.csv").stat().st_mode & 0o777) == ("n\n2\n", 0o600)


def parquet(ws, settings=None, **columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), ws.path / "a.parquet")
    return node("file", path="a.parquet", **(settings or {}))


def test_parquet_types(ws):
    source = parquet(
        ws,
        small=pyarrow.array([1], pyarrow.int8()),
        unsigned=pyarrow.array([2**64 - 1], pyarrow.uint64()),
        floats=pyarrow.array([[0.1, None]], pyarrow.list_(pyarrow.float32())),
        record=pyarrow.array([{"f": 0.1}], pyarrow.struct([("f", pyarrow.float32())])),
        pairs=pyarrow.array([[("k", 1)]], pyarrow.map_(pyarrow.string(), pyarrow.int32())),
        at=pyarrow.array([datetime.datetime(2026, 1, 2)], pyarrow.timestamp("ns")),
    )
    assert ws.types(source) == ["integer", "decimal(20,0)", "list", "struct", "json", "timestamp"]
    assert ws.preview(source) == [
        (1, 2**64 - 1, [Decimal("0.1"), None], {"f": Decimal("0.1")}, {"k": 1}, "2026-01-02T00:00:00")
    ]


def test_parquet_columns_that_differ_only_in_letter_case_are_renamed_with_a_warning(ws):
    assert ws.preview(parquet(ws, a=[1], A=[2])) == [(1, 2)]
    assert "is read as 'A_1'" in ws.said
    ws.preview(parquet(ws, a=[1], record=[{"A": 2}]))
    assert "is read as" not in ws.said


def test_parquet_values_that_cannot_arrive_exactly(ws):
    nanoseconds = pyarrow.array([1], pyarrow.timestamp("ns"))
    export(ws, parquet(ws, at=nanoseconds), "out.csv")
    assert "node 'src'" in ws.failure()
    assert ws.preview(parquet(ws, {"types": {"at": "text"}}, at=nanoseconds)) == [("1970-01-01 00:00:00.000000001",)]
    ws.preview(parquet(ws, at=pyarrow.array([1], pyarrow.timestamp("ns", "UTC"))))
    assert "read to the microsecond" in ws.said
    export(ws, parquet(ws, {"types": {"n": "integer"}}, n=[1.0, 2.75]), "out.csv")
    assert "node 'src', setting 'types': Column 'n', row 2: '2.75'" in ws.failure()
    export(ws, parquet(ws, n=pyarrow.array([1], pyarrow.decimal256(50, 0))), "out.csv")
    assert "more than 38 digits" in ws.failure(status=2)


def test_a_file_that_is_not_parquet(ws):
    export(ws, file(ws, "n\n" + "1\n" * 20, "a.parquet"), "out.csv")
    assert "a.parquet" in ws.failure(status=2)
