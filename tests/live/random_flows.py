"""Seeded random flows of every kind of node, whose result depends neither on the order of rows nor on rounding."""

import contextlib
import itertools
from dataclasses import dataclass, replace

from harness import node

# The kinds of columns. A `double` is a multiple of a quarter, so its sums are exact. A `real` is never summed.
# An `other` has a type that the seed chooses, and is only compared.
INTEGER, DECIMAL, DOUBLE, REAL, TEXT, OTHER = "integer", "decimal", "double", "real", "text", "other"
SUMMABLE = (INTEGER, DECIMAL, DOUBLE)
COLUMNS = {"id": INTEGER, "k": INTEGER, "g": TEXT, "n": DECIMAL, "f": DOUBLE, "o": OTHER}
MOST_ROWS = 20_000
MOST_COLUMNS = 8

REUSABLE = {
    "output": "counted",
    "nodes": {
        "rows": node("input"),
        "counted": node("aggregate", input="rows", group_by=["value"], aggregates=[{"fn": "count", "as": "copies"}]),
    },
}


@dataclass(frozen=True)
class Rows:
    """What is known of a node's rows."""

    name: str
    columns: dict
    most: int  # A bound on their count.
    has_own_key: bool = False  # True if a write with `mode: upsert` needs no `keys`.


class Unfit(Exception):
    """The rows have no column for this step, or it would give too many."""


class RandomFlow:
    """Each public method before `grow` is one kind of step, which it adds after `rows`."""

    def __init__(self, chance, tables):
        self.chance, self.nodes, self.numbers = chance, {}, itertools.count()
        self.made = list(tables)

    def _name(self, start="c"):
        return f"{start}{next(self.numbers)}"

    def _add(self, kind, rows, schema=None, most=None, has_own_key=False, /, **settings):
        if (most or 0) > MOST_ROWS:
            raise Unfit
        name = self._name(kind)
        self.nodes[name] = node(kind, **settings)
        return Rows(name, rows.columns if schema is None else schema, most or rows.most, has_own_key)

    def _then(self, kind, rows, schema=None, most=None, has_own_key=False, /, **settings):
        return self._add(kind, rows, schema, most, has_own_key, input=rows.name, **settings)

    def _column(self, rows, *kinds):
        names = [name for name, kind in rows.columns.items() if not kinds or kind in kinds]
        if not names:
            raise Unfit
        return self.chance.choice(names)

    def _some(self, rows, least=0, most=2):
        return self.chance.sample(list(rows.columns), min(self.chance.randint(least, most), len(rows.columns)))

    def _order(self, rows):
        """All columns, so that only equal rows tie."""
        return [{"column": name, "desc": self.chance.random() < 0.4} for name in self._some(rows, 99, 99)]

    def _condition(self, rows):
        name = self._column(rows)
        tests = ["< 'b'", "<> 'a'", "like '%a%'"] if rows.columns[name] == TEXT else ["> 1", "< 3", "<> 2"]
        tests = ["is null"] if rows.columns[name] == OTHER else tests
        test = f"{name} {self.chance.choice([*tests, 'is not null'])}"
        return test if self.chance.random() < 0.6 else f"{test} or {self._column(rows)} is null"

    def _other(self, rows):
        """Some earlier rows, under names that `rows` do not have."""
        other = self.chance.choice(self.made)
        names = {name: self._name() for name in other.columns}
        return self._then("rename", other, {names[name]: kind for name, kind in other.columns.items()}, columns=names)

    def _keys(self, rows, other):
        keys = {}
        for _ in range(self.chance.choice([1, 1, 1, 2])):
            name = self._column(rows, INTEGER, TEXT, self.chance.choice([INTEGER, DECIMAL, DOUBLE, OTHER]))
            keys[name] = self._column(other, rows.columns[name])
        return keys

    def _statistic(self, rows, functions):
        """The settings of an aggregate, and the kind of its result."""
        function = self.chance.choice(functions)
        if function == "count" and self.chance.random() < 0.5:
            return {"fn": function}, INTEGER
        takes_numbers = function.endswith(("sum", "avg")) or function in ["median", "percentile", "share"]
        name = self._column(rows, *(SUMMABLE if takes_numbers else (TEXT, INTEGER) if function == "concat" else ()))
        kind = rows.columns[name]
        if function.endswith("sum"):
            kind = DOUBLE if kind == DOUBLE else DECIMAL
        elif takes_numbers:
            kind = REAL
        kind = {"count": INTEGER, "count_distinct": INTEGER, "concat": TEXT}.get(function, kind)
        more = {"percentile": {"fraction": 0.25}, "moving_sum": {"rows": 2}, "moving_avg": {"rows": 3}}
        return {"fn": function, "column": name, **more.get(function, {})}, kind

    def _aggregate(self, rows):
        running = ["sum", "avg", "min", "max", "count", "count_distinct"]
        item, kind = self._statistic(rows, [*running * 3, "median", "percentile", "first", "last", "concat"])
        if item["fn"] in ["first", "last", "concat"]:
            item["order_by"] = self._order(rows)
        return item | ({"where": self._condition(rows)} if self.chance.random() < 0.2 else {}), kind

    def _shortened(self, rows):
        """Keeps a text that joins many others from growing with each step."""
        texts = {name: f"left({name}, 12) || length({name})" for name, kind in rows.columns.items() if kind == TEXT}
        return replace(self._then("calculate", rows, columns=texts), has_own_key=False)

    def filter(self, rows):
        return self._then(
            "filter", rows, where=self._condition(rows), action=self.chance.choice(["keep"] * 3 + ["discard"])
        )

    def select(self, rows):
        names = self._some(rows, 1, 4)
        return self._then("select", rows, {name: rows.columns[name] for name in names}, columns=names)

    def calculate(self, rows):
        name = self._column(rows, *SUMMABLE, TEXT)
        kind = rows.columns[name]
        formulas = (
            [f"upper({name})", f"coalesce({name}, 'a')"] if kind == TEXT else [f"{name} % 3", f"coalesce({name}, 1)"]
        )
        target = self.chance.choice([name, self._name()])
        return self._then(
            "calculate", rows, rows.columns | {target: kind}, columns={target: self.chance.choice(formulas)}
        )

    def cast(self, rows):
        name = self._column(rows, INTEGER, TEXT)
        kind = INTEGER if rows.columns[name] == TEXT else TEXT
        on_error = self.chance.choice(["set_null", "reject"])
        return self._then("cast", rows, rows.columns | {name: kind}, columns={name: kind}, on_error=on_error)

    def fields(self, rows):
        name = self._name()
        return self._then("fields", rows, rows.columns | {name: INTEGER}, add=[{"name": name, "value": 1}])

    def add_time(self, rows):
        return self._then("fields", self._then("add_time", rows, column="stamp"), drop=["stamp"])

    def validate(self, rows):
        on_error = self.chance.choice(["set_null", "reject"])
        return self._then("validate", rows, rules={"rule": self._condition(rows)}, on_error=on_error)

    def check(self, rows):
        return self._then("assert", rows, **self.chance.choice([{"rows": {"max": 10**9}}, {"total": "count(*) >= 0"}]))

    def union(self, rows):
        other = self.chance.choice(self.made)
        if any(other.columns.get(name, kind) != kind for name, kind in rows.columns.items()) or other.name == rows.name:
            raise Unfit
        return self._add(
            "union", rows, rows.columns | other.columns, rows.most + other.most, inputs=[rows.name, other.name]
        )

    def join(self, rows):
        other = self._other(rows)
        if self.chance.random() < 0.5:
            rows, other = other, rows
        how = self.chance.choice(["inner", "left", "right", "full", "semi", "anti", "cross"])
        settings = {} if how == "cross" or self.chance.random() < 0.1 else {"keys": self._keys(rows, other)}
        most = rows.most * other.most // (4 if settings else 1) + rows.most + other.most
        if how != "cross" and (not settings or self.chance.random() < 0.3):
            name = self._column(rows, INTEGER, TEXT)
            settings["condition"] = (
                f"l.{name} {self.chance.choice(['<', '<>'])} r.{self._column(other, rows.columns[name])}"
            )
        columns = rows.columns if how in ["semi", "anti"] else rows.columns | other.columns
        most = rows.most if how in ["semi", "anti"] and most <= 10 * MOST_ROWS else most
        return self._add("join", rows, columns, most, left=rows.name, right=other.name, how=how, **settings)

    def lookup(self, rows):
        other = self._other(rows)
        keys = self._keys(rows, other)
        table = self._then("sort", other, by=self._order(other), per=sorted(set(keys.values())), limit=1)
        name = self._column(other, *SUMMABLE, TEXT)
        unmatched = self.chance.choice([{"default": {}}, {"default": {name: 1}}, {"on_error": "reject"}])
        columns = rows.columns | {name: other.columns[name]}
        return self._then("lookup", rows, columns, table=table.name, keys=keys, columns=[name], **unmatched)

    def aggregate(self, rows):
        groups = self._some(rows)
        items = {self._name(): self._aggregate(rows) for _ in range(self.chance.randint(0 if groups else 1, 3))}
        columns = {name: rows.columns[name] for name in groups} | {name: kind for name, (_, kind) in items.items()}
        aggregates = [item | {"as": name} for name, (item, _) in items.items()]
        most = rows.most if groups else 1
        result = self._then("aggregate", rows, columns, most, bool(groups), group_by=groups, aggregates=aggregates)
        return self._shortened(result) if any(item["fn"] == "concat" for item in aggregates) else result

    def spread(self, rows):
        """A standard deviation's last digits depend on the order of the rows."""
        groups, name = self._some(rows), self._name()
        item = {"fn": "stddev", "column": self._column(rows, *SUMMABLE), "as": name}
        columns = {group: rows.columns[group] for group in groups} | {name: REAL}
        result = self._then("aggregate", rows, columns, group_by=groups, aggregates=[item])
        return self._then("calculate", result, columns={name: f"floor({name} * 3.14159 + 0.123)"})

    def window(self, rows):
        columns, items = dict(rows.columns), []
        for _ in range(self.chance.randint(1, 2)):
            functions = ["lag", "lead", "fill_down", "running_sum", "running_avg", "moving_sum", "moving_avg", "share"]
            item, kind = self._statistic(rows, [*functions, "sum", "max", "count", "count_distinct", "first", "last"])
            if self.chance.random() < 0.3:
                numberings = [{"fn": "row_number"}, {"fn": "rank"}, {"fn": "dense_rank"}, {"fn": "ntile", "buckets": 3}]
                item, kind = self.chance.choice(numberings), INTEGER
            items.append(item | {"as": self._name()})
            columns[items[-1]["as"]] = kind
        return self._then(
            "window", rows, columns, partition_by=self._some(rows), order_by=self._order(rows), columns=items
        )

    def sort(self, rows):
        limit = {"limit": self.chance.choice([0, 1, 1, 2, 3, 5, 20])} if self.chance.random() < 0.8 else {}
        per = {"per": self._some(rows, 1)} if self.chance.random() < 0.5 else {}
        return self._then("sort", rows, by=self._order(rows), **limit, **per)

    def dedupe(self, rows):
        if self.chance.random() < 0.3:
            return self._then("dedupe", rows)
        latest = self._column(rows)
        keys = [name for name in self._some(rows, 1) if name != latest]
        if not keys:
            raise Unfit
        # The latest rows of a key may tie, so they have no other column.
        narrow = self._then(
            "select", rows, {name: rows.columns[name] for name in [*keys, latest]}, columns=[*keys, latest]
        )
        return self._then("dedupe", narrow, None, None, True, keys=keys, latest_by=latest)

    def _pivot(self, rows, *kinds):
        turned = self._column(rows, *kinds)
        item, kind = self._statistic(rows, ["sum", "avg", "min", "max", "count", "count_distinct", "median"])
        groups = [name for name in self._some(rows) if name != turned]
        value = {"value": item["column"]} if "column" in item else {}
        return {"group_by": groups, "column": turned, "fn": item["fn"], **value}, kind

    def pivot(self, rows):
        settings, kind = self._pivot(rows, INTEGER, TEXT)
        choices = ["a", "b", None] if rows.columns[settings["column"]] == TEXT else [1, 2, None]
        values = [{"value": value, "as": self._name()} for value in choices]
        columns = {name: rows.columns[name] for name in settings["group_by"]} | {it["as"]: kind for it in values}
        return self._then("pivot", rows, columns, **settings, values=values)

    def unpivot(self, rows):
        kind = rows.columns[self._column(rows, INTEGER, TEXT, DOUBLE)]
        turned = [name for name in rows.columns if rows.columns[name] == kind][:2]
        label, value = self._name(), self._name()
        columns = {name: it for name, it in rows.columns.items() if name not in turned} | {label: TEXT, value: kind}
        settings = {"name_column": label, "value_column": value, "drop_nulls": self.chance.random() < 0.5}
        return self._then("unpivot", rows, columns, rows.most * 2, columns=turned, **settings)

    def split(self, rows):
        name, new = self._column(rows, TEXT), self._name()
        if self.chance.random() < 0.5:
            return self._then(
                "split", rows, rows.columns | {new: INTEGER}, rows.most * 2, column=name, delimiter=",", index=new
            )
        settings = {"into": [new], "keep": True, "drop_extra": True}
        return self._then("split", rows, rows.columns | {new: TEXT}, column=name, delimiter=",", **settings)

    def unwind(self, rows):
        """Gathers a column into a list for each group, and unwinds that."""
        name, index = self._column(rows), self._name()
        groups = [group for group in self._some(rows) if group != name]
        item = {"fn": "list", "column": name, "order_by": [name], "as": name}
        listed = self._then("aggregate", rows, group_by=groups, aggregates=[item])
        columns = {it: rows.columns[it] for it in [*groups, name]} | {index: INTEGER}
        return self._then("unwind", listed, columns, path=name, index=index)

    def nest(self, rows):
        other, path = self._other(rows), self._name()
        child = {"input": other.name, "keys": self._keys(rows, other), "as": "array", "path": path}
        nested = self._then("nest", rows, children=[child | {"array_keys": list(other.columns)}])
        formula = f"len({path}) || ' ' || coalesce(({path}[1].{self._column(other, INTEGER, TEXT)})::text, '')"
        return self._then("calculate", nested, rows.columns | {path: TEXT}, columns={path: formula})

    def query(self, rows):
        other, name = self.chance.choice(self.made), self._column(rows)
        theirs = self._column(other, rows.columns[name])
        least = f"select min({theirs}) from {other.name}"
        matches = f"from {other.name} r where r.{theirs} = l.{name}"
        query = self.chance.choice(
            [
                f"select * from {rows.name} where {name} > ({least})",
                f"select distinct * from {rows.name} l where not exists ({matches})",
            ]
        )
        return self._add("query", rows, inputs=sorted({rows.name, other.name}), query=query)

    def query_of_one(self, rows):
        """A query whose clauses follow changes as steps of their own."""
        name, value, new = self._column(rows), self._column(rows, *SUMMABLE), self._name()
        kind, table = rows.columns[name], f"{rows.name} where {self._condition(rows)}"
        total = DOUBLE if rows.columns[value] == DOUBLE else DECIMAL
        order = ", ".join(f"{it} {self.chance.choice(['desc', 'nulls first', ''])}" for it in self._some(rows, 99, 99))
        function = self.chance.choice([f"sum({value})", f"max({value})", f"quantile_disc({value}, 0.5)"])
        query, columns = self.chance.choice(
            [
                (f"select *, {value} + 1 as {new} from {table}", rows.columns | {new: rows.columns[value]}),
                (f"select {name}, {function} as {new} from {table} group by 1", {name: kind, new: total}),
                (f"select distinct {name} from {table}", {name: kind}),
                (f"select * from {table} order by {order} limit 3", rows.columns),
                (f"select *, sum({value}) over (partition by {name}) {new} from {table}", rows.columns | {new: total}),
            ]
        )
        return self._add("query", rows, columns, inputs=[rows.name], query=query)

    def query_of_two(self, rows):
        other = self._other(rows)
        how = self.chance.choice(["inner", "left", "right", "full"])
        keys = " and ".join(f"l.{left} = {right}" for left, right in self._keys(rows, other).items())
        query = f"select * from {rows.name} l {how} join {other.name} on {keys} and ({self._condition(other)})"
        most = rows.most * other.most // 4 + rows.most + other.most
        return self._add("query", rows, rows.columns | other.columns, most, inputs=[rows.name, other.name], query=query)

    def script(self, rows):
        name = self._column(rows, INTEGER)
        kind, script = self.chance.choice(
            [
                ("js", f"if (record.{name} === 2) return; return record.{name} === 1 ? [record, record] : record;"),
                ("js", f"if (record.{name} > 1) record.{name} = 0; return record;"),
                ("python", f"return None if record['{name}'] == 3 else record"),
            ]
        )
        return self._then(kind, rows, None, rows.most * 2, script=script)

    def use(self, rows):
        name = self._column(rows)
        one = self._then("select", rows, columns=[{"column": name, "as": "value"}])
        used = self._add("use", rows, flow="counts", inputs={"rows": one.name})
        names = {"value": self._name(), "copies": self._name()}
        return self._then("rename", used, {names["value"]: rows.columns[name], names["copies"]: INTEGER}, columns=names)

    def _narrowed(self, rows):
        names = self._some(rows, 4, MOST_COLUMNS - 1)
        return self._then("select", rows, {name: rows.columns[name] for name in names}, columns=names)

    def grow(self, length):
        """Adds a chain of steps after some earlier rows, and returns its end."""
        names = [name for name in vars(RandomFlow) if name[0] != "_" and name not in ["grow", "open_pivot", "grouped"]]
        steps = [getattr(RandomFlow, name) for name in [*names, *["join", "aggregate"] * 4, "sort", "window", "dedupe"]]
        rows = self.chance.choice(self.made)
        while length > 0:
            before = dict(self.nodes)
            try:
                rows = self.chance.choice(steps)(self, rows)
            except Unfit:
                self.nodes = before
                continue
            rows = self._narrowed(rows) if len(rows.columns) > MOST_COLUMNS else rows
            self.made.append(rows)
            length -= 1
        return rows

    def open_pivot(self, rows):
        """A pivot whose columns follow the data, so that no step can come after it."""
        few = self._then("calculate", rows, columns={"turned": f"'v' || {self._column(rows, INTEGER)} % 5"})
        settings, _ = self._pivot(rows, INTEGER)
        return self._then("pivot", few, **settings | {"column": "turned", "group_by": self._some(rows, 1)})

    def grouped(self, rows):
        """An aggregate that has groups, which are a write's key."""
        while True:
            with contextlib.suppress(Unfit):
                if (result := self.aggregate(rows)).has_own_key:
                    return result
