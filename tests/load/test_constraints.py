"""Loads into tables that have foreign keys, unique keys, checks, generated columns and sequences of their own."""

import json
import os
import random

import pytest

from following import changes
from harness import load, loaded, node, table_of, unordered, warnings


@pytest.fixture
def plain(ws, db):
    """The database, which Millrace reaches as a user who owns nothing and sees nothing of the server."""
    if db.name == "postgres":
        user = db.connection.info.dbname
        db(f"create user {user} password 'p'", f"grant create on schema public to {user}")
        db(f"alter default privileges grant select, insert, update, delete on tables to {user}")
        ws.connect(db.name, db.url.replace("postgres@", f"{user}:p@").replace("disable", "require"))
    elif db.name == "mysql":
        db(f"create user {db.database}", f"grant all on {db.database}.* to {db.database}")
        ws.connect(db.name, db.url.replace("root@", f"{db.database}@"))
    return db


def load_all(ws, db, tables, **settings):
    nodes = {}
    for name, rows in tables.items():
        nodes[f"{name}_rows"] = rows
        nodes[name] = node("write", input=f"{name}_rows", connection=db.name, table=name, **settings)
    ws.flow(**nodes)


def family(db, action=""):
    db(
        "create table zone (id int primary key, code varchar(9) not null unique)",
        f"create table bay (id int primary key, zone int not null, foreign key (zone) references zone (id) {action})",
    )


def cycle(db):
    """Each shop has a boss, who works in a shop."""
    boss = "foreign key (boss) references staff (id)"
    db(f"create table shop (id int primary key, boss int not null {', ' + boss if db.name == 'sqlite' else ''})")
    db("create table staff (id int primary key, shop int not null, foreign key (shop) references shop (id))")
    if db.name != "sqlite":
        db(f"alter table shop add {boss}")
    db("create table pay (staff int, foreign key (staff) references staff (id))")


def rejected(ws, report):
    return [json.dumps(record, default=str) for record in ws.records("rejects", report["run"])]


@pytest.mark.parametrize("action", ["", "on delete cascade"])
def test_parents_are_written_first_and_reloaded_with_their_children(ws, db, action):
    family(db, action)
    for n in 1, 2:
        tables = {"bay": table_of("id zone", (5, n)), "zone": table_of("id code", (n, "a"))}
        load_all(ws, db, tables, existing="truncate")
        assert ws.run("f", "--dry-run")["status"] == ws.run()["status"] == "success"
        assert (db.rows("zone"), db.rows("bay")) == ([(n, "a")], [(5, n)])


def test_a_parent_is_reloaded_under_children_that_stay(ws, db):
    family(db)
    db("insert into zone values (1, 'a')", "insert into bay values (5, 1)")
    load(ws, db, table_of("id code", (2, "a")), table="zone", existing="truncate")
    assert "'bay'" in ws.failure("f", "--dry-run")
    assert "bay" in ws.failure()
    loaded(ws, db, table_of("id code", (2, "a"), (1, "b")), table="zone", existing="truncate")
    assert (unordered(db.rows("zone")), db.rows("bay")) == ([(1, "b"), (2, "a")], [(5, 1)])


@pytest.mark.parametrize("settings", [{"existing": "truncate"}, {"mode": "upsert", "keys": ["id"]}])
def test_a_cycle(ws, plain, settings):
    cycle(plain)
    for n, boss in (1, 11), (2, 12), (3, 99):
        tables = {"shop": table_of("id boss", (n, boss)), "staff": table_of("id shop", (10 + n, n))}
        load_all(
            ws, plain, tables | ({"pay": table_of("staff", (10 + n,))} if "existing" in settings else {}), **settings
        )
        if boss == 99:
            assert "99" in ws.failure()
        else:
            ws.run()
    assert max(plain.rows("shop")) == (2, 12)


def test_rows_come_before_those_of_their_table_that_they_refer_to(ws, plain):
    plain("create table t (id int primary key, up int, foreign key (up) references t (id))")
    for rows in [(1, 2), (2, 3), (3, None)], [(4, 5), (5, 4)], [(7, 6), (6, None)]:
        loaded(ws, plain, table_of("id up", *rows), existing="truncate")
        assert unordered(plain.rows("t")) == unordered(rows)
    load(ws, plain, table_of("id up", (8, 9)))
    assert "9" in ws.failure()
    assert len(plain.rows("t")) == 2


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("int not null check (v > 0)", [1, 2, 3]),
        ("int not null check (v between 1 and 3)", [1, 2, 3]),
        ("varchar(3) not null", ["abc", "def", "ghi"]),
        ("varchar(30) not null check (v like '%@%')", ["a@x", "b@x", "c@x"]),
        ("date not null", ["2026-01-01", "2026-01-02", "2026-01-03"]),
    ],
)
def test_rows_trade_unique_values(ws, plain, column, values):
    plain(f"create table t (id int primary key, v {column}, note int, unique (v))")
    plain("create table child (id int, foreign key (id) references t (id))")
    plain(
        *(f"insert into t values ({i}, '{value}', {i})" for i, value in enumerate(values)),
        "insert into child values (1)",
    )
    traded = list(enumerate(values[1:] + values[:1]))
    loaded(ws, plain, table_of("id v", *traded), mode="upsert", keys=["id"])
    assert unordered((i, str(v), note) for i, v, note in plain.rows("t")) == [(i, str(v), i) for i, v in traded]
    load(ws, plain, table_of("id v", (0, values[0])), mode="upsert", keys=["id"])
    ws.failure()


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "keys": ["id"]}])
def test_the_table_computes_its_generated_columns(ws, db, settings):
    db("create table t (id int primary key, side int, third decimal(9, 1) generated always as (side / 2.0) stored)")
    load(ws, db, table_of("id side third", (1, 3, 1.5), (2, 4, 7)), **settings)
    assert "Column 'third' is generated" in ws.failure()
    assert "1 row would not" in ws.failure("f", "--dry-run")
    rows = table_of("id side third", (1, 3, 1.5), (2, 4, 7), (3, None, None))
    report = loaded(ws, db, rows, on_error="reject", **settings)
    assert (unordered(db.rows("t")), len(rejected(ws, report))) == ([(1, 3, 1.5), (3, None, None)], 1)


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "keys": ["id"]}, {"existing": "rebuild"}])
@pytest.mark.parametrize("column", ["serial", "int generated always as identity", "int default nextval('own')"])
def test_a_sequence_is_past_the_loaded_ids(ws, postgres, column, settings):
    postgres("create sequence own", f"create table t (id {column} primary key, v int)")
    loaded(ws, postgres, table_of("id v", (1, 1)), **settings)
    assert postgres("insert into t (v) values (0) returning id") == [(2,)]
    loaded(ws, postgres, table_of("id v", (40, 1)), **settings)
    assert postgres("insert into t (v) values (0) returning id") == [(41,)]
    loaded(ws, postgres, table_of("id v", (7, 1)), **settings)
    assert postgres("insert into t (v) values (0) returning id") == [(42,)]


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_a_sequence_that_the_user_may_not_set(ws, plain):
    plain("create table t (id serial)")
    assert "t_id_seq" in warnings(loaded(ws, plain, table_of("id", (5,))))
    plain("grant usage on t_id_seq to public")
    assert warnings(loaded(ws, plain, table_of("id", (9,)))) == ""
    assert plain("select nextval('t_id_seq')") == [(10,)]


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "keys": ["id"]}])
def test_rows_that_constraints_refuse_are_rejected(ws, plain, settings):
    plain(
        "create table kind (id int primary key)",
        "create table t (id int primary key, a int unique, b int unique, n int check (n > 0), kind int, up int,"
        " foreign key (kind) references kind (id), foreign key (up) references t (id))",
        "insert into kind values (1)",
        "insert into t values (0, 0, 0, 1, null, null)",
    )
    good = [(1, 1, 1, 1, 1, 9), (4, 2, 2, 1, None, None), (6, 6, None, None, None, 0), (9, None, None, 1, 1, None)]
    bad = [
        (2, 0, 7, 1, 1, None),
        (3, 1, 2, 1, 1, None),
        (5, 6, 6, -1, 1, None),
        (7, 8, 8, 1, 2, None),
        (8, 9, 9, 1, 1, 7),
    ]
    rows = table_of("id a b n kind up", *sorted(good + bad))
    load(ws, plain, rows, **settings)
    assert "5 rows would not" in ws.failure("f", "--dry-run")
    load(ws, plain, rows, on_error="reject", max_rejects=4, **settings)
    assert "max_rejects" in ws.failure()
    load(ws, plain, rows, on_error="reject", **settings)
    tried = ws.run("f", "--dry-run")["nodes"]["out"]
    assert (tried["rows"], tried["rejected"], len(plain.rows("t"))) == (4, 5, 1)
    report = ws.run()
    assert (report["nodes"]["out"]["rows"], sorted(plain.rows("t"))[1:]) == (4, good)
    for reason, line in zip(
        ["same a", "same a", "check", "table 'kind'", "table 't'"], rejected(ws, report), strict=True
    ):
        assert reason in line.replace("same 'a'", "same a")


def test_the_row_that_has_a_unique_value_keeps_it(ws, db):
    db(
        "create table t (id int primary key, v int unique, n int)",
        "insert into t values (1, 1, 0), (2, 2, 0), (3, 3, 0)",
    )
    rows = table_of("id v n", (9, 1, 1), (1, 1, 1), (2, 3, 1), (3, 2, 1))
    report = loaded(ws, db, rows, mode="upsert", keys=["id"], on_error="reject")
    assert (unordered(db.rows("t")), len(rejected(ws, report))) == ([(1, 1, 1), (2, 3, 1), (3, 2, 1)], 1)


def test_the_children_of_a_rejected_row_are_rejected(ws, db):
    family(db)
    tables = {"bay": table_of("id zone", (5, 1), (6, 2)), "zone": table_of("id code", (1, "a"), (2, "a"))}
    load_all(ws, db, tables, on_error="reject")
    assert len(rejected(ws, ws.run())) == 2
    assert (db.rows("zone"), db.rows("bay")) == ([(1, "a")], [(5, 1)])


def test_a_check_that_uses_a_default_rejects_rows_too(ws, db):
    db("create table t (n int, most int default 50, check (n % most > 0))")
    report = loaded(ws, db, table_of("n", *((n,) for n in range(120))), on_error="reject")
    assert (len(db.rows("t")), len(rejected(ws, report))) == (117, 3)


def test_postgres_rejects_by_expressions_conditions_and_exclusions(ws, postgres):
    postgres(
        "create table t (mail text, live bool, span int4range, exclude using gist (span with &&))",
        "create unique index on t (lower(mail)) where live",
    )
    rows = [("a", True, "[1,5)"), ("A", True, None), ("A", False, None), ("b", True, "[4,6)"), ("b", False, "[5,6)")]
    report = loaded(ws, postgres, table_of("mail live span", *rows), on_error="reject")
    assert (postgres("select mail, live from t"), len(rejected(ws, report))) == (
        [("a", True), ("A", False), ("b", False)],
        2,
    )


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "keys": ["id"]}])
def test_postgres_rejects_what_a_domain_refuses(ws, postgres, settings):
    postgres(
        "create domain positive as numeric(4, 1) check (value > 0)",
        "create domain small as positive not null constraint few check (value < 9)",
        """create domain word as text check (value <> 'VALUE')""",
        'create table t (id int primary key, n small, "VALUE" word)',
    )
    rows = table_of(
        "id n VALUE", (1, 1.5, "a"), (2, -1, "a"), (3, 10, "a"), (4, None, "a"), (5, 1, "VALUE"), (6, 2, None)
    )
    load(ws, postgres, rows, **settings)
    assert "4 rows would not" in ws.failure("f", "--dry-run")
    report = loaded(ws, postgres, rows, on_error="reject", **settings)
    assert sorted(postgres.rows("t")) == [(1, 1.5, "a"), (6, 2, None)]
    for name, line in zip(["positive_check", "few", "small_not_null", "word_check"], rejected(ws, report), strict=True):
        assert name in line


@pytest.mark.parametrize("settings", [{}, {"mode": "upsert", "keys": ["id"]}])
def test_repeated_values_among_many_rows_go_by_the_tables_collation(ws, db, settings):
    collation = {"mysql": "collate utf8mb4_general_ci", "sqlite": "collate nocase"}.get(db.name, "")
    db(f"create table t (id int primary key, code varchar(9) {collation} unique)")
    codes = [f"e{n}" for n in range(6000)] + ["e1", "e1", "E2", "é3", "", ""]
    (ws.path / "rows.csv").write_text("id,code\n" + "".join(f"{n},{code}\n" for n, code in enumerate(codes)))
    report = loaded(ws, db, node("file", path="rows.csv"), on_error="reject", **settings)
    kept = {"mysql": [], "sqlite": [6003], "postgres": [6002, 6003]}[db.name] + [6004, 6005]
    assert [n for (n,) in db("select id from t order by id")] == [*range(6000), *kept]
    assert len(rejected(ws, report)) == 6 - len(kept)


def test_a_new_table_rejects_repeated_keys(ws, db):
    report = loaded(ws, db, table_of("id n", (1, 1), (1, 2)), keys=["id"], on_error="reject")
    assert (db.rows("t"), len(rejected(ws, report))) == ([(1, 1)], 1)


def capture(ws, db, *tables):
    write = node("write", input="src", connection=db.name, table="${table}", mode="upsert")
    ws.flow(src=node("table", connection="source", tables=list(tables), changes=True), out=write)
    return ws.run()


SHOP = [
    "create table zone (id int primary key, code varchar(9) not null unique, up int,"
    " foreign key (up) references zone (id))",
    "create table bay (id int primary key, zone int not null, place int not null, unique (zone, place),"
    " foreign key (zone) references zone (id) on update cascade on delete cascade)",
    "create table art (id int primary key, bay int, code varchar(9), foreign key (bay) references bay (id),"
    " foreign key (code) references zone (code) on update cascade on delete set null)",
]


def random_statement(rng):
    a, b, c = (rng.randrange(6) for _ in range(3))
    return rng.choice(
        [
            f"insert into zone values ({a}, 'c{b}', null)",
            f"insert into bay values ({a}, {b}, {c % 3})",
            f"insert into art values ({a}, {b}, 'c{c}')",
            f"update zone set code = 'c{b}' where id = {a}",
            f"update zone set id = {b} where id = {a}",
            f"update zone set up = {rng.choice([b, 'null'])} where id = {a}",
            f"update bay set zone = {b}, place = {c % 3} where id = {a}",
            f"update art set bay = {rng.choice([b, 'null'])}, code = 'c{c}' where id = {a}",
            f"delete from {rng.choice(['zone', 'bay', 'art'])} where id = {a}",
        ]
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("CONSTRAINT_SEEDS", "2"))))
def test_what_was_legal_in_the_source_is_legal_in_the_target(ws, new_database, plain, seed):
    source, rng = new_database("source"), random.Random(seed)
    source(*SHOP), plain(*SHOP)
    capture(ws, plain, "art", "bay", "zone")
    for _ in range(8):
        for _ in range(80):
            source(f"do $$ begin {random_statement(rng)}; exception when integrity_constraint_violation then end $$")
        assert warnings(ws.run()) == ""
        for table in "zone", "bay", "art":
            assert unordered(plain.rows(table)) == unordered(source.rows(table))


def test_a_cascading_key_change_from_mysql(ws, new_mysql, db):
    source = new_mysql("source")
    for each in source, db:
        family(each, "on update cascade on delete cascade")
    source("insert into zone values (1, 'a')", "insert into bay values (5, 1)")
    capture(ws, db, "bay", "zone")
    source("update zone set id = 9")
    ws.run()
    assert (db.rows("zone"), db.rows("bay")) == ([(9, "a")], [(5, 9)])


def test_a_captured_delete_cascades_to_a_table_that_is_not_captured(ws, new_database, db):
    source = new_database("source")
    for each in source, db:
        family(each, "on delete cascade")
    source("insert into zone values (1, 'a'), (2, 'b')")
    ws.flow(src=changes("zone"), out=node("write", input="src", connection=db.name, table="zone", mode="upsert"))
    ws.run()
    db("insert into bay values (5, 1), (6, 2)")
    source("delete from zone where id = 1")
    ws.run()
    assert db.rows("bay") == [(6, 2)]


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
@pytest.mark.parametrize("on_delete", ["cascade", "restrict"])
def test_rows_that_only_the_target_has_follow_a_new_key(ws, new_database, new_mysql, db, kind, on_delete):
    source = (new_database if kind == "postgres" else new_mysql)("source")
    source("create table zone (id int primary key, code varchar(9) not null unique)")
    source("insert into zone values (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd')")
    family(db, f"on update cascade on delete {on_delete}")
    db(
        "create table tag (id int primary key, code varchar(9), a int, b int,"
        f" foreign key (code) references zone (code) on update cascade on delete {on_delete},"
        " foreign key (a) references zone (id) on update set null on delete cascade,"
        " foreign key (b) references zone (id) on update cascade on delete cascade)"
    )
    capture(ws, db, "zone")
    db(
        "insert into bay values (11, 1), (12, 2), (13, 3), (14, 4)",
        "insert into tag values (1, 'a', 1, 1), (4, 'd', 4, 4)",
    )
    source("update zone set id = 7 where id = 1", "update zone set id = 8 where id = 7")
    source(*(f"update zone set id = {new} where id = {old}" for old, new in [(2, 9), (3, 2), (9, 3)]))
    source("update zone set id = 5, code = 'e' where id = 4")
    assert warnings(ws.run()) == ""
    assert unordered(db.rows("zone")) == unordered(source.rows("zone"))
    assert sorted(db.rows("bay")) == [(11, 8), (12, 3), (13, 2), (14, 5)]
    assert sorted(db.rows("tag")) == [(1, "a", None, 8), (4, "e", None, 5)]


def test_the_targets_own_rows_in_a_captured_table_follow_a_new_key(ws, new_database, db):
    source = new_database("source")
    for each in source, db:
        family(each, "on update cascade on delete cascade")
    source("insert into zone values (1, 'a')", "insert into bay values (5, 1), (6, 1)")
    capture(ws, db, "bay", "zone")
    db("insert into bay values (7, 1)")
    source("delete from bay where id = 6", "update zone set id = 9")
    ws.run()
    assert sorted(db.rows("bay")) == [(5, 9), (7, 9)]


def test_a_row_that_is_rejected_under_its_new_key_keeps_the_rows_that_refer_to_it(ws, new_database, db):
    source = new_database("source")
    source("create table zone (id int primary key, code varchar(9) not null)", "insert into zone values (1, 'a')")
    family(db, "on update cascade on delete cascade")
    out = node("write", input="src", connection=db.name, table="zone", mode="upsert", on_error="reject")
    ws.flow(src=changes("zone"), out=out)
    ws.run()
    db("insert into zone values (5, 'b')", "insert into bay values (7, 1)")
    source("update zone set id = 2, code = 'b'")
    assert "has a new key and cannot be loaded" in ws.failure()
    assert db.rows("bay") == [(7, 1)]
    source("update zone set code = 'c'")
    ws.run()
    assert db.rows("bay") == [(7, 2)]


def test_a_new_key_never_deletes_the_rows_that_refer_to_it(ws, new_database, db):
    source = new_database("source")
    for each in source, db:
        family(each, "on delete cascade")
    source("insert into zone values (1, 'a')", "insert into bay values (5, 1)")
    capture(ws, db, "bay", "zone")
    db("insert into bay values (7, 1)")
    source("delete from bay", "update zone set id = 9", "insert into bay values (5, 9)")
    assert "1 row of table 'bay' refers to them" in ws.failure()
    assert sorted(db.rows("bay")) == [(5, 1), (7, 1)]
    db("delete from bay where id = 7")
    ws.run()
    assert (db.rows("zone"), db.rows("bay")) == ([(9, "a")], [(5, 9)])


def test_a_new_child_takes_its_snapshot_with_its_parent(ws, new_database, db):
    source = new_database("source")
    family(source), family(db)
    capture(ws, db, "zone")
    source("insert into zone values (1, 'a')", "insert into bay values (5, 1)")
    capture(ws, db, "bay", "zone")
    assert db.rows("bay") == [(5, 1)]


def test_an_undo_takes_the_children_back_first(ws, db):
    family(db)
    load_all(ws, db, {"zone": table_of("id code", (1, "a")), "bay": table_of("id zone", (5, 1))}, undo=True)
    ws.call("undo", ws.run()["run"])
    assert db.rows("zone") == db.rows("bay") == []


def test_mysql_keeps_an_id_of_zero_beside_bits(ws, mysql):
    mysql("create table t (id int auto_increment primary key, flags bit(8))")
    loaded(ws, mysql, table_of("id flags", (0, 1), (5, 2)))
    assert mysql("select id from t order by id") == [(0,), (5,)]


def test_a_copy_says_what_it_leaves_behind(ws, new_database, db):
    source = new_database("source")
    family(source)
    source("alter table bay add n serial", "create view v as select 1")
    said = warnings(ws.json("copy", "source", db.name))
    for words in "1 foreign key", "1 index or unique key", "1 auto-increment", "1 view", "'millrace migrate'":
        assert words in said
    assert warnings(ws.json("copy", "source", db.name, "--existing", "truncate")) == ""
