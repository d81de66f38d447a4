"""Times the API on a large workspace beside a small one, and while runs use every core. See docs/performance.md."""

import contextlib
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from api import Api, serve
from common import parse_options

MOST_RATIO = 2
MOST_BUSY_RATIO = 5
REQUESTS = 200

FLOW = """schedule: {at: [{cron: "0 0 29 2 *"}]}
nodes:
  one: {type: values, rows: [{n: 1}]}
  out: {type: write, input: one, table: numbers}
"""
BUSY_FLOW = """nodes:
  one: {type: values, rows: [{n: 1}]}
  spin: {type: js, input: one, timeout: 10m, script: "while (record.n) {} return record"}
  out: {type: write, input: spin, table: never}
"""


def time_page(api: Api, path: str) -> float:
    page = api.call(path)["flows"]
    if len(page) != 50 or not all(flow["last_run"] for flow in page):
        sys.exit(f"{path} did not give 50 flows with their last runs.")
    return api.seconds


@contextlib.contextmanager
def serving(program: Path, flow_count: int, run_count: int, cores: int) -> Iterator[Api]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / "flows").mkdir()
        (root / "millrace.yaml").write_text(f"server: {{concurrent_runs: {2 * cores}}}")
        for number in range(flow_count):
            (root / f"flows/flow{number:04}.yaml").write_text(FLOW)
        subprocess.run([program, "-C", root, "run", "flow0000"], check=True, capture_output=True)
        with contextlib.closing(sqlite3.connect(root / ".millrace/state.db")) as state, state:
            copies = [(f"flow{number % flow_count:04}",) for number in range(1, run_count)]
            times = "logical_time, started, finished"
            state.executemany(
                f"insert into runs (flow, status, {times}) select ?, status, {times} from runs where id = 1", copies
            )
            columns = (
                "position, node, n.status, is_output, row_count, rejected, micros, mart_table, file, file_modified"
            )
            state.execute(f"insert into run_nodes select id, {columns} from runs, run_nodes n where run = 1 and id > 1")
        with serve(program, root) as api:
            yield api


def occupy(api: Api, count: int) -> None:
    for number in range(count):
        api.call("/flows", {"name": f"spin{number}", "text": BUSY_FLOW})
        api.call(f"/flows/spin{number}/runs", {})
    while len(api.call("/runs?status=running")["runs"]) < count:
        time.sleep(0.1)
    time.sleep(2)


def main() -> int:
    program = parse_options(__doc__).program
    cores = len(os.sched_getaffinity(0))
    met = True
    with serving(program, 100, 1000, cores) as small, serving(program, 1000, 100_000, cores) as large:
        print(f"\n{'a page of 50 flows':26}{'1,000 flows':>12}{'100 flows':>12}{'ratio':>7}")
        for title, path in [
            ("all", "/flows"),
            ("by status", "/flows?status=success"),
            ("by name", "/flows?search=w00"),
        ]:
            pairs = [(time_page(large, path), time_page(small, path)) for _ in range(REQUESTS)]
            many, few = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
            print(f"{title:26}{many * 1000:9.2f} ms{few * 1000:9.2f} ms{many / few:7.2f}", flush=True)
            met &= many / few < MOST_RATIO
        idle = statistics.median(time_page(large, "/flows") for _ in range(REQUESTS))
        occupy(large, 2 * cores)
        times = [time_page(large, "/flows") for _ in range(REQUESTS)]
        if len(large.call("/runs?status=running")["runs"]) < 2 * cores:
            sys.exit("The runs that were to use every core have ended.")
        busy = statistics.median(times)
        print(
            f"with {2 * cores} runs on {cores} cores: {busy * 1000:.2f} ms, idle {idle * 1000:.2f} ms,"
            f" ratio {busy / idle:.2f}; the slowest {max(times) * 1000:.0f} ms"
        )
        met &= busy / idle < MOST_BUSY_RATIO
    if not met:
        print(f"A ratio has reached its limit: {MOST_RATIO} for the large workspace, {MOST_BUSY_RATIO} under load.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
