"""Following PostgreSQL's logical replication."""

import shutil

import pytest

import servers
import targets
from following import changes, following, fresh_copy, holds, mirror, read_count, rows, upsert
from harness import Workspace, warnings

OWN_SLOTS = "from pg_replication_slots where database = current_database()"
LARGE = "(select string_agg(md5(n::text), '') from generate_series(1, 4000) n)"
SAMPLES = {
    "smallint": "-32768",
    "bigint": "9223372036854775807",
    "real": "0.1",
    "double precision": "0.30000000000000004",
    "float8": "NaN",
    "numeric": "-123456789012345678901234567890123456789012.50",
    "numeric(9, 2)": "-0.05",
    "money": "12.34",
    "boolean": "t",
    "char(4)": "é ",
    "text": 'a "b"\\\n北',
    "bytea": "\\x00ff5c",
    "date": "0044-03-15 BC",
    "time": "24:00:00",
    "timetz": "01:02:03+05:45",
    "timestamp": "infinity",
    "timestamptz": "1880-01-01 00:00:00.000001+00",
    "interval": "1 year -2 days 00:00:03.5",
    "uuid": "00000000-0000-0000-0000-00000000000a",
    "json": '{"b": 1,  "a": 1.0}',
    "jsonb": '{"b": 1e2, "a": "\\u00e9"}',
    "inet": "10.0.0.1",
    "inet[]": "{10.0.0.1}",
    "bit(3)": "101",
    "int[]": "{1,NULL}",
    "int4[]": "{{1,2},{3,4}}",
    "text[]": '{"a,b","NULL",NULL,"\\"",""}',
    "timestamptz[]": '{"2026-01-01 00:00:00+01"}',
    "box[]": "{(1,1),(0,0);(2,2),(1,1)}",
    "int4range": "[1,5)",
    "mood": "calm",
    "mood[]": "{calm}",
    "pair": '(1,"x y")',
}


@pytest.fixture
def source(new_database):
    database = new_database("source")
    database("create table s (id int primary key, v text)", "insert into s values (1, 'a'), (2, 'b')")
    return database


def test_the_log_gives_the_values_that_a_read_does(ws, source, postgres):
    source("create type mood as enum ('calm'); create type pair as (n int, t text); drop table s")
    source(f"create table s (id int primary key, {', '.join(f'c{i} {kind}' for i, kind in enumerate(SAMPLES))})")
    insert = f"insert into s values (%s{', %s' * len(SAMPLES)})"
    source.connection.execute(insert, [1, *SAMPLES.values()])
    mirror(ws, postgres)
    source.connection.execute(insert, [2, *SAMPLES.values()])
    source("insert into s values (3)")
    assert read_count(ws.run()) == 2
    fresh_copy(ws, postgres)
    assert postgres("select t::text from t order by id") == postgres("select copy::text from copy order by id")


def test_values_that_the_log_leaves_out_are_read(ws, source, postgres):
    source("alter table s add n int, add twice int generated always as (n * 2) stored", f"update s set v = {LARGE}")
    mirror(ws, postgres)
    source("update s set n = 1", "update s set id = 20 where id = 2", f"insert into s values (3, {LARGE})")
    source("update s set id = 30 where id = 3")
    ws.run()
    assert rows(postgres) == rows(source, "s")


def test_a_deferred_key_may_repeat_inside_a_transaction(ws, source, sqlite):
    source("alter table s drop constraint s_pkey, add primary key (id) deferrable, replica identity full")
    mirror(ws, sqlite)
    source("update s set id = 3 - id")
    ws.run()
    assert rows(sqlite) == [(1, "b"), (2, "a")]


def test_partitions_come_and_go(ws, source, sqlite):
    source("drop table s; create table s (id int primary key, v text) partition by range (id)")
    source("create table p0 partition of s for values from (0) to (10); insert into s values (1, 'a'), (2, 'b')")
    mirror(ws, sqlite)
    for change in [
        "create table p1 partition of s for values from (10) to (20)",
        "update s set id = 11 where id = 1",
        "create table p2 as select 21 id, 'z'::text v; alter table p2 alter id set not null;"
        "alter table s attach partition p2 for values from (20) to (30)",
        "truncate p0",
        "alter table s detach partition p1",
    ]:
        source(change)
        ws.run()
        assert rows(sqlite) == rows(source, "s"), change


def test_a_rewrite_that_is_not_logged_takes_a_snapshot(ws, source, sqlite):
    mirror(ws, sqlite)
    source("alter table s alter v type text using upper(v)")
    assert "'v' was rewritten" in warnings(ws.run())
    assert rows(sqlite) == [(1, "A"), (2, "B")]


def test_a_table_with_no_identity_is_not_published(ws, source, sqlite):
    source("alter table s drop constraint s_pkey")
    ws.flow(src=changes(), out=upsert("src", sqlite, keys=["id"]))
    assert "REPLICA IDENTITY FULL" in ws.failure(status=2)
    source("update s set v = 'still possible'")


@pytest.mark.parametrize(
    "mishap",
    [
        f"select pg_drop_replication_slot(slot_name) {OWN_SLOTS}",
        f"select pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) {OWN_SLOTS}",
        "do $$ begin execute (select 'drop publication ' || pubname from pg_publication); end $$",
    ],
    ids=["dropped", "advanced", "unpublished"],
)
def test_lost_changes_fail_until_a_new_snapshot(ws, source, target, mishap):
    mirror(ws, target)
    source("delete from s where id = 1")
    source(f"select pg_terminate_backend(active_pid, 30000) {OWN_SLOTS}", mishap)
    for _ in range(2):
        assert "Run with --full-refresh to resnapshot" in ws.failure()
    ws.run("f", "--full-refresh")
    source("insert into s values (3, 'c')")
    ws.run()
    assert rows(target) == [(2, "b"), (3, "c")]


def test_the_slot_of_an_idle_table_advances(ws, source, target):
    mirror(ws, target)
    source("create table other as select generate_series(1, 1000)")
    [(written,)] = source("select pg_current_wal_lsn()")
    ws.run()
    assert source(f"select confirmed_flush_lsn >= '{written}' {OWN_SLOTS}") == [(True,)]
    assert ws.json("slots")[0]["retained_bytes"] >= 0


def test_it_advances_while_following_too(ws, source, sqlite):
    ws.flow(src=changes(), out=upsert("src", sqlite))
    with following(ws) as until:
        until(holds(sqlite, source.rows("s")))
        source("create table other as select generate_series(1, 1000)")
        [(written,)] = source("select pg_current_wal_lsn()")
        until(lambda: source(f"select confirmed_flush_lsn >= '{written}' {OWN_SLOTS}") == [(True,)])


def test_each_workspace_has_its_slot_and_drops_it(ws, source, sqlite, tmp_path_factory):
    mirror(ws, sqlite)
    other = Workspace(tmp_path_factory.mktemp("other"))
    shutil.copytree(ws.path, other.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("test.db*"))
    other.run()
    assert len(source(f"select 1 {OWN_SLOTS}")) == 2
    other.call("slots", "--drop", "f")
    assert source(f"select slot_name {OWN_SLOTS}") == source("select pubname from pg_publication")
    assert source(f"select slot_name {OWN_SLOTS}") == [(ws.json("slots")[0]["slot"],)]
    (ws.path / "flows/f.yaml").unlink()
    assert "the flow is gone" in ws.call("slots")


def test_check_names_all_that_is_missing(ws, sqlite):
    with servers.postgres() as server:
        admin = targets.Postgres(server.url())
        admin("create table s (id int primary key); create user plain password 'x'; grant select on s to plain")
        ws.connect("source", f"postgresql://plain:x@127.0.0.1:{server.port}/postgres?sslmode=require")
        ws.flow(src=changes(), out=upsert("src", sqlite))
        ws.call("check", "f", status=2)
        admin.connection.close()
    for words in ["wal_level = logical", "GRANT CREATE ON DATABASE", "ALTER ROLE plain REPLICATION", "owner's rights"]:
        assert words in ws.said
