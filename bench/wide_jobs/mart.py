"""The mart's write modes and reads, beside DuckDB on a Parquet file."""

import shutil
from pathlib import Path

from common import Job, output_of, write_flow
from stand import Stand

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

STORED = "'data/orders.parquet'"
CHANGES = told_csv("changes.csv")


def load_orders(stand: Stand, settings: str = "") -> None:
    """Makes the mart's table `orders`, and a copy of the mart in `loaded`."""
    remove_results()
    shutil.rmtree("loaded", ignore_errors=True)
    write_flow(
        "job",
        f"""
  rows: {{type: file, path: data/orders.csv}}
  out: {{type: write, input: rows, table: orders{settings}}}""",
    )
    output_of(str(stand.options.program), "run", "job")
    Path("mart").rename("loaded")


def restore() -> None:
    remove_results()
    shutil.copytree("loaded", "mart", copy_function=lambda source, target: Path(target).hardlink_to(source))


def changing(settings: str, query: str) -> Maker:
    """The file of changes is written to the table. `query` gives all rows that it then has."""

    def make(stand: Stand) -> Job:
        load_orders(stand)
        write_flow(
            "job", f"\n  rows: {{type: file, path: data/changes.csv}}\n  out: {{type: write, input: rows, {settings}}}"
        )
        write_flow(
            "back",
            """
  rows: {type: table, connection: mart, table: orders}
  out: {type: export, input: rows, path: result.parquet}""",
        )

        def checksum() -> str:
            if not Path("result.parquet").exists():
                output_of(str(stand.options.program), "run", "back")
            return digest_of(RESULTS["parquet"](), typed(ORDERS))

        baseline = ["duckdb", "-c", f"COPY ({query}) TO 'result.parquet'"]
        return Job("", "job", "DuckDB", baseline, restore, checksum, MOST_RATIO, MOST_STREAMING_MEGABYTES)

    return make


def asking(query: str, compared: str) -> Maker:
    """The query's `{}` stands for the table."""

    def make(stand: Stand) -> Job:
        load_orders(stand)
        write_flow(
            "job",
            f"""
  rows: {{type: sql, connection: mart, query: "{query.format("orders")}"}}
  out: {{type: export, input: rows, path: result.csv}}""",
        )
        baseline = ["duckdb", "-c", f"COPY ({query.format(STORED)}) TO 'result.csv'"]
        checksum = lambda: digest_of(RESULTS["csv"](), compared)  # noqa: E731
        return Job("", "job", "DuckDB", baseline, restore, checksum, MOST_RATIO, MOST_STREAMING_MEGABYTES)

    return make


JOBS: dict[str, Maker] = {
    "mart-upsert": changing(
        "table: orders, mode: upsert, keys: [id]",
        f"FROM {STORED} ANTI JOIN {CHANGES} USING (id) UNION ALL FROM {CHANGES}",
    ),
    "mart-csv": asking("select * from {}", typed(ORDERS)),
    "mart-totals": asking("select status, sum(price) as total from {} group by all", "status, total::decimal(38,2)"),
}
