"""Databases as sources and targets, in every write mode and with many tables, beside their own clients."""

import shlex
from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import count, islice

from common import Job, duckdb, piped, write_flow
from stand import Stand

from slow_link import slow_link
from wide_jobs.clients import NAMES, Client, Mysql, Postgres, Sqlite
from wide_jobs.shapes import (
    MOST_RATIO,
    MOST_STREAMING_MEGABYTES,
    ORDERS,
    RESULTS,
    Maker,
    digest_of,
    remove_results,
    told_csv,
    typed,
)

type Kind = Callable[[Stand, str], Client]

FILE, CHANGES = "data/orders.csv", "data/changes.csv"
TABLE = "type: table, connection: source, table: orders"
KEY = ", primary key (id)"
DOCUMENTS = """create table documents as
    select id, jsonb_build_object('name', name, 'note', note, 'price', price) as body,
    array[name, status] as words, array[quantity, customer_id] as numbers from orders"""
SMALL_TABLE_ROWS = 2000
ROUND_TRIP_SECONDS = 0.005


def job(
    source: str,
    output: str,
    tool: str,
    baseline: list[str],
    reset: Callable[[], object],
    checksum: Callable[[], str],
    most_ratio: float = MOST_RATIO,
) -> Job:
    write_flow("job", f"\n  rows: {{{source}}}\n  out: {{{output}, input: rows}}")
    return Job("", "job", tool, baseline, reset, checksum, most_ratio, MOST_STREAMING_MEGABYTES)


def write(settings: str = "", table: str = "orders") -> str:
    return f"type: write, connection: target, table: '{table}'{settings}"


def filled(kind: Kind, stand: Stand, name: str, more: str = KEY) -> Client:
    client = kind(stand, name)
    client.run(client.create("orders", more), client.load("orders", FILE))
    client.settle()
    return client


def resetting(target: Client, *statements: str) -> Callable[[], None]:
    def reset() -> None:
        target.clear()
        if statements:
            target.run(*statements)
        target.settle()

    return reset


def from_csv(kind: Kind, most_ratio: float = MOST_RATIO) -> Maker:
    def make(stand: Stand) -> Job:
        target = kind(stand, "target")
        baseline, reset = target.command(target.load("orders", FILE)), resetting(target, target.create("orders"))
        checksum = partial(target.checksum, ["orders"])
        return job(f"type: file, path: {FILE}", write(), target.tool, baseline, reset, checksum, most_ratio)

    return make


def replacing(kind: Kind, existing: str) -> Maker:
    """The table has the file of changes before."""

    def make(stand: Stand) -> Job:
        target = kind(stand, "target")
        empty = "truncate orders" if kind is Postgres else "delete from orders"
        first = [empty] if existing == "truncate" else ["drop table orders", target.create("orders")]
        load = target.load("orders", FILE, ", freeze") if isinstance(target, Postgres) else target.load("orders", FILE)
        reset = resetting(target, target.create("orders"), target.load("orders", CHANGES))
        baseline, checksum = target.command("begin", *first, load, "commit"), partial(target.checksum, ["orders"])
        output = write(f", existing: {existing}")
        return job(f"type: file, path: {FILE}", output, target.tool, baseline, reset, checksum)

    return make


def changing(kind: Kind, mode: str) -> Maker:
    """The table has all orders, and gets the file of changes. Between runs, the rows of the changes are put back."""

    def make(stand: Stand) -> Job:
        target = filled(kind, stand, "target")
        stage = [target.create("changes", kind="temporary table"), target.load("changes", CHANGES)]
        new = "values({})" if kind is Mysql else "excluded.{}"
        assignments = ", ".join(f"{name} = {new.format(name)}" for name in islice(ORDERS, 1, None))
        conflict = "on duplicate key update" if kind is Mysql else "on conflict (id) do update set"
        period = "day >= '2023-01-01' and day < '2023-02-01'"
        if mode == "upsert":
            file, settings, touched = CHANGES, "keys: [id]", "id % 100 = 0"
            steps = [*stage, f"insert into orders select * from changes where true {conflict} {assignments}"]
        else:
            file, touched = "month.csv", period
            settings = "window: {column: day, level: month, from: 2023-01-01, to: 2023-01-31}"
            rows = f"select * replace ('changed' as status) from {told_csv('orders.csv')} where {period}"
            duckdb(f"set timezone = 'UTC'; copy ({rows}) to '{file}'")
            steps = [f"delete from orders where {period}", target.load("orders", file)]
        target.run(f"create table original as select * from orders where {touched}")

        def reset() -> None:
            target.run(f"delete from orders where {touched}", "insert into orders select * from original")
            target.settle()

        baseline, checksum = target.command("begin", *steps, "commit"), partial(target.checksum, ["orders"])
        return job(
            f"type: file, path: {file}", write(f", mode: {mode}, {settings}"), target.tool, baseline, reset, checksum
        )

    return make


def history(kind: Kind) -> Maker:
    def make(stand: Stand) -> Job:
        target = filled(kind, stand, "target")
        moment = "datetime(6)" if kind is Mysql else "timestamptz"
        times = f", valid_from {moment} not null, valid_to {moment}, primary key (id, valid_from)"
        start = "2020-01-01 00:00:00" + "+00:00" * (kind is not Mysql)
        first = f"insert into versions select *, '{start}', null from orders"
        target.run(
            target.create("versions", times),
            first,
            f"create view open_versions as select {NAMES} from versions where valid_to is null",
        )

        def reset() -> None:
            target.run(
                f"delete from versions where valid_from > '{start}'",
                "update versions set valid_to = null where valid_to is not null",
            )
            target.settle()

        now = "'2030-01-01 00:00:00'"
        differs = "versions.id = c.id and valid_to is null and versions.status <> c.status"
        close = (
            f"update changes c straight_join versions set valid_to = {now} where {differs}"
            if kind is Mysql
            else f"update versions set valid_to = {now} from changes c where {differs}"
        )
        unmatched = "not exists (select 1 from versions v where v.id = c.id and v.valid_to is null)"
        baseline = target.command(
            "begin",
            target.create("changes", kind="temporary table"),
            target.load("changes", CHANGES),
            "analyze changes" if kind is not Mysql else "do 0",
            close,
            f"insert into versions select *, {now}, null from changes c where {unmatched}",
            "commit",
        )
        output = write(", mode: history, keys: [id], track: [status]", "versions")
        checksum = partial(target.checksum, ["open_versions"])
        return job(f"type: file, path: {CHANGES}", output, target.tool, baseline, reset, checksum)

    return make


def to_csv(kind: Kind, *statements: str, most_ratio: float = MOST_RATIO) -> Maker:
    """The statements write result.csv. A double may lose its last digits there."""

    def make(stand: Stand) -> Job:
        source = filled(kind, stand, "source")
        checksum = partial(digest_of, RESULTS["csv"](), typed(ORDERS | {"weight": "decimal(12,4)"}))
        output, baseline = "type: export, path: result.csv", source.command(*statements)
        return job(TABLE, output, source.tool, baseline, remove_results, checksum, most_ratio)

    return make


def postgres_to_mart(stand: Stand) -> Job:
    source = filled(Postgres, stand, "source")
    rows = told_csv("orders.csv").replace("data/orders.csv", "/dev/stdin")
    baseline = piped(
        source.command("copy orders to stdout csv header"), ["duckdb", "-c", f"COPY (FROM {rows}) TO 'result.parquet'"]
    )

    def checksum() -> str:
        return digest_of(RESULTS["mart"](), typed(ORDERS))

    return job(TABLE, "type: write, table: orders", "psql CSV to DuckDB", baseline, remove_results, checksum, 0.35)


def between_postgres(table: str, *statements: str, has_key: bool = False) -> Maker:
    """The statements make `table` from the source's orders. Both sides create the target, and give it its key last."""

    def make(stand: Stand) -> Job:
        source, target = filled(Postgres, stand, "source"), Postgres(stand, "target")
        source.run(*statements, "vacuum analyze")
        columns = source.run(
            "select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)"
            f" from pg_attribute where attrelid = '{table}'::regclass and attnum > 0"
        )
        steps = [f"create table result ({columns})", "copy result from stdin (format binary, freeze)"]
        steps += ["alter table result add primary key (id)"] * has_key
        rows = f"(table {table})" if table.endswith("view") else table
        baseline = piped(source.command(f"copy {rows} to stdout binary"), target.command("begin", *steps, "commit"))
        output, checksum = (
            write(", keys: [id]" if has_key else ", keys: []", "result"),
            partial(target.checksum, ["result"], "t"),
        )
        rows = f"type: table, connection: source, table: {table}"
        return job(rows, output, "binary psql to psql", baseline, resetting(target), checksum)

    return make


def mysql_to_postgres(stand: Stand) -> Job:
    source, target = filled(Mysql, stand, "source"), Postgres(stand, "target")
    load = target.command("set timezone = 'UTC'", "copy orders from stdin null 'NULL'")
    create = target.create("orders").replace("boolean", "smallint").replace("uuid", "text")
    baseline, checksum = piped(source.command("select * from orders"), load), partial(target.checksum, ["orders"])
    return job(TABLE, write(), "mysql to psql", baseline, resetting(target, create), checksum, 0.65)


def many_tables(kind: Kind, *, is_distant: bool = False, existing: str = "keep") -> Maker:
    """Copies 300 tables of 2,000 rows at the usual size. With `is_distant`, each round trip takes 5 ms."""

    def make(stand: Stand) -> Job:
        source, target = filled(kind, stand, "source"), kind(stand, "target")
        tables = [f"t{i}" for i in range(max(stand.row_count * 300 // 1_000_000, 2))]
        creates = [source.create(table, KEY) for table in tables]
        fills = [
            f"insert into {table} select * from orders where id between {first} and {first + SMALL_TABLE_ROWS - 1}"
            for first, table in zip(count(1, SMALL_TABLE_ROWS), tables)
        ]
        source.run("begin", *creates, *fills, "drop table orders", "commit")
        source.settle()
        near, far = copy(source), copy(target)
        for client in (near, far) if is_distant else ():
            link = stand.stack.enter_context(slow_link(client.url, ROUND_TRIP_SECONDS))
            client.url = stand.enter(client.name, link.url)
        is_new = existing == "keep"
        baseline = near.dump_into(far) if is_new else near.dump_into(far, "--data-only")
        if not is_new:
            baseline = [
                "bash",
                "-c",
                " && ".join(map(shlex.join, [far.command(f"truncate {', '.join(tables)}"), baseline])),
            ]
        reset = resetting(target) if is_new else resetting(target, *creates)
        rows, output = "type: table, connection: source, tables: ['*']", write(f", existing: {existing}", "${table}")
        return job(rows, output, source.dump_tool, baseline, reset, partial(target.checksum, tables), 0.9)

    return make


KINDS: dict[str, Kind] = {"pg": Postgres, "mysql": Mysql, "sqlite": Sqlite}
JOBS: dict[str, Maker] = {
    "pg-from-csv": from_csv(Postgres, 0.55),
    "mysql-from-csv": from_csv(Mysql),
    "sqlite-from-csv": from_csv(Sqlite),
    "pg-to-csv": to_csv(Postgres, "\\copy orders to 'result.csv' csv header"),
    "sqlite-to-csv": to_csv(Sqlite, ".mode csv", ".headers on", ".output result.csv", "select * from orders"),
    "pg-to-mart": postgres_to_mart,
    "pg-to-pg": between_postgres("orders"),
    "pg-to-pg-key": between_postgres("orders", has_key=True),
    "pg-to-pg-view": between_postgres("a_view", "create view a_view as table orders"),
    "pg-to-pg-jsonb": between_postgres("documents", DOCUMENTS),
    "mysql-to-pg": mysql_to_postgres,
    "pg-many-distant": many_tables(Postgres, is_distant=True),
    "pg-many-truncate": many_tables(Postgres, existing="truncate"),
    "mysql-many-distant": many_tables(Mysql, is_distant=True),
}
for prefix, each in KINDS.items():
    JOBS |= {f"{prefix}-{existing}": replacing(each, existing) for existing in ("truncate", "rebuild")}
    JOBS |= {f"{prefix}-{mode}": changing(each, mode) for mode in ("upsert", "window")}
    JOBS |= {f"{prefix}-history": history(each), f"{prefix}-many": many_tables(each)}
