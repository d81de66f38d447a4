"""Times every format, node, write mode and target beside a hand-written way. docs/performance.md has the method."""

import argparse
import contextlib
import dataclasses
import statistics
import sys
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from api import serve
from common import Outcome, Run, parse_options, print_heading, race, timed, workspace
from stand import Stand
from wide_jobs import files, mart, nodes

JOBS = files.JOBS | nodes.JOBS | mart.JOBS
MOST_MEAN = 0.8
SMALL_SHARE = 50


def race_all(options: argparse.Namespace, stand: Stand, title: str, run_flow: Callable[[str], Run]) -> bool:
    """Prints a table of the chosen jobs, and returns whether each of them and their mean are within the limits."""
    print_heading(f"{title}, {stand.row_count:,} rows")
    outcomes: list[Outcome] = []
    for name, make in JOBS.items():
        if any(fnmatch(name, pattern) for pattern in options.jobs or ["*"]):
            job = dataclasses.replace(make(stand), title=name)
            outcomes.append(race(job, partial(run_flow, job.flow), options.repeats))
    mean = statistics.geometric_mean(outcome.ratio for outcome in outcomes)
    print(f"The geometric mean of {len(outcomes)} ratios is {mean:.2f}, and its limit is {MOST_MEAN}.")
    return mean <= MOST_MEAN and all(outcome.is_met for outcome in outcomes)


def main() -> int:
    options = parse_options(__doc__, rows=1_000_000)
    met = []
    with workspace(), contextlib.ExitStack() as stack:
        stand = Stand(options, stack, "wide_jobs/data.sql")
        for part in options.parts or ["large", "small", "api"]:
            stand.use(options.rows // SMALL_SHARE if part == "small" else options.rows)
            if part == "api":
                with serve(options.program, Path.cwd()) as api:
                    met.append(race_all(options, stand, "Through the API", api.run_flow))
            else:
                met.append(race_all(options, stand, "By the command", partial(timed, options.program, "run")))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
