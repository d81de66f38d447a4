"""A flow over many tables reads the catalog once, fetches the tables side by side, and still loads all or nothing."""

import contextlib
import signal
from urllib.parse import urlsplit

import psycopg
import pytest

import targets
from harness import node, unordered, wait_for
from slow_link import slow_link

TABLES = [f"t{i:02}" for i in range(12)]


@pytest.fixture
def pair(request, ws):
    """Two databases of one kind, named `source` and `target`."""
    if request.param != "sqlite":
        create = request.getfixturevalue("new_database" if request.param == "postgres" else "new_mysql")
        yield create("source"), create("target")
        return
    with contextlib.ExitStack() as stack:
        files = [targets.Sqlite(ws.path / f"{name}.db") for name in ("source", "target")]
        for name, file in zip(("source", "target"), files, strict=True):
            ws.connect(name, f"sqlite:{name}.db")
            stack.callback(file.connection.close)
        yield files


EACH_KIND = pytest.mark.parametrize("pair", ["postgres", "mysql", "sqlite"], indirect=True)
SERVERS = pytest.mark.parametrize("pair", ["postgres", "mysql"], indirect=True)
POSTGRES = pytest.mark.parametrize("pair", ["postgres"], indirect=True)


def fill(database, tables=TABLES, word="new"):
    for number, table in enumerate(tables):
        database(
            f"create table {table} (id integer primary key, n integer, v varchar(20))",
            f"insert into {table} values (1, {number}, '{word}'), (2, null, ''), (3, 7, null)",
        )


def copying(ws, between=None, source=None, **settings):
    steps = {"mid": between | {"input": "src"}} if between else {}
    ws.flow(
        src=node("table", connection="source", tables=["t*"], **(source or {})),
        **steps,
        out=node("write", input="mid" if between else "src", connection="target", table="${table}", **settings),
    )


def url_for(role, database):
    parts = urlsplit(database.url)
    return f"postgresql://{role}:p@127.0.0.1:{parts.port}{parts.path}?sslmode=require"


def contents(database):
    return {table: unordered(database.rows(table)) for table in database.tables()}


@EACH_KIND
def test_every_mode_loads_every_table(ws, pair):
    source, target = pair
    fill(source)
    for round_number, settings in enumerate(
        [{}, {"existing": "truncate"}, {"existing": "rebuild"}, {"mode": "upsert", "keys": ["id"]}]
    ):
        source(
            *(f"update {table} set n = n + 1" for table in TABLES),
            f"insert into t03 values ({round_number + 4}, 0, 'x')",
        )
        copying(ws, **settings)
        nodes = ws.run()["nodes"]
        assert contents(target) == contents(source)
        assert nodes["src"]["rows"] == nodes["out"]["rows"] == 3 * len(TABLES) + round_number + 1
    assert target.key("t11") == ["id"]


@SERVERS
@pytest.mark.parametrize(
    ("between", "query"),
    [
        (node("select", columns=["v", "id"]), "select v, id from {}"),
        (node("filter", where="n > 6"), "select * from {} where n > 6"),
        (node("select", columns=["id", {"expr": "n + 1", "as": "m"}]), "select id, n + 1 from {}"),
    ],
)
def test_nodes_between_get_the_fetched_rows(ws, pair, between, query):
    source, target = pair
    fill(source, TABLES[6:9])
    copying(ws, between)
    ws.run()
    assert contents(target) == {table: unordered(source(query.format(table))) for table in TABLES[6:9]}


@SERVERS
def test_an_empty_table_is_skipped_among_others(ws, pair):
    source, target = pair
    fill(source, TABLES[:3])
    fill(target, TABLES[:3], "old")
    source("delete from t01")
    old = contents(target)
    copying(ws, existing="truncate")
    assert "still has the rows" in ws.failure()
    assert contents(target) == old
    copying(ws, existing="truncate", on_empty="skip")
    ws.run()
    assert contents(target) == contents(source) | {"t01": old["t01"]}


@EACH_KIND
@pytest.mark.parametrize("settings", [{"existing": "truncate"}, {"mode": "upsert", "keys": ["id"]}])
def test_a_refused_row_names_its_table_and_undoes_all(ws, pair, settings):
    source, target = pair
    fill(source, TABLES[:4])
    fill(target, TABLES[:4], "old")
    target("create unique index one_n on t01 (n)")
    source("update t01 set n = 7")
    old = contents(target)
    copying(ws, **settings)
    assert ws.json("run", "f", status=1)["error"]["node"] == "out[t01]"
    assert contents(target) == old


@SERVERS
def test_round_trips_for_each_table(ws, pair):
    source, target = pair
    copying(ws)
    counts = []
    for tables in (TABLES[:10], [f"tx{i}" for i in range(10)]):
        fill(source, tables)
        target(*(f"drop table {table}" for table in target.tables()), "select 1")
        with slow_link(source.url) as reads, slow_link(target.url) as writes:
            ws.connect("source", reads.url)
            ws.connect("target", writes.url)
            ws.run()
        assert reads.connection_count + writes.connection_count <= 10
        counts.append(reads.round_trips + writes.round_trips)
    assert contents(target) == contents(source)
    assert (counts[1] - counts[0]) / 10 <= {"postgres": 4, "mysql": 16}[source.name]


@POSTGRES
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("side", ["source", "target"])
def test_a_run_that_is_stopped_half_way_changes_nothing(ws, pair, side, stop):
    source, target = pair
    fill(source)
    fill(target, TABLES[:8], "old")
    old = contents(target)
    copying(ws, existing="truncate")
    blocked = source if side == "source" else target
    with psycopg.connect(blocked.url) as holder:
        holder.execute(f"lock table t06 in access {'exclusive' if side == 'source' else 'share'} mode")
        with ws.start("run", "f") as process:
            wait_for(
                lambda: blocked("select 1 from pg_locks where relation = 't06'::regclass and not granted"), process
            )
            process.send_signal(stop)
            process.communicate(timeout=60)
    assert process.returncode != 0
    assert contents(target) == old
    assert not list(ws.path.rglob("spool-*"))
    ws.run()
    assert contents(target) == contents(source)


@POSTGRES
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("alter table t06 alter n type text", "changed during the run"),
        ("drop table t06", "does not exist"),
        ("truncate t06; insert into t06 values (9, 9, 'late')", None),
        ("create table heir () inherits (t06); insert into heir values (9, 9, 'late')", None),
    ],
)
def test_a_table_that_changes_while_its_fetch_waits(ws, pair, change, said):
    source, target = pair
    fill(source)
    copying(ws)
    with psycopg.connect(source.url) as holder:
        holder.execute("lock table t06")
        with ws.start("run", "f") as process:
            wait_for(lambda: source("select 1 from pg_locks where relation = 't06'::regclass and not granted"), process)
            holder.execute(change)
            holder.commit()
            _, errors = process.communicate(timeout=60)
    if said:
        assert said in errors
        assert "src[t06]" in errors
        assert not target.tables()
    else:
        assert (9, 9, "late") in target.rows("t06")
        assert unordered(target.rows("t06")) == unordered(source.rows("t06"))


@POSTGRES
def test_one_connection_at_a_time_is_enough(ws, pair):
    source, target = pair
    fill(source)
    role = f"single_{source.connection.info.dbname}"
    source(
        f"create role {role} login password 'p' connection limit 1",
        "grant select on all tables in schema public to " + role,
    )
    target(f"grant create on schema public to {role}")
    for name, database in (("source", source), ("target", target)):
        ws.connect(name, url_for(role, database))
    copying(ws)
    ws.run()
    assert contents(target) == contents(source)


@POSTGRES
def test_a_table_that_cannot_be_looked_up_spoils_no_other(ws, pair):
    source, _ = pair
    role = f"outsider_{source.connection.info.dbname}"
    fill(source, ["open"])
    source(
        "create schema shut",
        "create table shut.t (id int)",
        f"create role {role} login password 'p'",
        f"grant select on open to {role}",
    )
    ws.connect("source", url_for(role, source))
    ws.flow(a=node("table", connection="source", table="open"), b=node("table", connection="source", table="shut.t"))
    assert [problem["node"] for problem in ws.json("check", "f", status=(1, 2))["problems"]] == ["b"]


@POSTGRES
def test_what_an_event_trigger_adds_to_new_tables_is_heeded(ws, pair):
    source, target = pair
    fill(source, TABLES[:3])
    target(
        "create function odd() returns trigger language plpgsql as "
        "$$ begin return case when new.id <> 2 then new end; end $$",
        """create function guard() returns event_trigger language plpgsql as $$ declare made record; begin
            for made in select * from pg_event_trigger_ddl_commands() where object_type = 'table' loop
                execute format('create trigger odd before insert on %s for each row execute function odd()',
                    made.object_identity);
            end loop; end $$""",
        "create event trigger guard on ddl_command_end when tag in ('CREATE TABLE') execute function guard()",
    )
    copying(ws)
    assert "on_dropped" in ws.failure()


@pytest.mark.parametrize("pair", ["mysql"], indirect=True)
def test_a_bad_value_shows_before_another_table_is_altered(ws, pair):
    source, target = pair
    fill(source, TABLES[:2])
    fill(target, TABLES[:1], "old")
    source(
        "alter table t00 add more integer", "alter table t01 add d date", "set sql_mode = ''", "update t01 set d = 0"
    )
    copying(ws, existing="truncate")
    assert "0000-00-00" in ws.failure()
    assert (target.tables(), target.columns("t00")) == (["t00"], ["id", "n", "v"])


@POSTGRES
def test_a_refusal_that_comes_while_later_tables_are_prepared_names_its_table(ws, pair):
    source, target = pair
    source(
        *(f"create table {table} as select n, repeat('x', 900) as v from generate_series(1, 900) n" for table in TABLES)
    )
    target("create table t01 (n integer check (n <> 800), v text)")
    copying(ws)
    assert ws.json("run", "f", status=1)["error"]["node"] == "out[t01]"
    assert contents(target) == {"t01": []}
    target("drop table t01")
    ws.run()
    assert contents(target) == contents(source)
