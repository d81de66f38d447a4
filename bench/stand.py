"""A workspace with the rows of data.sql in files and in databases, which are started and filled when first needed."""

import argparse
import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from common import Job, compare, duckdb, make_data, output_of, print_heading, psql, workspace

import servers

TYPES = {
    "lo_id": "bigint",
    "lo_orderkey": "bigint",
    "lo_linenumber": "integer",
    "lo_custkey": "integer",
    "lo_partkey": "integer",
    "lo_orderdate": "date",
    "lo_priority": "text",
    "lo_quantity": "integer",
    "lo_price": "decimal(12,2)",
    "lo_discount": "integer",
    "lo_revenue": "decimal(12,2)",
    "lo_shipmode": "text",
    "lo_comment": "text",
    "lo_updated": "timestamp",
}
COLUMNS = ", ".join(f"{name} {kind}" for name, kind in TYPES.items())
MYSQL_COLUMNS = COLUMNS.replace("timestamp", "datetime(6)").replace("text", "varchar(64)")

COPY_CSV = "\\copy lineorder from 'data/lineorder.csv' csv header"
LOAD_DATA = f"""load data local infile 'data/lineorder.csv' into table lineorder
    fields terminated by ',' optionally enclosed by '"' ignore 1 lines
    ({", ".join(TYPES).replace("lo_comment", "@comment")}) set lo_comment = nullif(@comment, '')"""

# Room for a bulk load, as the servers' manuals advise.
POSTGRES_SETTINGS = ["max_wal_size=8GB", "shared_buffers=1GB"]
MYSQL_SETTINGS = ["innodb-buffer-pool-size=2G", "innodb-redo-log-capacity=2G"]


def mysql(url: str, sql: str, *options: str) -> list[str]:
    parts = urlsplit(url)
    address = [f"--host={parts.hostname}", f"--port={parts.port or 3306}", f"--user={parts.username}"]
    fixed = ["--no-defaults", "--batch", "--skip-column-names", "--ssl-mode=disabled", "--local-infile"]
    return ["mysql", *fixed, *options, *address, f"--execute={sql}", parts.path[1:]]


def read_csv(path: str) -> str:
    """For DuckDB, which is told the types."""
    return f"read_csv('{path}', header = true, auto_detect = false, columns = {TYPES})"


def parquet_files() -> str:
    return str([str(path) for path in Path().rglob("*.parquet") if "_delta_log" not in path.parts])


def remove_parquet() -> None:
    shutil.rmtree("mart", ignore_errors=True)
    Path("result.parquet").unlink(missing_ok=True)


def duckdb_checksum(rows: str) -> str:
    values = ", ".join(f"{name}::{kind}" for name, kind in TYPES.items())
    return duckdb(f"select count(*), sum(hash({values})) from {rows}")


def parquet_checksum() -> str:
    return duckdb_checksum(f"read_parquet({parquet_files()})")


def postgres_checksum(url: str, table: str = "lineorder") -> str:
    return output_of(*psql(url, f"select count(*), sum(hash_record_extended(t, 0)) from {table} t"))


@contextlib.contextmanager
def mysql_session() -> Iterator[tuple[str, Callable[[str], Any]]]:
    """Gives the URL of an empty database on a throwaway server, and a function that runs a statement in it."""
    with servers.mysql() as server, server.connect() as connection, connection.cursor() as cursor:

        def execute(sql: str) -> Any:
            cursor.execute(sql)
            return cursor

        execute("create database bench")
        execute("use bench")
        yield server.url("bench"), execute


def mysql_checksum(url: str) -> str:
    return output_of(*mysql(url, "select count(*) from lineorder; checksum table lineorder"))


class Stand:
    """Each database has the table `lineorder`. On a server of the user's, a source is kept for the next run."""

    def __init__(self, options: argparse.Namespace, stack: contextlib.ExitStack, recipe: str = "data.sql") -> None:
        self.options, self.stack, self.recipe = options, stack, recipe
        self.urls: dict[str, str] = {}
        self.use(options.rows)

    def use(self, row_count: int) -> None:
        """Makes `data` the files of that size."""
        self.row_count = row_count
        Path("data").unlink(missing_ok=True)
        Path("data").symlink_to(make_data(self.options.data, row_count, self.recipe))

    @cached_property
    def postgres(self) -> str:
        return self.options.postgres or self.stack.enter_context(servers.postgres(POSTGRES_SETTINGS)).url()

    @cached_property
    def mysql(self) -> str:
        return self.options.mysql or self.stack.enter_context(servers.mysql(MYSQL_SETTINGS)).url()

    def connect(self, name: str, server: str, database: str) -> str:
        """Enters a connection in millrace.yaml, and returns its URL."""
        self.urls[name] = urlsplit(server)._replace(path=f"/{database}").geturl()
        entries = "".join(f"  {each}: {{url: '{url}', output: true}}\n" for each, url in self.urls.items())
        Path("millrace.yaml").write_text(f"connections:\n{entries}")
        return self.urls[name]

    def postgres_database(self, name: str, database: str, *statements: str) -> str:
        """The statements run unless it has the table."""
        url = self.connect(name, self.postgres, database)
        if not output_of(*psql(self.postgres, f"select 1 from pg_database where datname = '{database}'")):
            output_of(*psql(self.postgres, f"create database {database}"))
        if not output_of(*psql(url, "select to_regclass('lineorder')")).strip():
            output_of(*psql(url, "begin", f"create table lineorder ({COLUMNS})", *statements, "commit"))
            output_of(*psql(url, "vacuum analyze lineorder", "checkpoint"))
        return url

    def postgres_source(self) -> str:
        return self.postgres_database("source", f"millrace_source_{self.row_count}", COPY_CSV)

    def postgres_target(self) -> str:
        return self.postgres_database("target", "millrace_target")

    def empty_postgres_target(self) -> None:
        output_of(*psql(self.urls["target"], "truncate lineorder", "checkpoint"))

    def mysql_database(self, name: str, database: str) -> str:
        output_of(*mysql(self.mysql, f"create database if not exists {database}"))
        url = self.connect(name, self.mysql, database)
        output_of(*mysql(url, f"create table if not exists lineorder ({MYSQL_COLUMNS})"))
        return url

    def mysql_source(self) -> str:
        url = self.mysql_database("source", f"millrace_source_{self.row_count}")
        if not output_of(*mysql(url, "select 1 from lineorder limit 1")):
            output_of(*mysql(url, f"{LOAD_DATA}; analyze table lineorder"))
        return url


@contextlib.contextmanager
def standing(options: argparse.Namespace) -> Iterator[Stand]:
    with workspace(), contextlib.ExitStack() as stack:
        yield Stand(options, stack)


def chosen[T](options: argparse.Namespace, jobs: Mapping[str, Callable[[Stand], T]]) -> list[Callable[[Stand], T]]:
    """Those of a script's jobs that --jobs names. By default, all."""
    return [job for name, job in jobs.items() if options.jobs is None or name in options.jobs]


def compare_all(options: argparse.Namespace, jobs: Mapping[str, Callable[[Stand], Job]], title: str) -> int:
    """Prints a table of the chosen jobs. Returns the exit status: 0 if each is within its limit."""
    with standing(options) as stand:
        print_heading(f"{title}, {options.rows:,} rows")
        met = [compare(job(stand), options.program, options.repeats) for job in chosen(options, jobs)]
    return 0 if all(met) else 1
