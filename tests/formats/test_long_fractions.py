"""Columns of printed doubles, whose longest fractions lie past the rows from which types are guessed."""

import gzip
from decimal import Decimal

import pyarrow.parquet
import pytest

from file_nodes import export, file

EARLY = [repr(1 + n / 7919) for n in range(1, 70_000)]
FORMS = {
    "a.csv": ("id,x\n", "{},{}\n"),
    "a.csv.gz": ("id,x\n", "{},{}\n"),
    "a.jsonl": ("", '{{"id": {}, "x": {}}}\n'),
    "reversed.jsonl": ('{"id": -1, "x": 1}\n', '{{"x": {1}, "id": {0}}}\n'),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize(
    ("late", "kind", "read"),
    [
        ("0.00012345678901234567", "decimal(38,20)", Decimal),
        ("0.1234567890123456789012345", "decimal(38,25)", Decimal),
        ("1e-05", "double", float),
        ("1234567890123456789", "text", str),
    ],
)
def test_a_late_number_decides_the_type_as_in_a_small_file(ws, name, late, kind, read):
    start, form = FORMS[name]
    numbers = [*EARLY, late, "2"]
    content = (start + "".join(form.format(*row) for row in enumerate(numbers))).encode()
    source = file(ws, gzip.compress(content, 1) if name.endswith(".gz") else content, name)
    export(ws, source, "out.parquet")
    ws.run()
    written = pyarrow.parquet.read_table(ws.path / "out.parquet")["x"]
    assert str(written.type).replace("128", "").replace(" ", "").replace("string", "text") == kind
    assert written.to_pylist()[-len(numbers) :] == [read(number) for number in numbers]


def test_fractions_in_lists_are_measured_too(ws):
    lines = "".join(f'{{"price": 1.5, "parts": [{{"x": {x}}}]}}\n' for x in [*EARLY, "0.00012345678901234567"])
    export(ws, file(ws, lines, "a.jsonl"), "out.parquet")
    ws.run()
    written = pyarrow.parquet.read_table(ws.path / "out.parquet")
    assert written.schema.field("price").type.scale == 1
    assert written["parts"][-1].as_py() == [{"x": Decimal("0.00012345678901234567")}]


@pytest.mark.parametrize(("name", "encoding"), [("a.csv.gz", "UTF-8"), ("a.csv", "GB18030"), ("a.csv.gz", "UTF-16")])
@pytest.mark.parametrize("last", ["5", "text"])
def test_a_file_that_is_decoded_gives_each_row_once_however_often_it_is_read(ws, name, encoding, last):
    text = "id,city,x\n" + "".join(f"{n},城市 {n},{n % 7}\n" for n in range(200_000)) + f"0,末,{last}\n"
    content = text.encode(encoding)
    export(ws, file(ws, gzip.compress(content, 1) if "gz" in name else content, name, encoding=encoding), "out.csv")
    ws.run()
    assert (ws.path / "out.csv").read_text() == text
