"""PostgreSQL, MySQL and SQLite as their own clients reach them, with the table of orders in each one's terms."""

from abc import ABC, abstractmethod
from pathlib import Path
from urllib.parse import urlsplit

from common import output_of, piped, psql
from stand import Stand, mysql

from wide_jobs.shapes import ORDERS, digest_of, typed

NAMES = ", ".join(ORDERS)


class Client(ABC):
    """One database, which is emptied and entered in millrace.yaml under `name`."""

    tool: str
    dump_tool: str
    types: dict[str, str]
    url: str

    def __init__(self, stand: Stand, name: str) -> None:
        self.stand, self.name = stand, name

    @abstractmethod
    def command(self, *statements: str) -> list[str]: ...

    @abstractmethod
    def load(self, table: str, file: str) -> str:
        """The statement that loads a CSV file of orders."""

    @abstractmethod
    def clear(self) -> None:
        """Drops every table."""

    @abstractmethod
    def checksum(self, tables: list[str]) -> str: ...

    @abstractmethod
    def dump_into(self, target: "Client", *options: str) -> list[str]:
        """The command that copies all tables into another database of the kind."""

    def run(self, *statements: str) -> str:
        return output_of(*self.command(*statements))

    def create(self, table: str, more: str = "", kind: str = "table") -> str:
        columns = ", ".join(f"{name} {self.types.get(name, each)}" for name, each in ORDERS.items())
        return f"create {kind} {table} ({columns}{more})"

    def settle(self) -> None:  # noqa: B027
        """Does what the server would otherwise do during a timed run."""


class Postgres(Client):
    tool, dump_tool = "psql", "pg_dump to psql"
    types = {"code": "uuid", "quantity": "integer", "weight": "double precision"}  # noqa: RUF012

    def __init__(self, stand: Stand, name: str) -> None:
        super().__init__(stand, name)
        self.url = stand.connect(name, stand.postgres, f"millrace_wide_{name}")
        self.clear()

    def command(self, *statements: str) -> list[str]:
        return psql(self.url, *statements)

    def load(self, table: str, file: str, options: str = "") -> str:
        return f"\\copy {table} from '{file}' (format csv, header{options})"

    def clear(self) -> None:
        database = f"millrace_wide_{self.name}"
        output_of(*psql(self.stand.postgres, f"drop database if exists {database}", f"create database {database}"))

    def checksum(self, tables: list[str], row: str = "") -> str:
        """By default a row is an order, in the types of `create`."""
        row = row or f"row({', '.join(f'{name}::{kind}' for name, kind in (ORDERS | self.types).items())})"
        row = row.replace("::boolean", "::integer::boolean")  # MySQL's booleans arrive as small integers.
        return self.run(*(f"select count(*), sum(hashtextextended({row}::text, 0)) from {name} t" for name in tables))

    def dump_into(self, target: Client, *options: str) -> list[str]:
        return piped(["pg_dump", *options, self.url], ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", target.url])

    def settle(self) -> None:
        self.run("vacuum analyze", "checkpoint")


class Mysql(Client):
    tool, dump_tool = "mysql", "mysqldump to mysql"
    types = {  # noqa: RUF012
        "code": "char(36)",
        "name": "varchar(40)",
        "status": "varchar(12)",
        "note": "varchar(80)",
        "placed": "timestamp(6) null",
    }

    def __init__(self, stand: Stand, name: str) -> None:
        super().__init__(stand, name)
        self.url = stand.connect(name, stand.mysql, f"millrace_wide_{name}")
        self.clear()

    def command(self, *statements: str) -> list[str]:
        sql = "; ".join(["set time_zone = '+00:00'", *statements])
        return mysql(self.url, sql, "--quick", "--default-character-set=utf8mb4")

    def load(self, table: str, file: str) -> str:
        fields = ", ".join(f"@{name}" if name in ("note", "placed", "is_gift") else name for name in ORDERS)
        return f"""load data local infile '{file}' into table {table} character set utf8mb4
            fields terminated by ',' optionally enclosed by '"' escaped by '' ignore 1 lines ({fields})
            set note = nullif(@note, ''), placed = left(@placed, length(@placed) - 3), is_gift = @is_gift = 'true'"""

    def clear(self) -> None:
        database = f"millrace_wide_{self.name}"
        output_of(*mysql(self.stand.mysql, f"drop database if exists {database}; create database {database}"))

    def checksum(self, tables: list[str]) -> str:
        row = NAMES.replace("weight", "weight + 0e0").replace("placed", "cast(placed as datetime(6))")
        return self.run(*(f"select count(*), sum(crc32(concat_ws('|', {row}))) from {table}" for table in tables))

    def dump_into(self, target: Client, *options: str) -> list[str]:
        def address(url: str) -> list[str]:
            parts = urlsplit(url)
            where = [f"--host={parts.hostname}", f"--port={parts.port}", f"--user={parts.username}"]
            return ["--no-defaults", "--ssl-mode=disabled", *where, parts.path[1:]]

        dump = ["mysqldump", *address(self.url), "--single-transaction", "--set-gtid-purged=off", *options]
        return piped(dump, ["mysql", *address(target.url)])

    def settle(self) -> None:
        listed = self.run("show full tables where table_type = 'BASE TABLE'")
        self.run(*(f"analyze table {line.split()[0]}" for line in listed.splitlines()))


class Sqlite(Client):
    tool, dump_tool = "sqlite3", ".dump to sqlite3"
    types = {"id": "integer"}  # noqa: RUF012

    def __init__(self, stand: Stand, name: str) -> None:
        super().__init__(stand, name)
        self.file = f"{name}.db"
        self.url = stand.enter(name, f"sqlite:{self.file}")
        self.clear()

    def command(self, *statements: str) -> list[str]:
        return ["sqlite3", "-bail", self.file, *statements]

    def load(self, table: str, file: str) -> str:
        return f".import --csv --skip 1 {file} {table}"

    def clear(self) -> None:
        Path(self.file).unlink(missing_ok=True)

    def checksum(self, tables: list[str]) -> str:
        """The shell stores each value as the file spells it, and prints 15 digits of a double."""
        self.run(".mode csv", ".headers on", ".output held.csv", *(f"select {NAMES} from {name}" for name in tables))
        rows = "read_csv('held.csv', all_varchar = true, quote = '\"') where id <> 'id'"
        return digest_of(rows, typed(ORDERS | {"weight": "decimal(12,4)"}))

    def dump_into(self, target: Client, *options: str) -> list[str]:
        return piped(self.command(" ".join([".dump", *options])), target.command())
