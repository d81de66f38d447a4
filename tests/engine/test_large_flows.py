"""Flows with many columns or nodes, whose steps are merged and whose trees run as several statements."""

import random

import pytest

from harness import node, unordered, values


def chain(source, steps):
    """Each step reads the one before it, and the last is called `it`."""
    nodes, last = {"src": source}, "src"
    for number, step in enumerate(steps):
        name = "it" if number == len(steps) - 1 else f"n{number}"
        nodes[name] = step | {"input": last}
        last = name
    return nodes


def calculate(**columns):
    return node("calculate", columns=columns)


def test_the_longest_chain_keeps_its_rows_in_order_and_reads_a_guessed_type_again(ws):
    numbers = range(150_000)
    ws.write("a.csv", "n,late\n" + "".join(f"{n},{n}\n" for n in numbers) + "-1,x\n")
    steps = [node("filter", where="n % 1000 <> 5") if i == 500 else calculate(n="n + 1") for i in range(998)]
    ws.flow(**chain(node("file", path="a.csv"), steps), out=node("export", input="it", path="out.csv"))
    assert ws.run()["nodes"]["src"]["rows"] == len(numbers) + 1
    kept = "".join(f"{n + 997},{n}\n" for n in numbers if (n + 500) % 1000 != 5)
    assert (ws.path / "out.csv").read_text() == f"n,late\n{kept}996,x\n"
    assert ws.rows("preview", "f", "it", "--rows", "2") == [(997, 0), (998, 1)]


@pytest.mark.parametrize(
    ("failing", "said"),
    [(calculate(m="n * 9223372036854775807"), "'m' cannot be computed"), (node("cast", columns={"t": "date"}), "'x'")],
)
def test_a_failure_early_in_a_long_chain_names_its_node(ws, failing, said):
    steps = [failing if i == 40 else calculate(n="n + 1") for i in range(250)]
    ws.flow(**chain(values({"n": 1, "t": "x"}), steps), out=node("export", input="it", path="out.csv"))
    ws.call("run", "f", status=1)
    assert "'n40'" in ws.said
    assert said in ws.said


def test_nested_and_empty_values_pass_through_a_long_chain(ws):
    rows = [{"n": 0, "s": {"a": None}, "l": [1, None], "e": None}, {"n": 1, "s": {"b": "北"}, "l": None, "e": None}]
    ws.flow(**chain(values(*rows), [calculate(n="n + 1")] * 120))
    assert ws.records("preview", "f", "it") == [
        row | {"n": row["n"] + 120} for row in ws.records("preview", "f", "src")
    ]


def test_a_filter_after_steps_that_each_use_a_column_twice(ws):
    steps = [calculate(n="(n + n) % 1009")] * 60 + [node("filter", where="n >= 0")]
    ws.flow(**chain(values({"n": 1}), steps))
    assert ws.rows("preview", "f", "it") == [(2**60 % 1009,)]


@pytest.mark.parametrize("kind", ["union", "join"])
def test_diamonds_are_walked_once(ws, kind):
    nodes, last = {"src": values({"id": 1}, {"id": 2})}, "src"
    for n in range(40):
        conditions = ["id = 1", "id <> 1"] if kind == "union" else ["id > 0", "id < 3"]
        nodes |= {f"{side}{n}": node("filter", input=last, where=it) for side, it in zip("ab", conditions, strict=True)}
        ends = (
            {"inputs": [f"a{n}", f"b{n}"]} if kind == "union" else {"left": f"a{n}", "right": f"b{n}", "keys": ["id"]}
        )
        nodes[last := f"u{n}"] = node(kind, **ends)
    query = node("query", inputs=[last], query=f"select id from {last}")
    ws.flow(**nodes, q=query, out=node("write", input=last, table="t"))
    assert ws.run()["nodes"]["out"]["rows"] == 2
    ws.call("explain", "f")
    assert ws.json("lineage", "f")["outputs"][0]["columns"][0]["sources"][0]["column"] == "id"
    steps = {step["node"]: step for step in ws.json("why", "f", "--where", "id = 2")["inputs"][0]["steps"]}
    assert steps["out"]["became"] == 1


@pytest.mark.parametrize("seed", range(6))
def test_merged_steps_compute_what_they_would_one_by_one(ws, seed):
    chance = random.Random(seed)
    names = [f"c{n}" for n in range([4, 140][seed % 2])]
    rows = [{name: chance.randrange(100) for name in names} for _ in range(30)]
    source, steps = values(*map(dict, rows)), []
    for _ in range(40):
        kind, (a, b) = chance.randrange(5), chance.sample(names[:6], 2)
        if kind == 0:
            steps.append(node("filter", where=f"({a} + {b}) % 23 <> 0"))
            rows = [row for row in rows if (row[a] + row[b]) % 23]
        elif kind == 1:
            steps.append(node("rename", columns={a: b, b: a}))
            rows = [row | {a: row[b], b: row[a]} for row in rows]
        else:
            columns = {}
            for target in chance.sample(names[:6], 3):
                columns[target] = text = chance.choice(["{}", "({} + {}) % 97", "{} * 3 % 89"]).format(
                    *chance.choices(names[:6], k=2)
                )
                rows = [row | {target: eval(text, {}, row)} for row in rows]
            steps.append(calculate(**columns))
    ws.flow(**chain(source, steps))
    assert ws.records("preview", "f", "it") == rows


def test_a_wide_step_repeats_no_random_value_and_keeps_the_names_of_fields(ws):
    wide = values({f"c{n}": n for n in range(100)})
    steps = [
        calculate(r="random()", same="r", more="r + 0", d="c1 + 1", s="struct_pack(d)", x="c2"),
        node("rename", columns={"c3": "renamed"}),
        calculate(again="r * 1", p="struct_pack(renamed)", l="list_transform([1], c2 -> c2 + x)"),
    ]
    ws.flow(**chain(wide, steps))
    (row,) = ws.records("preview", "f", "it")
    assert row["r"] == row["same"] == row["more"] == row["again"]
    assert (row["s"], row["p"], row["l"]) == ({"d": 2}, {"renamed": 3}, [3])


def test_the_widest_union(ws):
    parts = {f"p{n}": values({"n": n}) for n in range(999)}
    ws.flow(**parts, it=node("union", inputs=list(parts)))
    assert unordered(ws.rows("preview", "f", "it")) == unordered([(n,) for n in range(999)])


def test_one_expression_over_columns_of_other_types_and_places(ws):
    first, second = values({"a": 1, "b": "x"}), values({"b": 1.5, "a": 2.5})
    twice = {name: calculate(c="a * 2") | {"input": name[0]} for name in ["p2", "q2"]}
    ws.flow(p=first, q=second, **twice, it=node("join", left="p2", right="q2", condition="l.c < r.c"))
    assert [float(value) for name, value in ws.records("preview", "f", "it")[0].items() if name[0] == "c"] == [2, 5]


def test_a_long_chain_of_queries_keeps_its_values(ws):
    nodes = {"n0": values({"id": 1}, {"id": 2}, {"id": 3})}
    for n in range(1, 41):
        nodes[f"n{n}"] = node("query", inputs=[f"n{n - 1}"], query=f"select (id + 1)::integer as id from n{n - 1}")
    ws.flow(**nodes, out=node("export", input="n40", path="out.csv"))
    ws.run()
    assert (ws.path / "out.csv").read_text() == "id\n41\n42\n43\n"


def test_a_filter_keeps_out_the_rows_on_which_the_next_would_fail(ws):
    ws.write("a.csv", "x\n-1\n4\n")
    steps = [node("filter", where="x > 0"), node("filter", where="sqrt(x) > 1 or x = 9")]
    ws.flow(**chain(node("file", path="a.csv"), steps), out=node("export", input="it", path="out.csv"))
    ws.run()
    assert (ws.path / "out.csv").read_text() == "x\n4\n"
