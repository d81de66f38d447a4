"""`millrace doctor`."""

import signal

import pytest

import targets
from harness import wait_for
from web_api import Answer


def checks(ws, name, *arguments, status=0):
    return {it["check"]: it for it in ws.json("doctor", name, *arguments, status=status)["checks"]}


def statuses(found):
    return {name: it["status"] for name, it in found.items()}


@pytest.mark.parametrize("name", [*targets.TARGETS, "clickhouse", "odbc_sqlite"])
def test_each_store_passes_and_is_left_as_it_was(ws, request, name):
    target = request.getfixturevalue(name)
    if name == "sqlite":
        target("create table t (n int)")
    found = checks(ws, name, "--write", status=(0, 1))
    assert [it for it in found.values() if it["status"] == "failed"] == []
    passed = ["reach", "version", "write", "type:integer", "write:upsert", "write:rebuild", "failed_load", "clean_up"]
    assert [found[check]["status"] for check in passed] == ["ok"] * len(passed)
    assert checks(ws, name)["reach"]["detail"] == found["reach"]["detail"]
    assert not list((ws.path / ".millrace").glob("columns/*"))
    assert ws.json("runs") == []
    if name == "mysql":
        assert found["type:double"]["detail"].startswith("A load of '-Infinity', 'NaN' is refused")


def test_a_failed_copy_does_not_keep_its_stage_locked(ws, warehouse):
    found = checks(ws, warehouse("greenplum").name, "--write", status=(0, 1))
    assert [found[check]["status"] for check in ["write", "failed_load", "clean_up"]] == ["ok"] * 3


def test_the_stand_in_for_doris_passes(ws, warehouse):
    found = checks(ws, warehouse("doris").name, "--write")
    assert found["type:binary"]["status"] == "ok"


def test_rights_and_capture_are_named(ws, server, postgres):
    user = f"reader_{postgres.connection.info.dbname}"
    postgres("create table a (id int primary key)", "create table b (id int primary key)")
    assert statuses(checks(ws, "postgres")).items() >= {"capture": "ok", "tls": "limited"}.items()
    postgres(f"create role {user} login password 'hunter2'", f"grant select on a to {user}")
    postgres("revoke create on schema public from public")
    ws.connect("limited", postgres.url.replace("//postgres", f"//{user}:hunter2").replace("=disable", "=require"))
    found = checks(ws, "limited", "--write", status=1)
    assert (found["user"]["detail"], found["tls"]["status"]) == (user, "ok")
    assert "REPLICATION" in found["capture"]["detail"]
    assert (found["write"]["status"], found["clean_up"]["status"]) == ("failed", "ok")
    assert "permission denied" in found["write"]["detail"]
    report = ws.call("doctor", "limited")
    assert "connection 'limited', PostgreSQL.\n\n| Check " in report
    assert not any(secret in report for secret in ["hunter2", "127.0.0.1"])


def test_a_store_that_changes_values_fails(ws, postgres):
    postgres(
        """create function cut() returns trigger language plpgsql as $$
          begin new.v = left(new.v, 9); return new; end $$;
        create function watch() returns event_trigger language plpgsql as $$ declare made record; begin
          for made in select * from pg_event_trigger_ddl_commands() where object_identity ~ 'doctor_.*_2$' loop
            execute 'create trigger cut before insert on ' || made.object_identity
              || ' for each row execute function cut()';
          end loop; end $$;
        create event trigger watch on ddl_command_end when tag in ('CREATE TABLE') execute function watch()"""
    )
    found = checks(ws, "postgres", "--write", status=1)
    assert [name for name, status in statuses(found).items() if status == "failed"] == ["type:text"]
    assert "came back as" in found["type:text"]["detail"]


def test_a_cancel_leaves_no_table(ws, postgres):
    own = "select 1 from pg_tables where tablename like 'millrace_doctor%'"
    with ws.start("doctor", "postgres", "--write") as process:
        wait_for(lambda: postgres(own), process)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert postgres(own) == []


def test_what_cannot_be_reached_or_written(ws, api):
    api.answer = lambda request: Answer({}, 404)
    assert statuses(checks(ws, "api", "--write")) == {
        "reach": "ok",
        "tls": "limited",
        "version": "ok",
        "write": "skipped",
    }
    api.answer = lambda request: Answer({}, 401)
    assert statuses(checks(ws, "api", status=1)) == {"reach": "failed"}
    ws.connect("tdsql", f"tdsql://etl@{api.host}/a", output=False, connect_timeout="100ms")
    assert "never met a real server" in ws.call("doctor", "tdsql", status=1)
    for words, said in [(["tdsql", "--write"], "may only be read"), (["apj"], "Did you mean 'api'?")]:
        ws.call("doctor", *words, status=2)
        assert said in ws.said
    assert "| 连通与登录 | 失败 |" in ws.call("--lang", "zh", "doctor", "api", status=1)
