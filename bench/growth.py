"""Times each command on ten times the columns, nodes and files. docs/performance.md has the method."""

import contextlib
import csv
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import Job, compare, duckdb, output_of, parse_options, print_heading, workspace

import servers

GROWTH = 10
LIMIT = 12
ROWS = 20
MOST_SECONDS = 30
COMMANDS = {
    "run": ["run", "flow"],
    "check": ["check", "flow"],
    "explain": ["explain", "flow"],
    "preview": ["preview", "flow", "it"],
    "lineage": ["lineage", "flow"],
    "why": ["why", "flow", "--where", "id = 1", "--node", "src"],
}

Node = dict[str, Any]
Nodes = dict[str, Node]


@dataclass
class Shape:
    """Nodes between the input `src` and the node `it`, which gives so many rows and columns."""

    nodes: Nodes
    rows: int
    columns: int


def names(count: int, prefix: str = "c") -> list[str]:
    return [f"{prefix}{n}" for n in range(count)]


def table(width: int, path: str = "in.csv") -> Node:
    """Writes a file with `id` and so many more columns, and returns the node that reads it."""
    with Path(path).open("w") as file:
        csv.writer(file).writerows([["id", *names(width)], *([n, *range(n, n + width)] for n in range(ROWS))])
    return {"type": "file", "path": path}


def wide(width: int, columns: int, rows: int = ROWS, /, **node: Any) -> Shape:
    """One node over a wide table. A node that names `src` in another setting gets no `input`."""
    reads = {} if {"left", "inputs"} & node.keys() else {"input": "src"}
    return Shape({"src": table(width), "other": table(width), "it": reads | node}, rows, columns)


def chain(steps: Iterable[Node], columns: int = 3, rows: int = ROWS) -> Shape:
    nodes, last = {"src": table(2)}, "src"
    for number, step in enumerate(steps):
        nodes[f"n{number}"] = json.loads(json.dumps(step).replace("@", last))
        last = f"n{number}"
    return Shape(nodes | {"it": {"type": "select", "input": last, "all_columns": True}}, rows, columns)


def calculate(**columns: str) -> Node:
    return {"type": "calculate", "input": "@", "columns": columns}


def keep(condition: str) -> Node:
    return {"type": "filter", "input": "@", "where": condition}


def mixed_step(n: int) -> Node:
    return [
        calculate(c0=f"c0 + {n}"),
        keep(f"c0 > -{n}"),
        {"type": "select", "input": "@", "columns": ["id", "c0", {"expr": f"c1 + {n}", "as": "c1"}]},
        {"type": "rename", "input": "@", "columns": {"c0": "c1", "c1": "c0"}},
        {"type": "cast", "input": "@", "columns": {"c1": "text"}},
        {"type": "cast", "input": "@", "columns": {"c1": "integer"}},
        {"type": "validate", "input": "@", "rules": {"small": f"id < {ROWS + n}"}},
        {"type": "dedupe", "input": "@", "keys": ["id"]},
        {"type": "sort", "input": "@", "by": ["id"]},
        {"type": "query", "inputs": ["@"], "query": "select id, c0 + 1 as c0, c1 from @"},
    ][n % 10]


def diamonds(levels: int) -> Shape:
    nodes, last = {"src": table(2)}, "src"
    for n in range(levels):
        nodes[f"a{n}"] = {"type": "filter", "input": last, "where": "id % 2 = 0"}
        nodes[f"b{n}"] = {"type": "filter", "input": last, "where": "id % 2 = 1"}
        last = "it" if n == levels - 1 else f"u{n}"
        nodes[last] = {"type": "union", "inputs": [f"a{n}", f"b{n}"]}
    return Shape(nodes, ROWS, 3)


def branches(count: int) -> Nodes:
    return {name: calculate(c0=f"c0 + {n}") | {"input": "src"} for n, name in enumerate(names(count, "b"))}


def wide_union(count: int) -> Shape:
    union = {"type": "union", "inputs": names(count, "b")}
    return Shape({"src": table(2), **branches(count), "it": union}, ROWS * count, 3)


def outputs(count: int, output: Callable[[str], Node]) -> Shape:
    ends = {f"o{name}": output(name) | {"input": name} for name in names(count, "b")}
    return Shape(chain([]).nodes | branches(count) | ends, ROWS, 3)


def lookups(count: int) -> Shape:
    steps = ({"type": "join", "left": "@", "right": "other", "how": "semi", "keys": {"id": "id"}} for _ in range(count))
    shape = chain(steps)
    return Shape(shape.nodes | {"other": table(2)}, ROWS, 3)


def through(ending: str, width: int, file_count: int = 1) -> Shape:
    """Reads files of a format that Millrace has written, and writes another."""
    Path("parts").mkdir()
    first = Path(f"parts/0.{ending}")
    write_nodes({"src": table(width), "out": {"type": "export", "input": "src", "path": str(first)}})
    subprocess.run([PROGRAM[0], "run", "flow"], check=True, capture_output=True)
    for n in range(1, file_count):
        shutil.copy(first, f"parts/{n}.{ending}")
    nodes: Nodes = {
        "src": {"type": "file", "path": f"parts/*.{ending}"},
        "it": keep("id >= 0") | {"input": "src"},
        "again": {"type": "export", "input": "it", "path": f"again.{ending}"},
    }
    return Shape(nodes, ROWS * file_count, width + 1)


def loaded(width: int, **settings: Any) -> Shape:
    shape = wide(width, width + 1, type="filter", where="id >= 0")
    shape.nodes["load"] = {"type": "write", "input": "it", "table": f"loaded{width}", **settings}
    return shape


def incremental(count: int) -> Shape:
    shape = chain(mixed_step(n % 3) for n in range(count))
    shape.nodes["src"]["incremental"] = {"columns": ["id"]}
    shape.nodes["out"] = {"type": "write", "input": "it", "table": "result", "mode": "upsert", "keys": ["id"]}
    return shape


def wide_chain(count: int) -> Shape:
    steps = (keep(f"c{n} >= 0") if n % 3 == 0 else calculate(**{f"c{n}": f"c{n} + c0"}) for n in range(count))
    return Shape(chain(steps).nodes | {"src": table(300)}, ROWS, 301)


def inputs(count: int) -> Shape:
    files = {name: table(2, f"{name}.csv") for name in ["src", *names(count - 1, "i")]}
    return Shape(files | {"it": {"type": "union", "inputs": list(files)}}, ROWS * count, 3)


def pivoted(width: int) -> Shape:
    Path("long.csv").write_text(
        "id,name,n\n" + "".join(f"{n},{name},1\n" for n in range(ROWS) for name in names(width))
    )
    pivot = {"type": "pivot", "input": "src", "group_by": ["id"], "column": "name", "value": "n", "fn": "sum"}
    return Shape({"src": {"type": "file", "path": "long.csv"}, "it": pivot}, ROWS, width + 1)


def sums(width: int) -> dict[str, str]:
    return {f"d{n}": f"c{n} * 2 + {n}" for n in range(width)}


def selected(width: int) -> list[Node]:
    return [{"expr": text, "as": name} for name, text in sums(width).items()]


def renamed(width: int) -> list[Node]:
    return [{"column": name, "as": f"d{name}"} for name in names(width)]


def functions(width: int, function: str) -> list[Node]:
    return [{"fn": function, "column": name, "as": f"d{name}"} for name in names(width)]


PROGRAM: list[Path] = []
BY_ID = {"id": "id"}
# The larger size of each job, and its shape for a size.
JOBS: dict[str, tuple[int, Callable[[int], Shape]]] = {
    "calculate": (1000, lambda n: wide(n, 2 * n + 1, type="calculate", columns=sums(n))),
    "calculate-in-turn": (
        1000,
        lambda n: wide(0, n + 1, type="calculate", columns={f"d{i}": f"d{i - 1} + 1" if i else "id" for i in range(n)}),
    ),
    "select": (1500, lambda n: wide(n, n, type="select", columns=selected(n))),
    "filter": (1000, lambda n: wide(n, n + 1, type="filter", where={"all": [f"{c} >= 0" for c in names(n)]})),
    "cast": (1000, lambda n: wide(n, n + 1, type="cast", columns=dict.fromkeys(names(n), "double"))),
    "rename": (1000, lambda n: wide(n, n + 1, type="rename", columns={c: f"d{c}" for c in names(n)})),
    "fields": (1000, lambda n: wide(n, n + 1, type="fields", order=names(n)[::-1])),
    "validate": (1000, lambda n: wide(n, n + 1, type="validate", rules={c: f"{c} >= 0" for c in names(n)})),
    "assert": (1000, lambda n: wide(n, n + 1, type="assert", not_null=names(n))),
    "sort": (1000, lambda n: wide(n, n + 1, type="sort", by=["c1"])),
    "dedupe": (1000, lambda n: wide(n, n + 1, type="dedupe", keys=["id"])),
    "aggregate": (1000, lambda n: wide(n, n + 1, type="aggregate", group_by=["id"], aggregates=functions(n, "sum"))),
    "window": (1000, lambda n: wide(n, 2 * n + 1, type="window", order_by=["id"], columns=functions(n, "lag"))),
    "join": (1000, lambda n: wide(n, 2 * n + 1, type="join", left="src", right="other", keys=BY_ID)),
    "union": (1000, lambda n: wide(n, n + 1, 2 * ROWS, type="union", inputs=["src", "other"])),
    "unpivot": (1000, lambda n: wide(n, 3, n * ROWS, type="unpivot", columns=names(n))),
    "pivot": (1000, pivoted),
    "lookup": (1000, lambda n: wide(n, 2 * n + 1, type="lookup", table="other", keys=BY_ID, columns=renamed(n))),
    "nest": (1000, lambda n: wide(n, n + 2, type="nest", children=[{"input": "other", "keys": BY_ID, "as": "array"}])),
    "query": (1000, lambda n: wide(n, n + 1, type="query", inputs=["src"], query="select * from src")),
    "js": (1000, lambda n: wide(n, n + 1, type="js", script="return record;")),
    **{ending: (1000, lambda n, e=ending: through(e, n)) for ending in ("csv", "json", "jsonl", "parquet", "xlsx")},  # type: ignore[misc]
    "mart": (1000, lambda n: loaded(n, mode="upsert", keys=["id"])),
    "sqlite": (1000, lambda n: loaded(n, connection="lite", mode="upsert", keys=["id"])),
    "postgres": (1000, lambda n: loaded(n, connection="server", mode="upsert", keys=["id"])),
    "mysql": (900, lambda n: loaded(n, connection="server", mode="upsert", keys=["id"])),
    "filters": (990, lambda n: chain(keep(f"c0 + {i} >= 0") for i in range(n))),
    "calculations": (990, lambda n: chain(calculate(c0=f"c0 + {i}") for i in range(n))),
    "new-columns": (990, lambda n: chain((calculate(**{f"d{i}": f"c0 + {i}"}) for i in range(n)), n + 3)),
    "mixed": (900, lambda n: chain(map(mixed_step, range(n)))),
    "wide-chain": (300, wide_chain),
    "incremental": (990, incremental),
    "scripts": (200, lambda n: chain({"type": "js", "input": "@", "script": "return record;"} for _ in range(n))),
    "inputs": (990, inputs),
    "joins": (300, lookups),
    "diamonds": (300, diamonds),
    "wide-union": (900, wide_union),
    "exports": (450, lambda n: outputs(n, lambda name: {"type": "export", "path": f"out/{name}.csv"})),
    "writes": (450, lambda n: outputs(n, lambda name: {"type": "write", "connection": "lite", "table": name})),
    **{f"{e}-files": (2000, lambda n, e=e: through(e, 5, n)) for e in ("csv", "jsonl", "parquet")},  # type: ignore[misc]
}


def write_nodes(nodes: Nodes) -> None:
    Path("flows/flow.yaml").write_text(json.dumps({"nodes": nodes}))


def seconds_of(program: Path, arguments: list[str]) -> float:
    """A command that does not end in time takes infinitely long."""
    if arguments[0] == "run":
        shutil.rmtree("mart", ignore_errors=True)
    start = time.perf_counter()
    try:
        done = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=MOST_SECONDS)
    except subprocess.TimeoutExpired:
        return float("inf")
    if done.returncode != 0:
        sys.exit(f"This failed: {' '.join(arguments)}\n{done.stderr[:2000]}")
    return time.perf_counter() - start


def measure(program: Path, job: str, size: int, repeats: int, urls: dict[str, str]) -> list[float]:
    with workspace():
        connections = {name: {"url": url, "output": True} for name, url in urls.items()}
        Path("millrace.yaml").write_text(json.dumps({"connections": connections}))
        shape = JOBS[job][1](size)
        used = json.dumps(shape.nodes).count('"other"') > 1
        nodes = {name: node for name, node in shape.nodes.items() if used or name != "other"}
        write_nodes({"out": {"type": "export", "input": "it", "path": "result.csv"}} | nodes)
        times = [statistics.median(seconds_of(program, it) for _ in range(repeats)) for it in COMMANDS.values()]
        result = Path("result.csv")
        text = (
            result.read_text() if result.exists() else output_of(str(program), "query", "from result", "--format=csv")
        )
        header, *rows = csv.reader(text.splitlines())
        if (len(rows), len(header)) != (shape.rows, shape.columns):
            sys.exit(f"The result of '{job}' has {len(rows)} rows and {len(header)} columns.")
        return times


def grows_in_step(program: Path, job: str, repeats: int) -> bool:
    """Prints the job's line, and returns whether each command keeps the limit."""
    size = JOBS[job][0]
    urls = {"lite": "sqlite:///lite.db"}
    with contextlib.ExitStack() as stack:
        if job == "postgres":
            urls["server"] = stack.enter_context(servers.postgres()).url()
        if job == "mysql":
            server = stack.enter_context(servers.mysql())
            server.connect().cursor().execute("create database wide")
            urls["server"] = server.url("wide")
        pairs = list(zip(*(measure(program, job, n, repeats, urls) for n in (size // GROWTH, size)), strict=True))
    is_met = all(large / small <= LIMIT for small, large in pairs)
    shown = "".join(f"{large:8.2f} s{large / small:6.1f}" for small, large in pairs)
    print(f"{job:18}{size:6}{shown}{'' if is_met else '  MISSED'}", flush=True)
    return is_met


def long_chain(program: Path, repeats: int) -> bool:
    """Compares a chain of 40 calculate nodes with one hand-written query."""
    length = 40
    with workspace():
        duckdb(
            "copy (select range as id, range % 1000 as n, (range % 9973 / 100)::decimal(9,2) as price, "
            "'note ' || range as note from range(1000000)) to 'in.csv'"
        )
        nodes: Nodes = {"n0": {"type": "file", "path": "in.csv"}}
        value = "n"
        for i in range(1, length + 1):
            nodes[f"n{i}"] = calculate(n=f"(n * 3 + {i}) % 1009") | {"input": f"n{i - 1}"}
            value = f"({value} * 3 + {i}) % 1009"
        write_nodes(nodes | {"out": {"type": "export", "input": f"n{length}", "path": "out.csv"}})
        source = "read_csv('in.csv', types = {price: 'decimal(9,2)'})"
        job = Job(
            f"{length} calculate nodes",
            "flow",
            "one query of DuckDB",
            ["duckdb", "-c", f"copy (select id, {value} as n, price, note from {source}) to 'out.csv'"],
            lambda: Path("out.csv").unlink(missing_ok=True),
            lambda: duckdb("select count(*), sum(hash(id, n, price, note)) from 'out.csv'"),
            most_ratio=1.15,
        )
        print_heading("A chain over 1,000,000 rows")
        return compare(job, program, repeats)


def main() -> int:
    options = parse_options(__doc__)
    PROGRAM.append(options.program)
    jobs = options.jobs or [*JOBS, "long-chain"]
    print(f"The time at the larger size, and its ratio to that at a tenth; the limit is {LIMIT}")
    print(f"{'job':18}{'size':>6}{''.join(f'{command:>16}' for command in COMMANDS)}")
    met = [grows_in_step(options.program, job, options.repeats) for job in jobs if job in JOBS]
    if "long-chain" in jobs:
        met.append(long_chain(options.program, options.repeats))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
