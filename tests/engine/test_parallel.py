"""Reading on several threads and connections, which must change neither the rows nor a file's order."""

import json
import signal
from decimal import Decimal

import pytest

from harness import node, read, wait_for

ROW_COUNT = 300_000  # Past this, a lone reader feeds all of the engine's threads.


@pytest.fixture(autouse=True)
def threads(ws):
    ws.configure(threads=4)


def line(n):
    return f'{n},"text that is too long to lie in its slot, {n}",{n % 7 or ""}\n'


@pytest.fixture(scope="module")
def lines():
    return [line(n) for n in range(ROW_COUNT)]


def exported(ws, source, ending="csv", **steps):
    ws.flow(src=source, **steps, out=node("export", input=[*steps, "src"][0], path=f"out.{ending}"))
    report = ws.run()
    return report, (ws.path / f"out.{ending}").read_text().splitlines(keepends=True)


def test_the_order_of_files_is_kept(ws, lines):
    for name, part in enumerate([lines[:100_000], [], lines[100_000:100_001], lines[100_001:]]):
        ws.write(f"in/{name}.csv", "n,t,m\n" + "".join(part))
    source = node("file", path="in/*.csv")
    report, found = exported(ws, source)
    assert found[1:] == lines
    assert report["nodes"]["src"]["rows"] == ROW_COUNT
    assert exported(ws, source, some=node("filter", input="src", where="n % 3 = 0"))[1][1:] == lines[::3]


def test_nested_values_outlive_their_reader(ws):
    records = [{"n": n, "o": {"l": [f"a text of some length, {n}", None]} if n % 5 else None} for n in range(80_000)]
    source = node("file", path=ws.write("a.jsonl", "".join(json.dumps(record) + "\n" for record in records)))
    assert [json.loads(text) for text in exported(ws, source, "jsonl")[1]] == records


def test_the_first_bad_row_is_the_one_named_and_others_are_rejected_once(ws, lines):
    bad = range(150_000, ROW_COUNT, 20_000)
    path = ws.write("a.csv", "n,t,m\n" + "".join("x,y,z\n" if n in bad else text for n, text in enumerate(lines)))
    source = node("file", path=path, types={"n": "integer", "m": "integer"})
    ws.flow(src=source, out=node("export", input="src", path="out.csv"))
    assert "row 150001 (line 150002)" in ws.failure()
    report, found = exported(ws, source | {"on_error": "reject"})
    assert found[1:] == [text for n, text in enumerate(lines) if n not in bad]
    assert report["nodes"]["src"]["rejected"] == len(bad)
    reasons = ws.call("rejects", report["run"], "--format", "jsonl")
    assert all(f"row {n + 1} (line {n + 2})" in reasons for n in bad)


def test_a_late_value_widens_the_type(ws, lines):
    source = node("file", path=ws.write("a.csv", "n,t,m\n" + "".join(lines) + "last,x,1\n"))
    assert exported(ws, source)[1][1:] == [*lines, "last,x,1\n"]


def test_a_lone_reader_feeds_every_thread(ws, lines):
    source = node("file", path=ws.write("a.csv", "n,t,m\n" + "".join(lines)), rows=[2, ROW_COUNT])
    ws.flow(src=source, out=node("write", input="src", table="t"))
    assert ws.run()["nodes"]["src"]["rows"] == ROW_COUNT - 1
    sql = "select count(distinct n) as n, sum(n) as s, bool_and(ends_with(t, ', ' || n)) as t from t"
    assert ws.rows("query", sql) == [(ROW_COUNT - 1, sum(range(ROW_COUNT)), True)]


def test_a_read_that_is_ahead_can_be_cancelled(ws, postgres):
    query = "select n, pg_sleep(case when n = 200000 then 600 else 0 end)::text from generate_series(1, 200000) as n"
    ws.flow(src=node("sql", connection="postgres", query=query), out=node("export", input="src", path="out.csv"))
    sleeping = "select 1 from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    with ws.start("run", "f") as process:
        wait_for(lambda: postgres(sleeping), process)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    wait_for(lambda: not postgres(sleeping))


# PostgreSQL's ranges. Nearly empty blocks make a table of many with few rows.

TABLE_ROWS = 100_000
COLUMNS = "(id int, v numeric(9, 2), t text)"
SPARSE = "with (fillfactor = 10)"
FILL = f"insert into s select n, 1, 'row ' || n from generate_series(1, {TABLE_ROWS}) as n; analyze s"
TOTALS = "select count(*) as n, count(distinct id) as ids, sum(v) as v from t"
WHOLE = [(TABLE_ROWS, TABLE_ROWS, TABLE_ROWS)]


@pytest.fixture
def large(postgres):
    postgres(f"create table s {COLUMNS} {SPARSE}", FILL)
    return postgres


def readers(ws, postgres, server):
    """Runs the flow, and counts the sessions that sent it rows."""
    postgres(f"alter database {postgres.connection.info.dbname} set log_statement = 'all'")
    start = (server.folder / "log").stat().st_size
    ws.run()
    entries = (server.folder / "log").read_bytes()[start:].split(b"\n")
    return len({entry.split(b"[")[1].split(b"]")[0] for entry in entries if b": COPY " in entry})


def to_mart(ws, source, **settings):
    ws.flow(src=source, out=node("write", input="src", table="t", existing="rebuild", **settings))


def slow_down(ws, postgres, server):
    """Makes the connection `slow`, each of whose ranges waits until `postgres` calls pg_advisory_unlock(1)."""
    role = postgres.connection.info.dbname
    postgres(f"""create role {role} login password 'p'; grant select on s to {role};
        create function pass() returns bool stable parallel safe language plpgsql
            as 'begin perform pg_advisory_xact_lock_shared(1); return true; end';
        alter table s enable row level security; create policy slow on s using ((select pass()));
        select pg_advisory_lock(1)""")
    ws.connect("slow", f"postgresql://{role}:p@127.0.0.1:{server.port}/{role}")
    return role


def waiting(postgres):
    sql = "select count(*) from pg_stat_activity where wait_event = 'advisory' and datname = current_database()"
    return postgres(sql)[0][0]


def test_ranges_share_one_snapshot(ws, large, server):
    slow_down(ws, large, server)
    to_mart(ws, node("table", connection="slow", table="s"), split={"by": "id", "bounds": [50_000]})
    with ws.start("run", "f") as process:
        wait_for(lambda: waiting(large) == 4, process)
        large("update s set v = 2, id = -id where id % 2 = 0", "delete from s where id % 3 = 0", FILL.split(";")[0])
        large("select pg_advisory_unlock(1)")
        assert process.wait(60) == 0
    assert ws.rows("query", TOTALS) == WHOLE


def test_a_session_that_is_refused_leaves_its_ranges_to_the_others(ws, large, server):
    role = slow_down(ws, large, server)
    large(f"alter role {role} connection limit 2")
    to_mart(ws, node("table", connection="slow", table="s"))
    with ws.start("run", "f") as process:
        wait_for(lambda: waiting(large) and b"too many connections" in (server.folder / "log").read_bytes(), process)
        large("select pg_advisory_unlock(1)")
        assert process.wait(60) == 0
    assert ws.rows("query", TOTALS) == WHOLE


@pytest.mark.parametrize("harm", ["lost", "renamed"])
def test_harm_to_a_range_fails_the_run(ws, large, server, harm):
    role = slow_down(ws, large, server)
    to_mart(ws, node("table", connection="slow", table="s"))
    with ws.start("run", "f") as process:
        wait_for(lambda: waiting(large) == 4, process)
        if harm == "lost":
            large("select pg_terminate_backend(max(pid)) from pg_stat_activity where wait_event = 'advisory'")
        else:
            large(f"alter schema public rename to old; create schema public; create table s {COLUMNS}")
            large(f"grant usage on schema public to {role}; grant select on s to {role}")
        large("select pg_advisory_unlock(1)")
        assert process.wait(60) == 1
        assert ("Connection 'slow'" if harm == "lost" else "Another table took the name") in process.stderr.read()
    assert ws.json("mart", "list") == []


def test_ranges_come_in_order_and_a_late_nan_is_kept(ws, large, server):
    large(f"update s set v = 'NaN' where id = {TABLE_ROWS}")
    ws.flow(src=read(large, "s"), out=node("export", input="src", path="out.csv"))
    assert readers(ws, large, server) > 2
    expected = [f"{n},{'NaN' if n == TABLE_ROWS else '1.00'},row {n}" for n in range(1, TABLE_ROWS + 1)]
    assert (ws.path / "out.csv").read_text().splitlines()[1:] == expected


def test_ranges_cover_every_partition(ws, postgres, server):
    postgres(f"create table s {COLUMNS} partition by range (id)")
    for name, (low, high) in enumerate([(0, 10), (10, 70_000), (70_000, 200_000), (200_000, 300_000)]):
        postgres(f"create table s{name} partition of s for values from ({low}) to ({high}) {SPARSE}")
    postgres(FILL)
    to_mart(ws, read(postgres, "s"))
    assert readers(ws, postgres, server) > 1
    assert ws.rows("query", TOTALS) == WHOLE


def test_where_ranges_would_not_pay_or_be_whole_there_is_one_reader(ws, large, server):
    large("create index on s (id)")
    to_mart(ws, read(large, "s", where="id <= 10"))
    assert readers(ws, large, server) == 1
    to_mart(ws, read(large, "s"))
    ws.configure(threads=1)
    assert readers(ws, large, server) == 1
    ws.configure(threads=4)
    large("create table heir () inherits (s)", "insert into heir values (0, 0.5)")
    assert readers(ws, large, server) == 1
    assert ws.rows("query", TOTALS) == [(TABLE_ROWS + 1, TABLE_ROWS + 1, TABLE_ROWS + Decimal("0.5"))]


def test_a_user_with_rights_only_to_the_columns_reads_on_one_connection(ws, large, server):
    role = large.connection.info.dbname
    large(f"create role {role} login password 'p'", f"grant select (id, v, t) on s to {role}")
    ws.connect("narrow", f"postgresql://{role}:p@127.0.0.1:{server.port}/{role}")
    to_mart(ws, node("table", connection="narrow", table="s"))
    assert readers(ws, large, server) == 1
    assert ws.rows("query", TOTALS) == WHOLE


def test_a_select_with_a_type_does_not_number_its_rows(ws):
    """Numbering them would take one thread."""
    typed = node("select", input="src", columns=[{"column": "t", "type": "integer"}])
    ws.flow(src=node("values", rows=[{"t": "7"}]), it=typed, out=node("export", input="it", path="a.csv"))
    plan = ws.call("explain", "f")
    assert "millrace_to_integer" in plan
    assert "row_number" not in plan
