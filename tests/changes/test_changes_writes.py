"""What a write makes of changes, in every store."""

import datetime
import itertools

import pytest

from following import changes, following, holds, rows, upsert
from harness import node, unordered

TOTALS = node("aggregate", input="src", group_by=["shop"], aggregates=[{"fn": "sum", "column": "n", "as": "total"}])


@pytest.fixture
def source(new_database):
    database = new_database("source")
    database(
        "create table s (id int primary key, shop text, n int)",
        "insert into s values (1, 'a', 1), (2, 'A', 2), (3, null, 3), (4, 'a', 1)",
    )
    return database


def write(source, target, **settings):
    return node("write", input=source, connection=target.name, table="t", **settings)


def counts(report):
    return report["nodes"]["out"]["rows"], report["nodes"]["out"].get("deleted", 0)


def picked(target, *names):
    places = [target.columns("t").index(name) for name in names]
    return [tuple(row[place] for place in places) for row in target.rows("t")]


def test_groups_are_keys_in_a_table_that_plain_runs_made(ws, source, target):
    plain = node("table", connection="source", table="s")
    ws.flow(src=plain, it=TOTALS, out=write("it", target, existing="truncate"))
    ws.run()
    source("delete from s where id = 4")
    ws.flow(src=changes(), it=TOTALS, out=write("it", target, existing="truncate"))
    ws.run()
    assert rows(target) == unordered([("a", 1), ("A", 2), (None, 3)])

    source("update s set n = 30 where id = 3", "delete from s where id = 2")
    assert counts(ws.run()) == (1, 1)
    assert rows(target) == unordered([("a", 1), (None, 30)])
    source("update s set shop = 'A' where id = 3")
    assert counts(ws.run()) == (1, 1)
    source("insert into s values (5, null, 5)")
    ws.run()
    assert rows(target) == unordered([("a", 1), ("A", 30), (None, 5)])


def test_rows_without_a_key_are_deleted_copy_by_copy(ws, source, target):
    ws.flow(src=changes(columns=["shop", "n"]), out=upsert("src", target))
    ws.run()
    for statements, expected in [
        (["insert into s values (5, 'a', 1), (6, null, 3), (7, null, null)"], (3, 0)),
        (["delete from s where id in (1, 5, 6, 7)"], (0, 4)),
        (["update s set shop = 'A' where id = 4", "update s set id = 9 where id = 3"], (1, 1)),
    ]:
        source(*statements)
        assert counts(ws.run()) == expected
        assert rows(target) == unordered(source("select shop, n from s"))


def test_a_table_without_a_key_is_followed(ws, source, sqlite):
    source("alter table s drop id", "alter table s replica identity full")
    ws.flow(src=changes(), it=TOTALS, out=upsert("it", sqlite, keys=["shop"]))
    ws.run()
    source("delete from s where ctid = (select min(ctid) from s where shop = 'a')", "update s set n = 7 where n = 3")
    ws.run()
    assert rows(sqlite) == unordered([("a", 1), ("A", 2), (None, 7)])


def test_the_latest_row_of_a_key_returns_when_a_later_one_goes(ws, source, sqlite):
    source("delete from s where shop is null")
    ws.flow(src=changes(), out=upsert("src", sqlite, keys=["shop"], latest_by="id"))
    ws.run()
    source("delete from s where id = 4")
    ws.run()
    assert rows(sqlite) == [(1, "a", 1), (2, "A", 2)]


def test_the_keys_of_a_dedupe_are_the_rows_own(ws, source, postgres):
    ws.flow(src=changes(), it=node("dedupe", input="src", keys=["shop"], latest_by="id"), out=upsert("it", postgres))
    ws.run()
    source("insert into s values (5, null, 5), (6, 'A', 6)")
    assert counts(ws.run()) == (2, 0)
    assert rows(postgres) == [(4, "a", 1), (5, None, 5), (6, "A", 6)]


def test_deleted_rows_are_marked(ws, source, target):
    def marked():
        return unordered(
            (shop, total, at is not None) for shop, total, at in picked(target, "shop", "total", "deleted_at")
        )

    ws.flow(src=changes(), it=TOTALS, out=upsert("it", target, on_delete="mark"))
    ws.run()
    source("delete from s where id in (2, 3)")
    assert counts(ws.run()) == (0, 2)
    assert marked() == unordered([("a", 2, False), ("A", 2, True), (None, 3, True)])
    first_mark = dict(picked(target, "shop", "deleted_at"))["A"]
    ws.call("verify", "f")

    source("update s set shop = null")
    assert counts(ws.run("f", "--full-refresh")) == (1, 1)
    assert marked() == unordered([("a", 2, True), ("A", 2, True), (None, 2, False)])
    assert dict(picked(target, "shop", "deleted_at"))["A"] == first_mark


def test_a_mark_needs_changes_and_a_key(ws, source, sqlite):
    ws.flow(src=node("table", connection="source", table="s"), out=upsert("src", sqlite, keys=["id"], on_delete="mark"))
    ws.call("check", "f", status=2)
    assert "'changes: compare'" in ws.said
    ws.flow(src=changes(columns=["n"]), out=upsert("src", sqlite, on_delete="mark"))
    ws.call("check", "f", status=2)
    assert "Name the 'keys'" in ws.said


def versions(target, key, value):
    """The values of each key's versions in turn, with None for each time in which it has none."""
    found = {}
    periods = sorted(picked(target, key, value, "valid_from", "valid_to"), key=lambda row: row[2])
    for place, (name, held, start, end) in enumerate(periods):
        assert end is None or start < end
        following_start = next((row[2] for row in periods[place + 1 :] if row[0] == name), None)
        found.setdefault(name, []).extend([held] if end == following_start else [held, None])
    return found


def test_a_history_has_every_committed_version(ws, source, target):
    ws.flow(src=changes(), out=write("src", target, mode="history", surrogate_key="sk"))
    ws.run()
    for change in [
        "update s set n = 10 where id = 1",
        "update s set n = 20 where id = 2",
        "update s set n = 5 where id = 1; update s set n = 11 where id = 1",
        "delete from s where id in (2, 3)",
        "insert into s values (2, 'b', 21), (5, 'c', 50)",
        "delete from s where id = 5",
    ]:
        source(change)
        # MongoDB keeps milliseconds.
        source("select pg_sleep(0.002)")
    assert counts(ws.run()) == (5, 3)
    expected = {1: [1, 10, 11], 2: [2, 20, None, 21], 3: [3, None], 4: [1], 5: [50, None]}
    assert versions(target, "id", "n") == expected
    assert len({sk for (sk,) in picked(target, "sk")}) == 9
    ws.call("verify", "f")

    source("delete from s where id = 4")
    ws.run("f", "--full-refresh")
    assert versions(target, "id", "n") == expected | {4: [1, None]}


def test_versions_start_at_their_commits(ws, source, postgres):
    ws.flow(src=changes(), out=write("src", postgres, mode="history"))
    ws.run()
    times = []
    for key in [1, 2, 3]:
        times.append(source("select clock_timestamp()")[0][0])
        source(f"update s set n = 0 where id = {key}" if key < 3 else "delete from s where id = 3")
    times.append(source("select clock_timestamp()")[0][0])
    ws.run()
    ends = [end for (end,) in postgres("select valid_to from t where valid_to is not null order by id")]
    assert all(times[i] < end < times[i + 1] for i, end in enumerate(ends))
    assert len(ends) == 3


def test_commits_within_a_second_of_mysql_are_versions(ws, new_mysql, postgres):
    source = new_mysql("source")
    source("create table s (id int primary key, n int)", "insert into s values (1, 0)")
    ws.flow(src=changes(), out=write("src", postgres, mode="history"))
    ws.run()
    source("update s set n = 1", "update s set n = 2", "delete from s")
    ws.run()
    assert versions(postgres, "id", "n") == {1: [0, 1, 2, None]}


@pytest.mark.parametrize("store", ["postgres", "mart"])
def test_a_history_of_totals_has_one_version_for_each_commit(ws, source, store, request):
    target = request.getfixturevalue(store)
    ws.flow(src=changes(), it=TOTALS, out=write("it", target, mode="history"))
    ws.run()
    source("insert into s values (5, null, 1)", "insert into s values (6, null, 1)", "delete from s where shop is null")
    ws.run()
    assert versions(target, "shop", "total") == {"a": [2], "A": [2], None: [3, 4, 5, None]}


def test_a_history_after_a_join_takes_many_commits_of_its_keyed_input_at_once(ws, source, postgres):
    source(
        "create table shops (shop text primary key, city text)", "insert into shops values ('a', 'Oslo'), ('A', 'Rome')"
    )
    ws.flow(
        src=changes(),
        shops=node("table", connection="source", table="shops", changes=True),
        joined=node("join", left="src", right="shops", keys=["shop"]),
        it=node("calculate", input="joined", columns={"label": "city || n"}),
        out=write("it", postgres, mode="history", keys=["id"]),
    )
    ws.run()
    source(*(f"insert into s values ({key}, 'A', 0)" for key in range(10, 40)), "update s set n = 7 where id = 1")
    source("update shops set city = 'Bern' where shop = 'a'", "update s set n = 8 where id = 1")
    source("update s set shop = null where id = 4", "update s set n = 9 where id = 1", "delete from s where id = 2")
    ws.run()
    expected = {1: ["Oslo1", "Oslo7", "Bern7", "Bern8", "Bern9"], 2: ["Rome2", None], 4: ["Oslo1", "Bern1", None]}
    assert versions(postgres, "id", "label") == expected | {key: ["Rome0"] for key in range(10, 40)}
    starts = postgres("select valid_from, xmin::text from t where id >= 10 order by id")
    assert all(earlier < later for (earlier, _), (later, _) in itertools.pairwise(starts))
    assert len({transaction for _, transaction in starts}) < 30


def test_a_history_by_the_rows_own_time_ends_at_a_delete(ws, source, postgres):
    source("alter table s add at timestamptz default '2020-01-01 00:00Z'")
    ws.flow(src=changes(), out=write("src", postgres, mode="history", valid_from="at"))
    ws.run()
    source("update s set n = 9, at = '2021-01-01 00:00Z' where id = 1", "delete from s where id = 2")
    source("insert into s (id, n) values (2, 2)")
    ws.run()
    assert versions(postgres, "id", "n") == {1: [1, 9], 2: [2, None, 2], 3: [3], 4: [1]}
    assert postgres("select valid_from from t where n = 9") == [(datetime.datetime(2021, 1, 1, tzinfo=datetime.UTC),)]


def test_an_export_is_rewritten_when_its_rows_change(ws, source):
    ordered = node("sort", input="it", by=["total"])
    ws.flow(src=changes(), it=TOTALS, ordered=ordered, out=node("export", input="ordered", path="out.csv"))
    source("delete from s where id = 4")
    ws.run()
    path = ws.path / "out.csv"
    assert path.read_text().splitlines() == ["shop,total", "a,1", "A,2", ",3"]
    written = path.stat().st_mtime_ns

    source("update s set id = 7 where id = 1")
    ws.run()
    assert path.stat().st_mtime_ns == written
    source("update s set n = 9 where id = 7", "delete from s where id = 2")
    assert ws.run()["nodes"]["src"]["rows"] == 2
    assert path.read_text().splitlines() == ["shop,total", ",3", "a,9"]
    path.unlink()
    ws.run()
    assert path.read_text().splitlines() == ["shop,total", ",3", "a,9"]


def test_reports_count_deletes(ws, source, sqlite):
    ws.flow(src=changes(where="n < 5"), out=upsert("src", sqlite))
    source("insert into s values (9, 'x', 9)")
    ws.run()
    source("delete from s where id in (1, 9)", "update s set n = n + 3 where id in (2, 4)")
    assert "wrote 1 row and deleted 2 rows" in ws.call("run", "f")
    assert ws.json("runs")[0]["nodes"]["out"]["deleted"] == 2
    assert "2 rows deleted" in ws.call("runs")
    source("delete from s")
    assert "删除了 2 行" in ws.call("run", "f", "--lang", "zh")


def test_following_prints_what_it_applies(ws, source, sqlite):
    ws.flow(src=changes(), out=upsert("src", sqlite))
    ws.run()
    with following(ws) as until:
        source("delete from s where id > 1; update s set n = 0")
        until(holds(sqlite, [(1, "a", 0)]))
    assert "out: 1 row written, 3 deleted" in ws.said


def test_a_dry_run_and_why_leave_the_log_alone(ws, source, sqlite):
    ws.flow(
        src=changes(),
        it=TOTALS,
        out=upsert("it", sqlite),
        bare=node("select", input="src", columns=["n"]),
        copies=upsert("bare", sqlite, table="copies"),
    )
    assert ws.run("f", "--dry-run")["nodes"]["out"]["inserted"] == 3
    assert source("select 1 from pg_publication") == []
    ws.run()
    source("delete from s where id = 2", "update s set n = 1 where id = 3", "insert into s values (5, 'b', 1)")
    found = ws.run("f", "--dry-run")["nodes"]
    effects = {
        name: [found[name][kind] for kind in ["inserted", "updated", "deleted", "unchanged"]]
        for name in ["out", "copies"]
    }
    assert effects == {"out": [1, 1, 1, 1], "copies": [2, 0, 2, 2]}
    assert ws.json("why", "f", "--where", "id = 5")["inputs"][0]["matched"] == 1
    assert counts(ws.run()) == (2, 1)


def test_a_repair_puts_the_target_right_and_the_flow_goes_on(ws, source, db):
    ws.flow(
        src=changes(),
        it=TOTALS,
        out=upsert("it", db),
        bare=node("select", input="src", columns=["n"]),
        copies=upsert("bare", db, table="copies"),
    )
    ws.run()
    db("update t set total = 0 where shop is null", "insert into t values ('z', 1)", "delete from copies where n = 1")
    found = ws.json("verify", "f", status=1)
    assert found["repair_obstacle"] is None
    assert [write[kind]["count"] for write in found["writes"] for kind in ["missing", "extra", "different"]] == [
        0,
        1,
        1,
        1,
        0,
        0,
    ]
    ws.call("verify", "f", "--repair")
    ws.call("verify", "f")
    source("delete from s where id = 1")
    assert ws.run()["nodes"]["src"]["rows"] == 1
    ws.call("verify", "f")


def test_explain_says_how_each_node_is_kept(ws, source, sqlite):
    ws.flow(src=changes(), it=TOTALS, out=upsert("it", sqlite))
    ws.run()
    text = ws.call("explain", "f")
    assert "Node 'src': Changed rows pass through it" in text
    assert "Node 'it': It keeps running values for each group. Its state has" in text
    assert "累计值" in ws.call("explain", "f", "--lang", "zh")
