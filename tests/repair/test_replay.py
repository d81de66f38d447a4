import json
from decimal import Decimal

import pytest

from harness import node, unordered, values

CSV = "id,n,price\n1,5,1.10\n2,K9,12345678901234567.25\n3,K7,\n"
SOURCE = node("file", path="a.csv", types={"n": "integer"}, on_error="reject")


def corrected(ws, run, old="K", new="", file="fixed.jsonl"):
    listed = ws.call("rejects", run, "--format", file.split(".")[1])
    return ws.path / ws.write(file, listed.replace(old, new))


def test_rows_are_added_once_leave_the_list_and_return_with_an_undo(ws, target):
    ws.write("a.csv", CSV.replace("12345678901234567", "7"))
    ws.flow(
        src=SOURCE,
        it=node("calculate", input="src", columns={"n": "n * 2"}),
        out=node("write", input="it", connection=target.name, table="t", existing="truncate"),
    )
    run = ws.run()["run"]
    (ws.path / "a.csv").unlink()
    file = corrected(ws, run)

    def loaded():
        return unordered(ws.preview(node("table", connection=target.name, table="t", columns=["id", "n"])))

    replay = ws.json("rejects", run, "--replay", file)
    ws.call("rejects", run, "--replay", file)
    assert "Left out 2 rows" in ws.said
    assert (loaded(), ws.records("rejects", run), replay["replayed_run"]) == ([(1, 10), (2, 18), (3, 14)], [], run)
    if target.name != "mongodb":
        ws.call("undo", replay["run"])
        assert (loaded(), len(ws.records("rejects", run))) == ([(1, 10)], 2)


def test_a_row_that_is_still_bad_moves_to_the_replays_list(ws):
    ws.write("a.csv", CSV)
    ws.flow(src=SOURCE | {"incremental": {"files": True}}, out=node("write", input="src", table="t"))
    run = ws.run()["run"]
    replay = ws.json("rejects", run, "--replay", corrected(ws, run, "K7", "7", "fixed.csv"))["run"]
    assert (ws.records("rejects", run), [it["row"]["id"] for it in ws.records("rejects", replay)]) == ([], [2])
    ws.call("rejects", replay, "--replay", corrected(ws, replay))
    assert ws.run()["nodes"]["out"]["rows"] == 0
    assert ws.rows("query", "select n, price from t order by id") == [
        (5, Decimal("1.10")),
        (9, Decimal("12345678901234567.25")),
        (7, None),
    ]


@pytest.mark.parametrize(
    "rejecting",
    [
        node("cast", input="twice", columns={"code": "integer"}),
        node("select", input="twice", columns=[{"column": "code", "type": "integer"}, {"as": "n", "expr": "n + 0"}]),
        node("validate", input="twice", rules={"digits": "code not like 'K%'"}),
        node("js", input="twice", script="if (record.code[0] == 'K') throw new Error('no'); return record"),
    ],
    ids=lambda it: it["type"],
)
def test_rows_go_on_from_the_node_that_rejected_them(ws, rejecting):
    ws.flow(
        src=values({"code": "1", "n": 1}, {"code": "K2", "n": 2}),
        twice=node("calculate", input="src", columns={"n": "n * 2"}),
        it=rejecting | {"on_error": "reject"},
        names=values({"n": 2, "name": "a"}, {"n": 4, "name": "b"}),
        joined=node("join", left="it", right="names", keys=["n"]),
        both=node("union", inputs=["joined", "names"], columns="all"),
        out=node("write", input="both", table="t"),
    )
    run = ws.run()["run"]
    ws.call("rejects", run, "--replay", corrected(ws, run))
    assert ws.rows("query", "select code::text, n, name from t order by all") == [
        ("1", 2, "a"),
        ("2", 4, "b"),
        (None, 2, "a"),
        (None, 4, "b"),
    ]


def test_rows_that_the_target_refused_are_replayed_as_they_are(ws, postgres):
    postgres("create table t (id int, name varchar(2))")
    ws.flow(
        src=values({"id": 1, "name": "ab"}, {"id": 2, "name": "abc"}),
        out=node("write", input="src", connection="postgres", table="t", on_error="reject", pre_sql="delete from t"),
    )
    run = ws.run()["run"]
    postgres("alter table t alter name type text")
    ws.call("rejects", run, "--replay")
    assert postgres("select * from t order by id") == [(1, "ab"), (2, "abc")]


def test_what_cannot_be_replayed_is_refused_and_stays_listed(ws):
    ws.write("a.csv", CSV)

    def refusal(run, file):
        ws.call("rejects", run, "--replay", file, status=2)
        said = ws.said
        assert len(ws.records("rejects", run)) == 2
        return said

    for later in [
        node("aggregate", input="src", aggregates=[{"fn": "count", "as": "c"}]),
        node("join", left="one", right="src", keys=["id"], how="left"),
    ]:
        ws.flow(src=SOURCE, one=values({"id": 2}), it=later, out=node("write", input="it", table=later["type"]))
        run = ws.run()["run"]
        assert "needs all rows" in refusal(run, corrected(ws, run))
    ws.flow(src=SOURCE, out=node("write", input="src", table="t", existing="truncate"))
    run = ws.run()["run"]
    first = ws.records("rejects", run)[0] | {"row": {"id": 2, "n": 9}}
    for rows, said in [
        ([first, first], "Two corrections"),
        ([first | {"number": 7}], "no rejected row 7"),
        ([first | {"row": {"idd": 1}}], "Did you mean 'id'"),
        ([first | {"row": "2,9"}], "not a JSON object"),
        ([first["row"]], "need 'number'"),
    ]:
        assert said in refusal(run, ws.write("wrong.jsonl", "\n".join(map(json.dumps, rows))))
    ws.run()
    assert "has replaced the rows" in refusal(run, corrected(ws, run))


def test_a_replay_overwrites_no_newer_row_and_keeps_the_values_that_it_does_not_name(ws):
    ws.write("a.csv", CSV)
    ws.flow(src=SOURCE, out=node("write", input="src", table="t", mode="upsert", keys=["id"]))
    run = ws.run()["run"]
    ws.write("a.csv", "id,n,price\n2,99,1\n")
    ws.run()
    ws.call("rejects", run, "--replay", corrected(ws, run), status=1)
    assert "newer values" in ws.said
    ws.call("rejects", run, "--replay", ws.write("one.jsonl", '{"number": 2, "node": "src", "row": {"n": 7}}'))
    assert ws.rows("query", "select id, n from t order by id") == [(1, 5), (2, 99), (3, 7)]


@pytest.mark.parametrize("key", ["primary key", ""])
def test_a_row_that_a_later_run_has_brought_corrected_is_not_inserted_again(ws, postgres, key):
    postgres(f"create table s (id int {key}, code text, at int)")
    postgres("insert into s values (1, '1', 1), (2, 'K2', 2), (3, 'K3', 3)")
    ws.flow(
        src=node("table", connection="postgres", table="s", incremental={"columns": ["at"]}),
        it=node("cast", input="src", columns={"code": "integer"}, on_error="reject"),
        more=node("calculate", input="it", columns={"twice": "code * 2"}),
        out=node("write", input="more", table="t"),
    )
    run = ws.run()["run"]
    postgres("update s set code = '20', at = 4 where id = 2")
    ws.run()
    file = corrected(ws, run)
    ws.call("rejects", run, "--replay", file, status=1)
    assert "1 may be in" in ws.said
    assert "id = '2'" in ws.said
    file.write_text(file.read_text().splitlines()[1])
    ws.call("rejects", run, "--replay", file)
    assert ws.rows("query", "select id, twice from t order by id") == [(1, 2), (2, 40), (3, 6)]


@pytest.mark.parametrize(("existing", "status"), [("truncate", 2), ("rebuild", 2), (None, 0)])
def test_a_replay_is_refused_after_another_flow_has_replaced_the_table(ws, existing, status):
    ws.write("a.csv", CSV)
    ws.flow(src=SOURCE, out=node("write", input="src", table="t"))
    run = ws.run()["run"]
    write = node("write", input="src", table="t") | ({"existing": existing} if existing else {})
    ws.flow("other", src=values({"id": 9, "n": 9}), out=write)
    ws.call("run", "other")
    file = corrected(ws, run)
    ws.call("rejects", run, "--replay", file, status=status)
    assert ("of flow 'other' may have replaced" in ws.said) == bool(existing)
    ws.call("rejects", run, "--replay", file, "--force")
    assert ws.rows("query", "select id from t where id in (2, 3) order by id") == [(2,), (3,)]


def test_a_row_that_an_undone_replay_has_rejected_is_listed_once(ws):
    ws.write("a.csv", CSV)
    ws.flow(src=SOURCE, out=node("write", input="src", table="t"))
    run = ws.run()["run"]
    replay = ws.json("rejects", run, "--replay", corrected(ws, run, "K7", "7"))["run"]
    ws.call("undo", replay)
    assert (len(ws.records("rejects", run)), ws.records("rejects", replay)) == (2, [])
