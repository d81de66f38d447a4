"""Migrations that are killed, that follow the source's log, and that are finished."""

import json
import re
import signal

import psycopg
import pytest

import servers
from harness import ROOT, unordered, wait_for

PAIRS = [
    ("postgres", "postgres"),
    ("postgres", "mysql"),
    ("mysql", "postgres"),
    ("mysql", "mysql"),
    ("mysql", "sqlite"),
]


def shop(source):
    counted = "serial" if source.name == "postgres" else "int auto_increment"
    source(
        f"create table p (id {counted} primary key, code varchar(9) unique, body text)",
        "create table c (a int, b int, p int, primary key (a, b),"
        " foreign key (p) references p (id) on delete cascade on update cascade)",
        "create table loose (n int)",
        "insert into p (code) values ('a'), ('b'), ('c')",
        "insert into c values (1, 1, 1), (1, 2, 2), (2, 1, 3)",
        "insert into loose values (1), (1)",
    )
    if source.name == "postgres":
        source("alter table loose replica identity full", "alter table p alter body set storage external")


def assert_alike(source, target, tables=("p", "c", "loose")):
    for table in tables:
        assert unordered(target.rows(table)) == unordered(source.rows(table))


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_changes_are_applied_until_the_cutover(ws, make, first, second):
    source, target = make(first, "a"), make(second, "b")
    shop(source)
    source("update p set body = repeat('x', 9000)")
    assert ws.json("migrate", "a", "b", "--sync")["state"] == "syncing"
    assert len(ws.json("slots")) == 1
    source("begin", *(f"update p set code = '{code}' where id = {key}" for code, key in ["t1", "a2", "b1"]), "commit")
    source("update p set id = 9 where id = 2", "delete from p where id = 3", "insert into loose values (2)")
    ws.call("migrate", "a", "b", "--sync")
    assert_alike(source, target)
    source("delete from loose where n = 1", "truncate table c", "insert into c values (5, 5, 1)")
    source("insert into p (code) values ('d')", "delete from p where code = 'd'")
    assert "--finish" in ws.json("migrate", "a", "b", status=2)["error"]["message"]
    report = ws.json("migrate", "a", "b", "--finish")
    assert (report["status"], report["verified"], report["state"]) == ("success", True, "finished")
    assert_alike(source, target)
    assert [name for name in target.tables() if name != "sqlite_sequence"] == ["c", "loose", "p"]
    assert target("insert into p (code) values ('e')", "select id from p where code = 'e'")[0][0] > 4
    assert target("delete from p where id = 1", "select * from c") == []
    assert ws.json("slots") == []
    assert first == "mysql" or source("select 1 from pg_replication_slots where database = current_database()") == []


def test_triggers_wait_for_the_cutover_and_the_schema_may_change(ws, make):
    source, target = make("postgres", "a"), make("postgres", "b")
    shop(source)
    source("""create function note() returns trigger language plpgsql
                as 'begin insert into loose values (7); return null; end';
              create trigger noted after insert on p for each row execute function note()""")
    ws.call("migrate", "a", "b", "--sync")
    source(
        "insert into p (code) values ('d')", "create view v as select 1 as n", "create table more (id int primary key)"
    )
    ws.call("migrate", "a", "b", "--sync")
    assert_alike(source, target)
    source("alter table p add n int default 4", "insert into more values (1)")
    assert ws.json("migrate", "a", "b", "--finish")["warning_codes"] == ["migrate.made_again"]
    assert_alike(source, target, ["p", "c", "loose", "more"])
    assert servers.dump_schema(target.url) == servers.dump_schema(source.url)


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_following_goes_on_through_an_alteration_until_it_is_stopped(ws, make, kind):
    source, target = make(kind, "a"), make("postgres" if kind == "mysql" else "mysql", "b")
    shop(source)
    progress = ws.path / "progress.json"

    def has(table, count):
        try:
            return len(target.rows(table)) == count
        except Exception:  # The table is being made again.
            return False

    with ws.start(
        "migrate", "a", "b", "--follow", "--json", "--exclude", "loose", "--progress-file", progress
    ) as process:
        try:
            wait_for(lambda: progress.exists() and json.loads(progress.read_text())["phase"] == "following", process)
            assert "is running" in ws.json("migrate", "a", "b", "--finish", status=1)["error"]["message"]
            source("insert into p (code) values ('d')")
            wait_for(lambda: has("p", 4), process)
            source("alter table p add n int", "insert into p (code, n) values ('e', 1)")
            wait_for(lambda: has("p", 5), process)
            # The table has been copied again by now, so this row can only come from the log.
            source("insert into p (code, n) values ('f', 2)")
            wait_for(lambda: has("p", 6), process)
        finally:
            process.send_signal(signal.SIGTERM)
        assert json.loads(process.communicate()[0])["status"] == "success"
    assert ws.json("migrate", "a", "b", "--finish")["verified"]
    assert_alike(source, target, ["p", "c"])
    assert target.tables() == ["c", "p"]


def waits_for_lock(target):
    return target("select 1 from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'")


def test_a_commit_during_the_verification_refuses_the_cutover(ws, make):
    source, target = make("mysql", "a"), make("postgres", "b")
    shop(source)
    ws.call("migrate", "a", "b", "--sync")
    with psycopg.connect(target.url) as holder:
        holder.execute("lock table loose")
        process = ws.start("migrate", "a", "b", "--finish", "--json")
        wait_for(lambda: waits_for_lock(target), process)
        source("delete from p where id = 1")
    report = json.loads(process.communicate()[0])
    assert (report["error"]["code"], report["verified"]) == ("migrate.source_not_quiet", False)
    assert ws.json("migrate", "a", "b", "--finish")["verified"]
    assert_alike(source, target)


def test_a_table_that_differs_refuses_the_cutover_and_is_copied_again(ws, make):
    source, target = make("postgres", "a"), make("sqlite", "b")
    shop(source)
    ws.call("migrate", "a", "b", "--sync")
    target("update p set code = 'z' where id = 1")
    assert (
        "other values than the source in: code"
        in ws.json("migrate", "a", "b", "--finish", status=1)["error"]["message"]
    )
    assert ws.json("migrate", "a", "b", "--finish")["verified"]
    assert_alike(source, target)


def test_a_lost_slot_costs_a_comparison(ws, make):
    source, target = make("postgres", "a"), make("sqlite", "b")
    shop(source)
    ws.call("migrate", "a", "b", "--sync")
    ws.call("slots", "--drop", "migrate-b")
    source("delete from p where id = 1")
    assert ws.json("migrate", "a", "b", "--finish")["warning_codes"] == ["migrate.log_lost"]
    assert_alike(source, target)


def test_abandoning_removes_the_slot_and_the_tables(ws, make):
    source, target = make("postgres", "a"), make("mysql", "b")
    shop(source)
    target("create table own (n int)")
    ws.call("migrate", "a", "b", "--sync")
    ws.call("migrate", "a", "b", "--abandon")
    assert (target.tables(), ws.json("slots"), source("select 1 from pg_publication")) == (["own"], [], [])


@pytest.mark.parametrize("flags", [[], ["--sync"]])
def test_after_a_kill_the_same_command_keeps_what_is_still_right(ws, make, flags):
    source, target = make("postgres", "a"), make("postgres", "b")
    shop(source)
    target("create table loose (n int check (pg_advisory_xact_lock_shared(1)::text = ''))")
    target("select pg_advisory_lock(1)")
    with ws.start("migrate", "a", "b", *flags) as process:
        filled = "select count(*) from _millrace_migration where item like 'rows %'"
        try:
            wait_for(lambda: waits_for_lock(target) and target(filled) == [(2,)], process)
        finally:
            process.kill()
    target("select pg_advisory_unlock(1)")
    kept = target("select xmin::text from c")
    source("update p set body = 'later'", "insert into loose values (5)")
    ws.call("migrate", "a", "b", *flags)
    assert_alike(source, target)
    assert target("select xmin::text from c") == kept


def test_the_recipe(ws, make):
    source, target = make("mysql", "shop"), make("postgres", "warehouse")
    shop(source)
    recipes = (ROOT / "docs/recipes.md").read_text()
    for line in re.findall(r"^millrace (migrate .*?) *#", recipes, re.MULTILINE):
        output = ws.call(*line.split())
    assert "Migrated and verified 3 tables with 8 rows" in output
    assert_alike(source, target)


def test_following_connects_again(ws, make):
    source, target = make("postgres", "a"), make("postgres", "b")
    shop(source)
    progress = ws.path / "progress.json"
    with ws.start("migrate", "a", "b", "--follow", "--progress-file", progress) as process:
        try:
            wait_for(lambda: progress.exists() and json.loads(progress.read_text())["phase"] == "following", process)
            others = "from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
            target(f"select pg_terminate_backend(pid) {others}")
            source("insert into p (code) values ('d')")
            wait_for(lambda: len(target.rows("p")) == 4, process)
        finally:
            process.kill()
    assert ws.json("migrate", "a", "b", "--finish")["verified"]


def test_no_superuser_is_needed(ws, make, server):
    source, target = make("postgres", "a"), make("postgres", "b")
    user = f"owner_of_{source.connection.info.dbname}"
    source(f"create role {user} login replication password 'it''s'")
    for name, database in [("a", source), ("b", target)]:
        own = database.connection.info.dbname
        database(f"alter database {own} owner to {user}", f"set role {user}")
        ws.connect(name, f"postgresql://{user}@127.0.0.1:{server.port}/{own}?sslmode=require", password="it's")
    shop(source)
    report = ws.json("migrate", "a", "b", "--finish")
    assert (report["verified"], report["left_behind"]) == (True, [])
    assert servers.dump_schema(target.url) == servers.dump_schema(source.url)
