"""Times three jobs beside the tools that people would otherwise use. docs/performance.md has the method."""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import servers

MOST_RATIO = 1.5
MOST_MEGABYTES = 512

COLUMNS = """lo_id bigint, lo_orderkey bigint, lo_linenumber integer, lo_custkey integer, lo_partkey integer,
    lo_orderdate date, lo_priority text, lo_quantity integer, lo_price numeric(12,2), lo_discount integer,
    lo_revenue numeric(12,2), lo_shipmode text, lo_comment text, lo_updated timestamp"""

FLOWS = {
    "load": """
  lines: {type: file, path: data/lineorder.csv}
  out: {type: write, input: lines, connection: target, table: lineorder}""",
    "copy": """
  lines: {type: table, connection: source, table: lineorder}
  out: {type: write, input: lines, connection: target, table: lineorder}""",
    "totals": """
  lines: {type: file, path: data/lineorder.csv}
  customers: {type: file, path: data/customer.csv}
  days: {type: file, path: data/date.csv}
  bought: {type: join, left: lines, right: customers, keys: {lo_custkey: c_custkey}}
  dated: {type: join, left: bought, right: days, keys: {lo_orderdate: d_date}}
  totals:
    type: aggregate
    input: dated
    group_by: [c_nation, d_year]
    aggregates: [{fn: sum, column: lo_revenue, as: revenue}, {fn: count, as: lines}]
  out: {type: write, input: totals, table: totals}""",
}

TOTALS_SQL = """COPY (
    SELECT c_nation, d_year, sum(lo_revenue) AS revenue, count(*) AS lines
    FROM read_csv('data/lineorder.csv', types = {'lo_revenue': 'DECIMAL(18,2)'})
    JOIN 'data/customer.csv' ON lo_custkey = c_custkey JOIN 'data/date.csv' ON lo_orderdate = d_date
    GROUP BY ALL) TO 'totals.parquet'"""


@dataclass
class Job:
    title: str
    flow: str
    baseline_title: str
    baseline: list[str]
    reset: Callable[[], object]
    checksum: Callable[[], str]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def psql(url: str, *statements: str) -> list[str]:
    return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, *(f"--command={sql}" for sql in statements)]


def measure(job: Job, command: list[str]) -> tuple[float, float, str]:
    """Wall seconds and peak megabytes of the whole process, and the checksum of what it wrote."""
    job.reset()
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{command[0]} failed in '{job.title}'.")
    return seconds, usage.ru_maxrss / 1024, job.checksum()


def make_data(folder: Path, row_count: int) -> None:
    if not (folder / "date.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        script = f"SET VARIABLE row_count = {row_count};" + Path(__file__).with_name("data.sql").read_text()
        subprocess.run(["duckdb", "-bail"], input=script, text=True, cwd=folder, check=True)


def make_jobs(server: servers.Postgres) -> list[Job]:
    """Fills the current folder and the server with what the jobs need."""
    source, target = server.url("source"), server.url("target")
    load = "\\copy lineorder from 'data/lineorder.csv' csv header"
    output_of(*psql(server.url(), "create database source", "create database target"))
    output_of(*psql(source, f"create table lineorder ({COLUMNS})", load, "vacuum analyze lineorder"))
    output_of(*psql(target, f"create table lineorder ({COLUMNS})"))
    Path("millrace.yaml").write_text(
        f"connections:\n  source: {{url: '{source}'}}\n  target: {{url: '{target}', output: true}}\n"
    )
    Path("flows").mkdir()
    for name, nodes in FLOWS.items():
        Path(f"flows/{name}.yaml").write_text(f"version: 1\nnodes:{nodes}\n")

    def empty_target() -> None:
        output_of(*psql(target, "truncate lineorder", "checkpoint"))

    def target_checksum() -> str:
        return output_of(*psql(target, "select count(*), sum(hash_record_extended(t, 0)) from lineorder t"))

    def remove_totals() -> None:
        shutil.rmtree("mart", ignore_errors=True)
        Path("totals.parquet").unlink(missing_ok=True)

    def totals_checksum() -> str:
        return output_of("duckdb", "-csv", "-c", f"from '{next(Path().rglob('*.parquet'))}' order by all")

    pipe = " | ".join(
        shlex.join(psql(url, f"copy lineorder {way} binary"))
        for url, way in [(source, "to stdout"), (target, "from stdin")]
    )
    return [
        Job("CSV to PostgreSQL", "load", "psql \\copy", psql(target, load), empty_target, target_checksum),
        Job("PostgreSQL to PostgreSQL", "copy", "binary psql pipe", ["sh", "-c", pipe], empty_target, target_checksum),
        Job(
            "two joins into the mart", "totals", "DuckDB", ["duckdb", "-c", TOTALS_SQL], remove_totals, totals_checksum
        ),
    ]


def compare(
    job: Job, program: Path, repeats: int, most_ratio: float = MOST_RATIO, most_megabytes: int = MOST_MEGABYTES
) -> bool:
    """Prints the job's line, and returns whether it meets its limits."""
    pairs = [(measure(job, [str(program), "run", job.flow]), measure(job, job.baseline)) for _ in range(repeats)]
    if len({checksum for pair in pairs for _, _, checksum in pair}) != 1:
        sys.exit(f"The results of '{job.title}' differ from the baseline's.")
    ours, theirs = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    ratio = statistics.median(mine[0] / other[0] for mine, other in pairs)
    megabytes = max(mine[1] for mine, _ in pairs)
    print(
        f"{job.title:26}{ours:8.2f} s{megabytes:7.0f} MB  {job.baseline_title:18}{theirs:6.2f} s{ratio:7.2f}",
        flush=True,
    )
    return ratio <= most_ratio and megabytes < most_megabytes


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True, help="where input files are made and kept, by row count")
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    return parser.parse_args()


def main() -> int:
    options = parse_options(__doc__)
    program, data = options.program.resolve(), options.data.resolve() / str(options.rows)
    make_data(data, options.rows)
    with tempfile.TemporaryDirectory() as workspace, servers.postgres(["max_wal_size=8GB"]) as server:
        os.chdir(workspace)
        Path("data").symlink_to(data)
        jobs = make_jobs(server)
        print(f"{options.rows:,} rows, {len(os.sched_getaffinity(0))} cores, median of {options.repeats} pairs of runs")
        print(f"{'job':26}{'Millrace':>10}{'memory':>10}  {'baseline':26}{'ratio':>7}")
        missed = [job.title for job in jobs if not compare(job, program, options.repeats)]
    if missed:
        print(f"Over {MOST_RATIO} times the baseline or {MOST_MEGABYTES} MB: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
