"""Each connector's store, reached without Millrace. Adding one to TARGETS puts it through the conformance suite."""

import contextlib
import sqlite3

import psycopg
from deltalake import DeltaTable

TARGETS = ["postgres", "sqlite", "mart"]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class SqlTarget:
    def __call__(self, statement):
        cursor = self.connection.execute(statement)
        return cursor.fetchall() if cursor.description else None

    def rows(self, table):
        return self(f"select * from {quoted(table)}")

    def columns(self, table):
        return [column[0] for column in self.connection.execute(f"select * from {quoted(table)} limit 0").description]


class Postgres(SqlTarget):
    name = "postgres"

    def __init__(self, url):
        self.url = url
        self.connection = psycopg.connect(url, autocommit=True)

    def tables(self):
        return sorted(name for (name,) in self("select tablename from pg_tables where schemaname = 'public'"))

    def is_being_written(self):
        return bool(
            self("select 1 from pg_stat_progress_copy where datname = current_database() and tuples_processed > 0")
        )

    def types(self, table):
        sql = f"select format_type(atttypid, atttypmod) from pg_attribute where attrelid = '{table}'::regclass"
        return [name for (name,) in self(sql + " and attnum > 0 order by attnum")]


class Sqlite(SqlTarget):
    name = "sqlite"

    def __init__(self, path):
        self.path = path
        self.connection = sqlite3.connect(path, isolation_level=None)

    def is_being_written(self):
        return self.path.stat().st_size > 1_000_000

    def tables(self):
        return sorted(name for (name,) in self("select name from sqlite_schema where type = 'table'"))


class Mart:
    name = "mart"

    def __init__(self, folder):
        self.folder = folder

    def is_being_written(self):
        return any(path.stat().st_size > 100_000 for path in self.folder.glob("*/*.parquet"))

    def delta(self, table):
        return DeltaTable(self.folder / table)

    def rows(self, table):
        return [tuple(row.values()) for row in self.delta(table).to_pyarrow_table().to_pylist()]

    def columns(self, table):
        return [field.name for field in self.delta(table).schema().fields]

    def tables(self):
        with contextlib.suppress(FileNotFoundError):
            return sorted(path.name for path in self.folder.iterdir() if any(path.glob("_delta_log/*.json")))
        return []
