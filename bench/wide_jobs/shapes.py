"""The columns of the wide benchmark's files, and jobs that lead from files to a file beside a query of DuckDB."""

import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from common import Job, duckdb, write_flow
from stand import Stand

type Maker = Callable[[Stand], Job]

MOST_RATIO = 1.15
MOST_STREAMING_MEGABYTES = 400
MOST_HOLDING_MEGABYTES = 4000  # For nodes that hold their input, as the baseline does.

ORDERS = {
    "id": "bigint",
    "code": "text",
    "customer_id": "bigint",
    "name": "text",
    "status": "text",
    "note": "text",
    "quantity": "bigint",
    "price": "decimal(12,2)",
    "weight": "double",
    "day": "date",
    "placed": "timestamptz",
    "is_gift": "boolean",
}
CUSTOMERS = {"customer_id": "bigint", "city": "text", "region": "text"}

RESULTS: dict[str, Callable[[], str]] = {
    "mart": lambda: "'result.parquet'" if Path("result.parquet").exists() else "'mart/*/*.parquet'",
    "parquet": lambda: "'result.parquet'",
    "csv": lambda: "read_csv('result.csv', all_varchar = true, quote = '\"')",
    "csv.gz": lambda: "read_csv('result.csv.gz', all_varchar = true, quote = '\"')",
    "jsonl": lambda: "read_json('result.jsonl', dateformat = 'none', timestampformat = 'none')",
    "json": lambda: "read_json('result.json', dateformat = 'none', timestampformat = 'none')",
}
COPY_OPTIONS = {"jsonl": "(FORMAT json)", "json": "(FORMAT json, ARRAY true)"}


def told_csv(name: str, types: Mapping[str, str] = ORDERS) -> str:
    """For DuckDB, which is told the types and the dialect."""
    dialect = "header = true, auto_detect = false, escape = '\"', hive_partitioning = false"
    return f"read_csv('data/{name}', {dialect}, columns = {types})"


def typed(types: Mapping[str, str]) -> str:
    """A select list that brings two results to the same types. A decimal gives its nearest double only as text."""
    return ", ".join(f'"{name}"{"::text" * ("double" in kind)}::{kind}' for name, kind in types.items())


def digest_of(rows: str, compared: str) -> str:
    return duckdb(f"select count(*), sum(hash(t)) from (select {compared} from {rows}) t")


def remove_results() -> None:
    shutil.rmtree("mart", ignore_errors=True)
    for path in [*Path().glob("result.*"), *Path().glob("rejects.*")]:
        path.unlink()


def beside_duckdb(
    nodes: str,
    query: str,
    compared: str = typed(ORDERS),
    into: str = "mart",
    *,
    holds_rows: bool = False,
    most_ratio: float = MOST_RATIO,
    before: str = "",
) -> Maker:
    """`nodes` end in `it`, and `query` gives the same rows, after the statements `before`. RESULTS has `into`."""
    ending = "parquet" if into == "mart" else into
    output = "type: write, table: result" if into == "mart" else f"type: export, path: result.{into}"
    baseline = ["duckdb", "-c", f"{before}COPY ({query}) TO 'result.{ending}' {COPY_OPTIONS.get(into, '')}"]
    megabytes = MOST_HOLDING_MEGABYTES if holds_rows else MOST_STREAMING_MEGABYTES

    def make(_: Stand) -> Job:
        write_flow("job", f"{nodes}\n  out: {{{output}, input: it}}")
        return Job(
            "",
            "job",
            "DuckDB",
            baseline,
            remove_results,
            lambda: digest_of(RESULTS[into](), compared),
            most_ratio,
            megabytes,
        )

    return make
