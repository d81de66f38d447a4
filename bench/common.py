"""What the benchmark's scripts share: options, input files, and the timing of whole processes."""

import argparse
import contextlib
import hashlib
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

MOST_MEGABYTES = 512


def parse_options(description: str | None, rows: int = 3_000_000) -> argparse.Namespace:
    """Every script takes all of these, so that one BENCH_ARGS serves them all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), required=True, help="where input is kept")
    parser.add_argument("--rows", type=int, default=rows)
    parser.add_argument("--scale", type=float, default=1, help="the scale of the tables that are derived from TPC-H")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", type=lambda text: text.split(","), help="names of jobs, with commas between")
    parser.add_argument("--parts", type=lambda text: text.split(","), help="of the wide benchmark: large, small, api")
    parser.add_argument("--postgres", help="the URL of a PostgreSQL server to use, as a superuser")
    parser.add_argument("--mysql", help="the URL of a MySQL server to use, as a user with no password")
    parser.add_argument("--keep", action="store_true", help="keep the files with ten times the rows")
    return parser.parse_args()


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def psql(url: str, *statements: str) -> list[str]:
    statements = ("set client_min_messages = warning", *statements)
    return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, *(f"--command={sql}" for sql in statements)]


def duckdb(sql: str) -> str:
    """The rows, with bars between their values, as psql prints them."""
    return output_of("duckdb", "-list", "-noheader", "-c", sql).strip()


def piped(*commands: list[str]) -> list[str]:
    return ["bash", "-o", "pipefail", "-c", " | ".join(map(shlex.join, commands))]


def make_data(data: Path, row_count: int, recipe: str = "data.sql") -> Path:
    """The folder with the files of that script, which are made unless they are there. Its last file is date.csv."""
    script = f"SET VARIABLE row_count = {row_count};" + (Path(__file__).parent / recipe).read_text()
    folder = data / f"{row_count}-{hashlib.sha256(script.encode()).hexdigest()[:8]}"
    if not (folder / "date.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["duckdb", "-bail"], input=script, text=True, cwd=folder, check=True)
    return folder


@contextlib.contextmanager
def workspace(data: Path | None = None) -> Iterator[None]:
    """Makes the current folder an empty workspace, in which `data` leads to that folder."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("flows").mkdir()
        if data:
            Path("data").symlink_to(data)
        yield


def write_flow(name: str, nodes: str) -> None:
    Path(f"flows/{name}.yaml").write_text(f"version: 1\nnodes:{nodes}\n")


@dataclass
class Run:
    seconds: float
    megabytes: float  # The peak resident size of its largest process.
    output: str


def timed(*command: str | Path) -> Run:
    """A child's peak memory starts from its parent's, so GNU time, which is small, is the parent."""
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        done = subprocess.run(["time", "-f", "%M", "-o", peak.name, *command], stdout=subprocess.PIPE, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            sys.exit(f"This failed: {shlex.join(map(str, command))}\n{done.stdout}")
        return Run(seconds, int(peak.read()) / 1024, done.stdout)


@dataclass
class Job:
    """A flow of the current workspace, and a command that does the same."""

    title: str
    flow: str
    baseline_title: str
    baseline: list[str]
    reset: Callable[[], object]
    checksum: Callable[[], str]  # With the count of rows.
    most_ratio: float = 1
    most_megabytes: int = MOST_MEGABYTES
    pair_count: int | None = None  # In place of --repeats.
    expected: str | None = None  # The checksum, if the baseline leaves nothing to compare with.


def checked(job: Job, work: Callable[[], Run]) -> Run:
    """Its output is the checksum of what it wrote."""
    job.reset()
    run = work()
    return Run(run.seconds, run.megabytes, job.checksum())


def measure(job: Job, *command: str | Path) -> Run:
    return checked(job, lambda: timed(*command))


def print_heading(title: str) -> None:
    print(f"\n{title}, on {len(os.sched_getaffinity(0))} cores")
    print(f"{'job':30}{'Millrace':>10}{'memory':>9}  {'baseline':24}{'time':>9}{'memory':>9}{'ratio':>7}{'limit':>7}")


@dataclass
class Outcome:
    ratio: float
    is_met: bool


def compare(job: Job, program: Path, repeats: int) -> bool:
    """Runs the flow as a command, and returns whether it meets its limits."""
    return race(job, lambda: timed(program, "run", job.flow), repeats).is_met


def race(job: Job, run_flow: Callable[[], Run], repeats: int) -> Outcome:
    """Runs the flow and the baseline in turn, and prints the job's line."""
    pairs = [
        (checked(job, run_flow), timed(*job.baseline) if job.expected else measure(job, *job.baseline))
        for _ in range(job.pair_count or repeats)
    ]
    if any(ours.output != (job.expected or theirs.output) for ours, theirs in pairs):
        sys.exit(f"The result of '{job.title}' differs from that of {job.baseline_title}.")
    ratio = statistics.median(ours.seconds / theirs.seconds for ours, theirs in pairs)
    ours, theirs = (typical(list(side)) for side in zip(*pairs, strict=True))
    is_met = ratio <= job.most_ratio and ours.megabytes < job.most_megabytes
    print(
        f"{job.title:30}{ours.seconds:8.3f} s{ours.megabytes:6.0f} MB  {job.baseline_title:24}{theirs.seconds:7.3f} s"
        f"{theirs.megabytes:6.0f} MB{ratio:7.2f}{job.most_ratio:7}{'' if is_met else '  MISSED'}",
        flush=True,
    )
    return Outcome(ratio, is_met)


def typical(runs: list[Run]) -> Run:
    """The median time and the highest memory."""
    return Run(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs), runs[0].output)
