"""A script that names its fields gets only those. Its result is the same as if it had got them all."""

import pytest

from harness import node, values

ROWS = values(
    {"id": 1, "name": "Ada", "price": 1.25, "tags": ["a"], "7": "x", "day": "2026-01-02"},
    {"id": 2, "name": None, "price": None, "tags": [], "7": "y", "day": None},
    {"id": 3, "name": "Cy", "price": 3.5, "tags": None, "7": None, "day": "2026-03-04"},
    day="date",
)
SCRIPTS = {
    "js": [
        "record.total = record.id * 2; return record",
        "if (record.id == 2) return null;\nrecord.name = record['name'] + '!'\nreturn record // done",
        "if (record.id > 1) { record.late = record.day } record.tags?.push('b'); return record;",
        "if (record.get('name')) return record",
        "return record",
        "record.id = undefined; record.id2 = record.price; return record",
        "record.n = Object.keys(record).length; return record",
        "record.n = context.event.after.name; return record",
        "const own = { all() { return record } }; record.n = own.all().name; return record",
        "record.n = arguments[0].name; return record",
        "delete record.name; return record",
        "record.n = record['na' + 'me']; return record",
        "return {id: record.id}",
        "return record\n  ['name'] && {a: 1}",
        "return record // the first tag\n  .tags?.slice(0, 1).map((tag) => ({tag}))",
        "record.remove('name'); return record",
    ],
    "python": [
        "record['total'] = record['id'] * 2; return record",
        "if record['id'] == 2:\n    return\nrecord[\"name\"] = record.get('name', '') + '!'\nreturn record  # done",
        "if record['id'] > 1:\n    record['late'] = record['day']\nreturn record",
        "record['n'] = len(record); return record",
        "def whole():\n    return record\nrecord['n'] = whole()['name']\nreturn record",
        "record['n'] = locals()['rec' + 'ord']['name']; return record",
        "record.pop('name'); return record",
        "return record if record['id'] > 1 else {'id': 0}",
    ],
}


@pytest.mark.parametrize(("language", "script"), [(it, script) for it, each in SCRIPTS.items() for script in each])
def test_the_result_is_that_of_a_script_that_is_given_every_column(ws, language, script):
    results = []
    for start in ["", "(record);\n"]:
        ws.flow(rows=ROWS, it=node(language, input="rows", script=start + script))
        records = ws.records("preview", "f", "it", "--sample", "all")
        results.append([list(record.items()) for record in records])
    assert results[0]
    assert results[0] == results[1]


def test_python_divides_to_the_digits_of_a_decimal_that_it_does_not_name(ws):
    ws.write("a.csv", "a,long\n1.00,12345678901234567890.12\n")
    script = "record['third'] = str(record['a'] / 3); return record"
    ws.flow(rows=node("file", path="a.csv"), it=node("python", input="rows", script=script))
    assert ws.records("preview", "f", "it")[0]["third"] == "0." + "3" * 44


def test_a_failure_shows_the_columns_that_the_script_never_got(ws):
    script = "if (record.id == 3) throw new Error('no'); return record"
    ws.flow(rows=ROWS, it=node("js", input="rows", script=script), out=node("export", input="it", path="out.csv"))
    assert "Cy" in ws.failure()
