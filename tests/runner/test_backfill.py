import pytest

from harness import node, read, values, wait_for


def stamps(ws):
    ws.flow(
        "f",
        {"params": {"tag": "a"}},
        src=node("sql", connection="mart", query="select $now as at, $tag as tag"),
        out=node("write", input="src", table="t"),
    )


def backfill(ws, first, last, every, *words, status=0):
    return ws.json("backfill", "f", "--from", first, "--to", last, "--every", every, *words, status=status)["periods"]


@pytest.mark.parametrize(
    ("first", "last", "every", "starts"),
    [
        ("2026-03-28", "2026-03-30", "day", ["03-27T23", "03-28T23", "03-29T22"]),
        ("2026-10-25T01:30", "2026-10-25T03:00", "hour", ["10-24T23", "10-25T00", "10-25T01", "10-25T02"]),
        ("2026-01-07", "2026-01-21", "week", ["01-06T23", "01-13T23", "01-20T23"]),
        ("2026-02-28", "2026-04-01", "month", ["01-31T23", "02-28T23", "03-31T22"]),
    ],
)
def test_periods_start_in_the_workspaces_zone_and_run_once(ws, first, last, every, starts):
    ws.configure(timezone="Europe/Berlin")
    stamps(ws)
    assert [period["now"][5:13] for period in backfill(ws, first, last, every)] == starts
    assert {period["status"] for period in backfill(ws, first, last, every)} == {"skipped"}
    assert ws.rows("query", "select count(*), count(distinct t.at) from t") == [(len(starts), len(starts))]


def test_what_makes_a_period_run_again(ws):
    stamps(ws)
    day = ["2026-03-01", "2026-03-01", "day"]
    ws.call("undo", backfill(ws, *day)[0]["run"])
    statuses = [
        backfill(ws, *day, *words)[0]["status"]
        for words in [[], [], ["--again"], ["--param", "tag=b"], ["--param", "tag=b"]]
    ]
    assert statuses == ["success", "skipped", "success", "success", "skipped"]
    assert ws.json("runs")[0]["params"] == {"tag": "b"}
    for wrong in [
        ["--from", "2026-03-02", "--to", "2026-03-01"],
        ["--from", "soon", "--to", "2026-03-01"],
        ["--from", "1026-01-01", "--to", "2026-03-01"],
    ]:
        ws.call("backfill", "f", *wrong, status=2)


def test_a_backfill_leaves_cursors_alone(ws, postgres):
    postgres("create table t (id int primary key, day date); insert into t values (1, '2026-03-01'), (2, '2026-03-02')")
    source = read(postgres, incremental={"columns": ["id"]})
    ws.flow(src=source, out=node("write", input="src", table="t"))
    ws.call("backfill", "f", "--from", "2026-03-01", "--to", "2026-03-02", status=2)
    assert "would add all rows again" in ws.said
    ws.flow(
        src=source,
        it=node("filter", input="src", where="day <= $today"),
        out=node("write", input="it", table="t", mode="upsert", keys=["id"]),
    )
    ws.run()
    postgres("insert into t values (3, '2026-03-01'), (4, '2026-03-09')")
    assert ws.json("runs")[0]["nodes"]["src"]["rows"] == 2
    backfill(ws, "2026-03-01", "2026-03-01", "day")
    assert ws.json("runs")[0]["nodes"]["out"]["rows"] == 2
    assert ws.run()["nodes"]["out"]["rows"] == 2


def test_the_server_runs_periods_in_order_after_other_runs_and_starts_no_follower(ws, serve):
    gate = f"import os, time\nwhile not os.path.exists('{ws.path}/open'): time.sleep(0.01)\nreturn record"
    ws.flow(src=values({"n": 1}), it=node("python", input="src", script=gate), out=node("write", input="it", table="t"))
    ws.flow("next", {"schedule": {"after": ["f"]}}, src=values({"n": 1}), out=node("write", input="src", table="u"))
    admin = serve().admin
    days = {"from": "2026-03-01", "to": "2026-03-03"}
    runs = [period["run"] for period in admin.post("/flows/f/backfill", **days)["periods"]]
    assert [period["run"] for period in admin.post("/flows/f/backfill", **days)["periods"]] == runs
    admin.wait(runs[0], "running")
    urgent = admin.post("/flows/f/runs", priority="low")["run"]
    ws.write("open", "")
    reports = sorted((admin.wait(run) for run in [*runs, urgent]), key=lambda report: report["started"])
    assert [report["run"] for report in reports] == [runs[0], urgent, *runs[1:]]
    assert {period["status"] for period in admin.post("/flows/f/periods", **days)["periods"]} == {"success"}
    wait_for(lambda: not admin.get("/queue")["entries"])
    assert len(admin.get("/runs?flow=next")["runs"]) == 1


def test_runs_are_sent_as_openlineage_events(ws, postgres, webhook):
    postgres("create table t as select 1 as n")
    ws.configure(openlineage={"url": webhook.url + "/lineage", "namespace": "shop"})
    ws.flow(src=read(postgres), out=node("write", input="src", table="t"))
    ws.run()
    start, end = (event for _, event in webhook.posts)
    assert (start["eventType"], end["eventType"], end["job"]) == (
        "START",
        "COMPLETE",
        {"namespace": "shop", "name": "f"},
    )
    assert start["run"]["runId"] == end["run"]["runId"]
    assert end["inputs"][0]["name"] == postgres.connection.info.dbname + ".public.t"
    assert "@" not in end["inputs"][0]["namespace"]
    assert end["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] == 1
    postgres("drop table t")
    ws.failure(status=2)
    assert webhook.posts[-1][1]["eventType"] == "FAIL"
    ws.configure(openlineage={"url": webhook.url + "/down"})
    ws.flow(src=values({"n": 1}), out=node("write", input="src", table="t"))
    assert "did not arrive" in ws.run()["warnings"][0]["message"]


def test_no_day_is_loaded_twice_and_no_table_replaced(ws):
    stamps(ws)
    ws.run("f", "--now", "2026-03-02T06:00:00Z")
    assert [it["status"] for it in backfill(ws, "2026-03-01", "2026-03-02", "day")] == ["success", "skipped"]
    source = node("file", path=ws.write("a.csv", "n\n1\n"), incremental={"files": True})
    stamped = node("calculate", input="src", columns={"at": "$now"})
    for existing, said in [("keep", "would add all rows again"), ("truncate", "only the last period")]:
        ws.flow(out=node("write", input="it", table="u", existing=existing), src=source, it=stamped)
        ws.call("backfill", "f", "--from", "2026-04-01", "--to", "2026-04-02", status=2)
        assert said in ws.said


def test_a_period_that_has_not_begun_is_neither_run_nor_done(ws):
    stamps(ws)
    ws.call("run", "f", "--now", "2999-01-02T00:00:00Z")
    periods = backfill(ws, "2999-01-01", "2999-01-02", "day", "--again")
    assert [(period["status"], period["run"]) for period in periods] == [("future", None)] * 2
    assert "2 periods have not begun" in ws.said
    assert ws.rows("query", "select count(*) from t") == [(1,)]
