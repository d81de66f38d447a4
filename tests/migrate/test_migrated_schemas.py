"""What `millrace migrate` carries, leaves behind and refuses."""

import datetime
import sqlite3
from decimal import Decimal

import psycopg
import pymysql
import pytest

import servers
from warehouses import odbc_attributes

EVERYTHING = """
create extension citext;
create schema sales;
comment on schema sales is 'Money';
create type mood as enum ('sad', 'fine');
create type pair as (a int, b mood);
create domain positive as int check (value > 0);
create sequence tickets start 40 increment 5;
create function shout(text) returns text immutable language sql as 'select upper($1)';
create table person (id int generated always as identity primary key, name citext unique, moods mood[], best pair,
  age positive default 1, loud text generated always as (shout(name::text)) stored,
  ticket bigint default nextval('tickets'));
create table sales.sale (id serial, day date, person int references person deferrable, during tsrange,
  primary key (id, day)) partition by range (day);
create table sales.early partition of sales.sale for values from (minvalue) to ('2026-01-01');
create table sales.late partition of sales.sale default;
create index by_person on sales.sale (person) where person > 0;
create table base (n numeric, f real, t timestamptz, m money, x xml);
create table heir (extra int[]) inherits (base);
create table nothing ();
create view names as select id, name from person group by id;
create materialized view totals as select count(*) from sales.sale;
create unique index on totals (count);
create function refuse() returns trigger language plpgsql as $$ begin raise 'no; -- never'; end $$;
comment on column person.name is 'Who';
comment on index sales.by_person is 'Fast';
insert into person (name, moods, best) values ('Ann', '{sad,fine}', '(1,sad)'), ('Bob', null, null);
insert into sales.sale (day, person) values ('2025-05-05', 1), ('2026-05-05', 2);
insert into base values ('NaN', '-0', 'infinity', 1.5, 'text <b/>');
insert into heir values (1e300, 'Infinity', '0044-03-15 BC', -2, null, '[0:1]={1,2}');
insert into nothing default values;
refresh materialized view totals;
create trigger guard before insert on base for each row execute function refuse();
alter table base add constraint small check (n < 5) not valid;
alter table person enable row level security;
create policy own on person using (id > 1);
"""


def left(report):
    return sorted((item["kind"], item["name"]) for item in report["left_behind"])


def failure(ws, *arguments, status=2):
    report = ws.json("migrate", *arguments, status=status)
    assert (report["status"], report["verified"]) == ("failed", False)
    return report["error"]["message"]


def test_postgres_gets_everything_of_another_postgres(ws, make):
    source, target = make("postgres", "a"), make("postgres", "b")
    source(EVERYTHING)
    assert ws.json("migrate", "a", "b", "--verify")["left_behind"] == []
    assert servers.dump_schema(target.url) == servers.dump_schema(source.url)
    for table in ["person", "sales.sale", "only base", "heir", "nothing", "totals"]:
        sql = f"select t::text from {table} as t order by 1"
        assert target(sql) == source(sql) != []
    assert target("insert into person (name) values ('Cy') returning id, ticket, loud") == [(3, 50, "CY")]


def test_chosen_tables_leave_behind_what_needs_the_others(ws, make):
    source, target = make("postgres", "a"), make("postgres", "b")
    source(EVERYTHING)
    report = ws.json("migrate", "a", "b", "--table", "sales.*", "--exclude", "sales.early")
    assert left(report) == [("foreign_key", "sale_person_fkey"), ("view", "names")]
    assert (target.tables(), target("select id from sales.sale")) == ([], [(2,)])


def test_the_default_schema_maps_to_the_targets(ws, make):
    source, target = make("postgres", "a"), make("postgres", "b")
    source("create schema app; create table app.t (id serial primary key, n int); create view app.v as table app.t")
    source("insert into app.t (n) values (1); create extension citext schema app; create table app.u (c app.citext)")
    ws.connect("a", source.url + "&options=-csearch_path%3Dapp")
    ws.call("migrate", "a", "b", "--cast", "t.n=numeric(4,1)")
    assert target("insert into public.t (n) values (2.5)", "table v") == [(1, Decimal("1.0")), (2, Decimal("2.5"))]
    assert target("select 1 from pg_namespace where nspname = 'app'") == []


def test_what_another_kind_cannot_have_is_listed_with_its_text(ws, make):
    source, target = make("postgres", "a"), make("sqlite", "b")
    source(EVERYTHING)
    report = ws.json("migrate", "a", "b", "--verify")
    assert {("view", "names"), ("materialized_view", "totals"), ("function", "shout"), ("trigger", "guard"),
            ("policy", "own"), ("partition", "sales.early"), ("inheritance", "heir"), ("sequence", "tickets"),
            ("default", "ticket"), ("generated_column", "loud"), ("check", "small"), ("comment", "name"),
            ("extension", "citext"), ("type", "pair")} <= set(left(report))  # fmt: skip
    assert all(item["reason"] and item["text"] for item in report["left_behind"])
    assert target("select id, moods, loud from person where name = 'ANN'") == [(1, '["sad","fine"]', "ANN")]
    assert target("select count(*) from sale") == [(2,)]
    with pytest.raises(sqlite3.IntegrityError):
        target("update person set age = 0")


@pytest.mark.parametrize("loads_files", [1, 0])
def test_mysql_gets_everything_of_another_mysql(ws, make, loads_files):
    source, target = make("mysql", "a"), make("mysql", "b")
    source(
        "set sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'",
        """create table t (id int auto_increment primary key, d date, z datetime default '0000-00-00', e enum('a', '1'),
           s set('x', 'y'), y year, f float, b bit(64), one bit, g point, h time(1), l varchar(9) charset latin1,
           u bigint unsigned zerofill, j json, v int as (y + 1), at timestamp null on update current_timestamp,
           body text, fulltext words (body), unique by_l (l(3)), key by_d (d desc)) comment 'It''s'""",
        """insert into t values (0, '2026-02-31', default, 'other', 'x,y', 0, 3.402823466e38, ~0, 1, point(1, 2),
           '-838:59:58.5', 'é€', ~0, '{"a": 1.5}', default, null, 'a\\0\\\\b')""",
        "insert into t (id, e, f, y) values (7, '1', 0.1, 2001), (8, 'a', 1, 2002)",
        "delete from t where id = 8",
        "create table c (t int, constraint up foreign key (t) references t (id) on delete cascade)",
        "create table p (n int) partition by hash (n) partitions 2",
        "create table plain (n int) engine MyISAM",
        "insert into plain values (1)",
        "create function twice(n int) returns int deterministic return n * 2",
        "create view z as select twice(id) as n from t",
        "create view a as select * from z",
        "create procedure fill() begin insert into c values (7); insert into c values (0); end",
        f"create trigger noted after insert on c for each row insert into {source.database}.p values (new.t)",
        "create event nightly on schedule every 1 day disable do delete from p",
        "call fill()",
        "set sql_mode = 'ANSI_QUOTES'",
    )
    try:
        source(f"set global local_infile = {loads_files}")
        assert ws.json("migrate", "a", "b", "--verify")["left_behind"] == []
    finally:
        source("set global local_infile = 1")
    for table in ["t", "c", "p", "plain"]:
        created = [
            each(f"show create table {table}")[0][1].replace(" CHARACTER SET latin1", "") for each in (source, target)
        ]
        assert created[0] == created[1]
        assert target(f"checksum table {table}")[0][1] == source(f"checksum table {table}")[0][1] or table == "t"
    assert target("select * from t") == source("select * from t")
    assert target("call fill()", "select count(*) from p") == [(4,)]
    assert (target("select * from a order by 1"), len(target("show events"))) == ([(0,), (14,)], 1)


def test_sqlite_gets_everything_of_another_sqlite(ws, make):
    source = make("sqlite", "a")
    source(
        "create table t (id integer primary key autoincrement, n int, x, v as (n + 1)) -- note",
        "insert into t (n, x) values ('text', 1.0), (x'00', '1'), (0.1, 9e999), (1, 1)",
        "delete from t where id = 4",
        "create table w (k text primary key on conflict replace) without rowid",
        "create virtual table f using fts5(body)",
        "insert into f (rowid, body) values (9, 'two words')",
        "create index i on t (n collate nocase) where n > 0",
        "create view v as select * from t",
        "pragma user_version = 3",
        "create trigger g after insert on t begin insert into w values (new.id); end",
    )
    assert ws.json("migrate", "a", "new.db", "--verify")["left_behind"] == []
    with sqlite3.connect(ws.path / "new.db") as target:
        for sql in ["select sql from sqlite_schema order by name", "select *, typeof(n), typeof(x) from t",
                    "pragma user_version", "select * from sqlite_sequence", "select * from w",
                    "select rowid from f('words')"]:  # fmt: skip
            assert target.execute(sql).fetchall() == source(sql)
    target.close()


def test_mysqls_types_and_expressions_in_postgres(ws, make):
    source, target = make("mysql", "a"), make("postgres", "b")
    source(
        """create table t (id bigint unsigned auto_increment primary key, a tinyint(1) default 1 check (a in (0, 1)),
           b mediumint unsigned, f float, c char(3) collate utf8mb4_bin, bits bit(5) default b'101',
           day time, span time,
           at timestamp(3) null default current_timestamp(3) on update current_timestamp(3), big bigint unsigned,
           mail varchar(20) unique comment 'Who' check (mail like '%@X%'), price decimal(6,2),
           total decimal(9,2) as (if(a, price * b, 0)) stored, key same (b)) comment 'All'""",
        "create table u (t bigint unsigned, key same (t), foreign key (t) references t (id))",
        "insert into t (b, f, c, day, span, big, mail, price)"
        " values (3, 0.1, 'x', '1:2:3', '100:0:0', ~0, 'é@x', 1.25)",
    )
    report = ws.json("migrate", "a", "b", "--cast", "TINYINT(1)=boolean", "--verify")
    assert left(report) == [("on_update", "at")]
    assert target.types("t") == [
        "bigint", "boolean", "integer", "real", "character(3)", "bit(5)", "time(0) without time zone", "interval(0)",
        "timestamp(3) with time zone", "numeric(20,0)", "character varying(20)", "numeric(6,2)", "numeric(9,2)",
    ]  # fmt: skip
    assert target("select big, total, span from t where mail = 'E@X'") == [
        (2**64 - 1, Decimal("3.75"), datetime.timedelta(hours=100))
    ]
    assert target("insert into t (c) values ('y') returning id, a, bits, at is not null") == [(2, True, "00101", True)]
    assert target("select obj_description('t'::regclass), col_description('t'::regclass, 11)") == [("All", "Who")]
    for refused in ["t (mail) values ('E@x')", "t (mail) values ('none')", "u values (9)"]:
        with pytest.raises(psycopg.IntegrityError):
            target(f"insert into {refused}")


def test_postgres_types_and_expressions_in_mysql(ws, make):
    source, target = make("postgres", "a"), make("mysql", "b")
    other = target.database + "_more"
    source(f"""
        create table t (id serial primary key, key text unique, note text default 'it''s', tags int[] default '{{1}}',
          at timestamptz default now(), u uuid default gen_random_uuid(), n int check (n / 2 <> 3),
          state varchar(5) check (state in ('on', 'off')), code text check (code ~ '^[A-Z]+$'),
          f real default 'NaN');
        create index on t (note);
        create index on t using gin (tags);
        create schema {other};
        create table {other}.c (key text references t (key), t bigint references t);
        insert into t (key, at, f) values ('a', '2100-01-01 00:00+02', 3.4028235e38), ('A', null, 0.1), ('a ', null, 0);
        insert into {other}.c values ('A', 2)""")
    try:
        assert left(ws.json("migrate", "a", "b", "--verify")) == [
            ("default", "f"),
            ("index", "t_tags_idx"),
            ("type", "tags"),
        ]
        assert target("select at, tags from t where \"key\" = 'a'") == [(datetime.datetime(2099, 12, 31, 22), "[1]")]
        target("insert into t (n, state, code) values (8, 'on', 'AB')")
        assert target("select id, note, length(u), at is not null from t where n = 8") == [(4, "it's", 36, 1)]
        for refused in ["t (n) values (7)", "t (state) values ('ON')", "t (code) values ('ab')",
                        f"{other}.c values ('b', 1)", f"{other}.c values ('a', 9)"]:  # fmt: skip
            with pytest.raises(pymysql.Error):
                target(f"insert into {refused}")
    finally:
        target(f"drop database if exists {other}")


def test_sqlites_values_decide_its_types(ws, make):
    source, target = make("sqlite", "a"), make("postgres", "b")
    source(
        """create table t (id integer primary key, a smallint, b smallint, c varchar(2), d datetime, e datetime, f,
           g text collate nocase unique, h text default current_timestamp, i decimal(4,1), j boolean default false)""",
        "insert into t values (5, 1, 70000, 'long', '2026-01-02T03:04:05', 'soon', 1.5, 'a', null, 0.25, 1)",
    )
    report = ws.json("migrate", "a", "b", "--verify")
    assert target.types("t") == ["bigint", "smallint", "bigint", "text", "timestamp without time zone", "text",
                                 "double precision", "text", "text", "numeric", "boolean"]  # fmt: skip
    assert report["warning_codes"] == ["migrate.outgrown_type"] * 4
    assert target("insert into t (g) values ('b') returning id, length(h), j") == [(6, 19, False)]
    assert target("select id from t where g = 'A'") == [(5,)]


@pytest.mark.parametrize(
    ("kind", "definition", "value", "arguments", "said"),
    [
        ("mysql", "tinyint(1)", "2", ["--cast", "tinyint(1)=boolean"], "'2', which boolean cannot hold"),
        ("mysql", "decimal(5,2)", "1.25", ["--cast", "t.v=numeric(5,1)"], "'1.25', which numeric(5,1) cannot hold"),
        ("mysql", "date", "'0000-00-00'", [], "0000-00-00"),
        ("postgres", "numeric", "1e-40", [], "which decimal(65,30) cannot hold"),
        ("postgres", "float8", "'NaN'", [], "column"),
    ],
)
def test_a_value_is_never_changed_and_a_cast_gets_past_it(ws, make, kind, definition, value, arguments, said):
    source, target = make(kind, "a"), make("postgres" if kind == "mysql" else "mysql", "b")
    source(f"create table t (v {definition})", f"insert into t values ({value})")
    message = failure(ws, "a", "b", *arguments, status=1)
    assert said in message
    assert "Table 't'" in message
    assert ws.json("migrate", "a", "b", "--cast", "t.v=text", "--verify")["verified"]
    assert target.tables() == ["t"]


def test_names_are_checked_before_any_change(ws, make):
    source, target = make("postgres", "a"), make("mysql", "b")
    source('create table fine (n int); create table t (n int, "N" int); create table "😀" (n int)')
    source("create schema other; create table other.fine (n int)")
    message = failure(ws, "a", "b")
    assert "columns 'n' and 'N'" in message
    assert "cannot have the name of table '😀'" in message
    assert target.tables() == []
    assert "'other.fine' and 'fine' collide" in failure(ws, "a", "new.db")
    assert not (ws.path / "new.db").exists()
    target(f"create table {'名' * 22} (n int)")
    assert "at most 63 bytes" in failure(ws, "b", "a")


def test_a_plan_shows_the_statements_and_changes_nothing(ws, make):
    source = make("mysql", "a")
    source("create table t (id int primary key, n int, key by_n (n))", "create view v as select 1 as one")
    plan = ws.call("migrate", "a", "new.db", "--plan")
    assert 'CREATE INDEX "by_n" ON "t" ("n");' in plan
    assert "--   view v: " in plan
    assert not (ws.path / "new.db").exists()
    with sqlite3.connect(":memory:") as trial:
        trial.executescript(plan)
    trial.close()
    assert "未迁移" in ws.call("--lang", "zh", "migrate", "a", "new.db", "--plan")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["a", "b", "--table", "tt"], "No table matches 'tt'. Did you mean 't'?"),
        (["a", "b", "--cast", "int"], "is not like"),
        (["a", "b", "--cast", "date=text"], "names no type and no column"),
        (["a", "b", "--cast", "int=text); drop table t; --"], "for a type"),
        (["a", "b", "--sync"], "SQLite has no log"),
        (["a", "b", "--abandon"], "holds no unfinished migration"),
        (["a", "a"], "has rows already"),
        (["a", "mart"], "A migration goes between"),
        (["aa", "b"], "No connection 'aa'"),
    ],
)
def test_mistakes(ws, make, arguments, said):
    source, target = make("sqlite", "a"), make("sqlite", "b")
    source("create table t (n int)", "insert into t values (1)")
    assert said in failure(ws, *arguments)
    assert target.tables() == []


@pytest.mark.parametrize("kind", ["postgres", "mysql", "sqlite"])
def test_empty_tables_of_the_target_keep_their_definitions(ws, make, kind):
    source, target = make("sqlite", "a"), make(kind, "b")
    source("pragma foreign_keys = off", "create table a (id int, b int)", "create table b (id int, a int)")
    source("insert into a values (1, 2)", "insert into b values (2, 3)")
    target("create table a (id int primary key, b int, more int default 7)", "create table log (n int)")
    target("create table b (a int, id int primary key, constraint up foreign key (a) references a (id))")
    body = "insert into log values (1)"
    if kind == "postgres":
        target(f"create function f() returns trigger language plpgsql as 'begin {body}; return null; end'")
    action = {"postgres": "execute function f()", "mysql": body, "sqlite": f"begin {body}; end"}[kind]
    target(f"create trigger noted after insert on a for each row {action}")
    assert "up" in failure(ws, "a", "b", status=1)
    source("update b set a = 1")
    ws.call("migrate", "a", "b")
    assert (target.rows("a"), target.rows("b"), target.rows("log")) == ([(1, 2, 7)], [(1, 2)], [])
    assert target("insert into a (id) values (5)", "select * from log") == [(1,)]
    with pytest.raises((psycopg.IntegrityError, pymysql.IntegrityError, sqlite3.IntegrityError)):
        target("insert into b values (9, 9)")


def test_odbc_gives_what_its_catalog_has(ws, make, server):
    source, target = make("postgres", "a"), make("sqlite", "b")
    source("""
        create table p (id serial primary key, code varchar(5) not null unique default 'x', n smallint, f bytea);
        create table c (p int references p on delete cascade, at timestamp, price numeric(6,2), ok boolean);
        create index by_at on c (at, p);
        create view v as table p;
        insert into p (n, f) values (3, '\\x00ff');
        insert into c values (1, '2026-01-02 03:04:05.6', 1.25, true)""")
    ws.connect("a", "odbc+postgresql:" + odbc_attributes(source, server.port))
    assert left(ws.json("migrate", "a", "b", "--verify")) == [("view", "v")]
    assert (target.rows("p"), target.rows("c")) == (
        [(1, "x", 3, b"\0\xff")],
        [(1, "2026-01-02 03:04:05.600000", 1.25, 1)],
    )
    assert target.indexes("c") == [(False, ["at", "p"])]
    assert target.indexes("p") == [(True, ["code"])]
    assert target("delete from p", "insert into p default values returning id, code") == [(2, "x")]
    assert target.rows("c") == []


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_label_that_mysql_shows_as_a_question_mark(ws, make, kind):
    source, target = make("mysql", "a"), make(kind, "b")
    source("create table t (e enum('😀', 'why?'), b binary(3) default 'a')", "insert into t (e) values ('😀')")
    report = ws.json("migrate", "a", "b")
    assert (report["left_behind"], report["warning_codes"]) == ([], ["migrate.doubted_label"])
    assert target("insert into t (e) values ('why?')", "select * from t") == [("😀", b"a\0\0"), ("why?", b"a\0\0")]


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_large_table_is_copied_in_pieces(ws, make, kind):
    source, target = make(kind, "a"), make("postgres", "b")
    source("create table digits (n int)", "insert into digits values " + ", ".join(f"({n})" for n in range(200)))
    source("create table t (id int primary key, n int, body text)", "create index by_n on t (n)")
    source("insert into t select a.n * 200 + b.n - 7, a.n, repeat('x', 900) from digits a, digits b")
    source("create index by_both on t (n, id)", "analyze t" if kind == "postgres" else "analyze table t")
    ws.call("migrate", "a", "b", "--jobs", "4")
    sql = "select count(*), sum(id), sum(length(body)) from t"
    assert (target(sql), len(target.indexes("t"))) == (source(sql), 3)
