"""Times the mart's windows, labels, opening and appending, each beside its own baseline. See docs/performance.md."""

import json
import shutil
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import MOST_MEGABYTES, Run, output_of, parse_options, psql, timed, typical, write_flow
from stand import COPY_CSV, standing

FEW_BATCHES, MANY_BATCHES = 20, 2000

FLOWS = {
    "window": """
  lines: {type: table, connection: source, table: lineorder}
  out:
    {type: write, input: lines, table: lines, mode: window,
     window: {column: lo_orderdate, level: month, from: $from, to: $to}}""",
    "layouts": """
  lines: {type: table, connection: mart, table: lines}
  labelled: {type: write, input: lines, table: labelled, label_by: [lo_shipmode]}
  sharded: {type: write, input: lines, table: sharded, shard: {by: [lo_id], count: 16}}""",
    "label": """
  lines: {type: table, connection: mart, table: labelled, meta: {lo_shipmode: AIR}}
  total: {type: aggregate, input: lines, aggregates: [{fn: sum, column: lo_revenue, as: revenue}]}""",
    "join": """
  left: {type: table, connection: mart, table: "${table}"}
  right: {type: table, connection: mart, table: "${table}"}
  pairs: {type: join, left: left, right: right, keys: [lo_id]}
  total:
    type: aggregate
    input: pairs
    aggregates:
      [{fn: count, as: pairs}, {fn: max, column: lo_comment, as: a}, {fn: max, column: lo_comment_right, as: b}]""",
    "append": """
  rows: {type: sql, connection: mart, query: "select $n * 100 + range as id, 'row ' || range as name from range(100)"}
  out: {type: write, input: rows, table: "${table}"}""",
}


class Bench:
    def __init__(self, program: Path, repeats: int) -> None:
        self.program, self.repeats = str(program), repeats
        self.missed: list[str] = []

    def measure(self, *arguments: str) -> Run:
        return timed(self.program, *arguments)

    def seconds(self, *arguments: str) -> float:
        return self.measure(*arguments).seconds

    def query(self, sql: str) -> str:
        return self.measure("query", sql, "--format", "csv").output

    def show(self, title: str, ours: float, baseline: float, unit: str, limit: float | None) -> None:
        ratio = ours / baseline
        print(f"{title:44}{ours:9.3f}{baseline:10.3f} {unit:3}{ratio:7.2f}{limit or '':>7}", flush=True)
        if limit is not None and ratio >= limit:
            self.missed.append(title)

    def compare(
        self, title: str, ours: Callable[[], float], baseline: Callable[[], float], limit: float | None, scale: int = 1
    ) -> None:
        pairs = [(baseline(), ours()) for _ in range(self.repeats * scale)]
        theirs, mine = (statistics.median(pair[side] for pair in pairs) for side in (0, 1))
        self.show(title, mine, theirs, "s", limit)

    def window(self) -> None:
        megabytes = []

        def refresh(first: str, last: str) -> float:
            run = self.measure("run", "window", f"--param=from={first}", f"--param=to={last}")
            megabytes.append(run.megabytes)
            return run.seconds

        def load_all() -> float:
            shutil.rmtree("mart", ignore_errors=True)
            return refresh("2018-01-01", "2024-12-31")

        self.compare("one month, beside all seven years", lambda: refresh("2021-06-01", "2021-06-30"), load_all, 0.1)
        self.show("  the memory of those 84 months", max(megabytes), MOST_MEGABYTES, "MB", 1)

    def label(self) -> None:
        expected = self.query("select sum(lo_revenue) as revenue from lines where lo_shipmode = 'AIR'")
        files = json.loads(self.measure("mart", "files", "labelled", "--json").output)
        others = [file["path"] for file in files if file["meta"]["lo_shipmode"] != "AIR"]
        for path in others:
            Path("mart/labelled", path).unlink()
        by_label = self.measure("preview", "label", "total", "--sample=all", "--format=csv").output
        if {by_label, self.query("select sum(lo_revenue) as revenue from labelled where lo_shipmode = 'AIR'")} != {
            expected
        }:
            sys.exit("A query on one label gave another total.")
        print(f"one label is read with the other {len(others)} of its table's {len(files)} files deleted", flush=True)

    def join(self) -> None:
        command = ["preview", "join", "total", "--sample=all", "--format=csv"]
        runs = [
            [self.measure(*command, f"--param=table={table}") for table in ["sharded", "lines"]]
            for _ in range(self.repeats)
        ]
        if len({run.output for pair in runs for run in pair}) != 1:
            sys.exit("The join by shards gave other rows.")
        sharded, whole = (typical([pair[side] for pair in runs]) for side in (0, 1))
        self.show("a join of 16 shards, beside a whole one", sharded.seconds, whole.seconds, "s", None)
        self.show("  its memory", sharded.megabytes, whole.megabytes, "MB", None)

    def append(self, table: str, number: int) -> float:
        return self.seconds("run", "append", f"--param=table={table}", f"--param=n={number}")

    def growth(self) -> None:
        for table, count in [("few", FEW_BATCHES), ("many", MANY_BATCHES)]:
            for number in range(count):
                self.append(table, number)
        for title, sql, limit in [
            (f"opening {MANY_BATCHES:,} batches, beside {FEW_BATCHES}", "select name from {} where id = 707", 2),
            ("  counting their rows", "select count(*) from {}", 2),
        ]:
            many, few = (partial(self.seconds, "query", sql.format(table)) for table in ["many", "few"])
            self.compare(title, many, few, limit, 7)
        # A mean over three rounds of checkpoints, which a median would leave out.
        pairs = [(self.append("many", -n), self.append("few", -n)) for n in range(1, 61)]
        many_mean, few_mean = (statistics.mean(pair[side] for pair in pairs) for side in (0, 1))
        self.show(f"appending to {MANY_BATCHES:,} batches, beside {FEW_BATCHES}", many_mean, few_mean, "s", 1.25)


def main() -> int:
    options = parse_options(__doc__)
    bench = Bench(options.program, options.repeats)
    with standing(options) as stand:
        for name, nodes in FLOWS.items():
            write_flow(name, nodes)
        print(f"\n{'the mart':44}{'measured':>9}{'baseline':>10}{'ratio':>11}{'limit':>7}")
        index = "create index on lineorder (lo_orderdate)"
        source = stand.postgres_database("source", f"millrace_dated_{options.rows}", COPY_CSV, index)
        bench.window()
        totals = "select count(*), sum(lo_revenue) from {}"
        expected = output_of(*psql(source, totals.format("lineorder"))).strip().replace("|", ",")
        if bench.query(totals.format("lines")).split()[-1] != expected:
            sys.exit("The refreshed table differs from its source.")
        bench.seconds("run", "layouts")
        bench.join()
        bench.label()
        bench.growth()
    if bench.missed:
        print(f"Over the limit: {'; '.join(bench.missed)}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
