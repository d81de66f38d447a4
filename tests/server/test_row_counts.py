"""A run that a user starts through the server counts the rows that leave every node."""

from harness import node, table_of, unordered


def counts(report):
    assert report["status"] == "success", report
    return {name: each["rows"] for name, each in report["nodes"].items()}


def test_each_node_has_the_count_that_it_has_as_drawn(ws, serve):
    ws.write("files/n.csv", "n,#passes\n" + "".join(f"{n},{n % 10}\n" for n in range(10_000)))
    ws.flow(
        src=node("file", path="files/n.csv"),
        names=table_of("digit name", (1, "one"), (2, "two"), (2, "deux"), (3, "three")),
        small=node("filter", input="src", where="n % 1000 < 500"),
        digits=node("rename", input="small", columns={"#passes": "digit"}),
        named=node("join", left="digits", right="names", keys=["digit"]),
        even=node("filter", input="named", where="digit % 2 = 0"),
        totals=node("aggregate", input="even", group_by=["name"], aggregates=[{"fn": "count", "as": "rows"}]),
        out=node("write", input="totals", table="t", existing="truncate"),
    )
    api = serve().admin
    expected = {"src": 10_000, "names": 4, "small": 5000, "digits": 5000, "named": 2000, "even": 1000}
    assert counts(api.run("f")) == {**expected, "totals": 2, "out": 2}
    assert unordered(api.rows("select * from t")) == [["deux", "500"], ["two", "500"]]
    assert ws.run()["nodes"]["small"].get("rows") is None


def test_a_node_that_is_computed_twice_is_counted_once(ws, serve):
    ws.flow(
        src=table_of("n", *((n,) for n in range(10))),
        some=node("filter", input="src", where="n % 2 = 0"),
        pairs=node("query", inputs=["some"], query='select a.n from "some" a, "some" b where a.n < b.n'),
        both=node("union", inputs=["pairs", "src"]),
        once=node("dedupe", input="both"),
        doubled=node("js", input="once", script="return [record, record]"),
        out=node("write", input="doubled", table="t"),
    )
    expected = {"src": 10, "some": 5, "pairs": 10, "both": 20, "once": 10, "doubled": 20, "out": 20}
    assert counts(serve().admin.run("f")) == expected


def test_a_join_says_how_many_rows_found_no_match_or_several(ws, serve):
    sides = {"a": table_of("k", (1,), (2,), (3,)), "b": table_of("k", (1,), (1,))}
    ws.flow(**sides, it=node("join", left="a", right="b", keys=["k"]), out=node("write", input="it", table="t"))
    api = serve().admin
    for matches in [api.run("f")["nodes"]["it"]["matches"], api.post("/flows/f/preview", node="it")["matches"]]:
        assert (matches["left_unmatched"], matches["left_several"], matches["right_unmatched"]) == (2, 1, 0)


def test_a_long_chain_has_the_count_of_each_node(ws, serve):
    nodes = {"n0": table_of("n", *((n,) for n in range(300)))}
    for i in range(1, 240, 2):
        nodes[f"n{i}"] = node("calculate", input=f"n{i - 1}", columns={"n": "n - 1"})
        nodes[f"n{i + 1}"] = node("filter", input=f"n{i}", where="n >= 0")
    ws.flow(**nodes, out=node("write", input="n240", table="t"))
    assert counts(serve().admin.run("f")) == {f"n{i}": 300 - i // 2 for i in range(241)} | {"out": 180}
