import { describe, expect, test } from "vitest";
import { parse } from "../../src/flow/parse";
import { print } from "../../src/flow/print";
import { rewrite } from "../../src/flow/rewrite";
import {
  asDict,
  asList,
  children,
  dict,
  entries,
  getIn,
  isDict,
  isList,
  keys,
  numeral,
  renameKey,
  same,
  setIn,
  type Dict,
  type Path,
  type Value,
} from "../../src/flow/value";

const FLOW = `# Revenue.
version: 1
params: {since: 2026-01-01, rate: 1.50, code: 007}   # defaults

nodes:
  # Inputs
  orders:    {type: file, path: "files/orders.csv"}  # daily
  big:
    type: filter   # only the large ones
    input: orders

    where: amount > 100
  totals:
    type: aggregate
    input: big
    group_by: [
      region,  # first
      # then
      city
    ]
    aggregates:
    - {fn: count, as: orders}
    # money
    - fn: sum
      column: amount
  tidy:
    type: js
    input: totals
    script: |  # kept short
      record.n = 1;

      return record;
    note:
# The end.
`;

const change = (text: string, path: Path, value: Value | undefined) =>
  rewrite(text, setIn(asDict(parse(text)), path, value));

describe("one change touches its own text and no other", () => {
  test.each<[string, Path, Value | undefined, string, string]>([
    ["in braces, keeping its quotes", ["nodes", "orders", "path"], "files/x.csv", "orders.csv", "x.csv"],
    ["beside a comment", ["nodes", "big", "type"], "select", "type: filter ", "type: select "],
    ["beside numbers", ["params", "since"], "2027-01-01", "2026-01-01", "2027-01-01"],
    ["a new setting in braces", ["nodes", "orders", "delimiter"], ";", '.csv"}', '.csv", delimiter: ";"}'],
    ["a new setting in a block", ["nodes", "big", "action"], "discard", "> 100\n", "> 100\n    action: discard\n"],
    ["a removed setting", ["nodes", "big", "input"], undefined, "    input: orders\n", ""],
    ["the first in braces removed", ["params", "since"], undefined, "since: 2026-01-01, ", ""],
    ["an empty setting filled", ["nodes", "tidy", "note"], "hello", "note:", "note: hello"],
    ["an item of a list over several lines", ["nodes", "totals", "group_by", 1], "town", "city", "town"],
    ["an item of a list", ["nodes", "totals", "aggregates", 1, "column"], "net", "column: amount", "column: net"],
    [
      "a new item",
      ["nodes", "totals", "aggregates", 2],
      dict({ fn: "min" }),
      "column: amount\n",
      "column: amount\n    - {fn: min}\n",
    ],
    ["a line of a script", ["nodes", "tidy", "script"], "record.n = 2;\n\nreturn record;\n", "n = 1", "n = 2"],
    ["a text that needs quotes", ["nodes", "big", "where"], "a: b # c", "amount > 100", '"a: b # c"'],
    [
      "a new node",
      ["nodes", "out"],
      dict({ type: "write", keys: ["id"] }),
      "note:\n",
      "note:\n  out:\n    type: write\n    keys: [id]\n",
    ],
  ])("%s", (_, path, value, before, after) => {
    expect(change(FLOW, path, value)).toBe(FLOW.replace(before, after));
    expect(change("\ufeff" + FLOW.replaceAll("\n", "\r\n"), path, value)).toBe(
      "\ufeff" + FLOW.replace(before, after).replaceAll("\n", "\r\n"),
    );
  });
});

describe("a comment outlives the setting beside it", () => {
  test.each<[string, string, Path, Value | undefined, string]>([
    ["on its line", "a: 1\nb: 2  # why\nc: 3\n", ["b"], undefined, "a: 1\n# why\nc: 3\n"],
    ["on the first line", "n:\n  a: 1 # why\n  b: 2\n", ["n", "a"], undefined, "n:\n  # why\n  b: 2\n"],
    ["inside it", "a: 1\nw: # x\n  # y\n  b: 2 # z\n", ["w"], undefined, "a: 1\n# x\n# y\n# z\n"],
    ["inside a map that becomes a name", "w: # x\n  b: c # z\n", ["w"], "c", "w: c # x\n# z\n"],
    [
      "but not a text that looks like one",
      "a: 1\ns: |\n  # code\nt: 'x # y'\n",
      ["s"],
      undefined,
      "a: 1\nt: 'x # y'\n",
    ],
    ["but not a deleted node", "nodes:\n  a: {}\n  b: {} # gone\n", ["nodes", "b"], undefined, "nodes:\n  a: {}\n"],
  ])("%s", (_, text, path, value, expected) => {
    expect(change(text, path, value)).toBe(expected);
  });
});

test("no change gives the same text", () => {
  expect(rewrite(FLOW, asDict(parse(FLOW)))).toBe(FLOW);
});

test("a renamed node keeps its text", () => {
  const flow = asDict(parse(FLOW));
  expect(rewrite(FLOW, setIn(flow, ["nodes"], renameKey(flow.get("nodes"), "big", "large")))).toBe(
    FLOW.replace("  big:", "  large:"),
  );
});

test("items move with their comments", () => {
  const path = ["nodes", "totals", "aggregates"];
  expect(change(FLOW, path, asList(getIn(parse(FLOW), path)).toReversed())).toContain(
    "aggregates:\n    # money\n    - fn: sum\n      column: amount\n    - {fn: count, as: orders}\n",
  );
});

test("a script of several lines takes its node out of braces", () => {
  expect(change("nodes:\n  a: {type: js} # note\n", ["nodes", "a", "script"], "x;\ny;")).toBe(
    "nodes:\n  a: # note\n    type: js\n    script: |-\n      x;\n      y;\n",
  );
});

test("an alias keeps its value when its anchor changes or goes", () => {
  const text = "a: &same {n: 1}\nb: *same\nc: 2\n";
  expect(change(text, ["c"], numeral(3))).toBe("a: &same {n: 1}\nb: *same\nc: 3\n");
  expect(change(text, ["a", "n"], numeral(5))).toBe("a: &same {n: 5}\nb: {n: 1}\nc: 2\n");
  expect(change(text, ["a"], undefined)).toBe("b: {n: 1}\nc: 2\n");
});

test.each(["", "# Nothing yet.", "{}", '{"nodes": {"b": {"type": "values"}}}', "nodes: {}", "nodes:\n"])(
  "a node is added to %j",
  (text) => {
    const flow = setIn(asDict(parse(text)), ["nodes", "a"], dict({ type: "file" }));
    expect(same(parse(rewrite(text, flow)!), flow)).toBe(true);
  },
);

const TEXTS = [
  "",
  " a",
  "a ",
  "007",
  "1e3",
  "0x1F",
  "true",
  "null",
  "~",
  "no",
  "a: b",
  "a #b",
  "- a",
  "${x}",
  "a, b",
  "it's",
  '"',
  "'\"",
  "a\nb",
  "a\n",
  "a\n\n",
  " a\nb",
  "a\r\nb",
  "\t",
  "\u0085",
  "\u2028",
  "销售",
  "?",
  "*a",
  "&a",
  "!a",
  "|",
  ">",
  "%",
  "@",
  "---",
  "__proto__",
];

test.each(TEXTS)("the text %j comes back from every position", (text) => {
  const value = new Map<string, Value>([
    ["nodes", new Map([[text, dict({ own: text, list: [text], map: new Map([[text, text]]) })]])],
  ]);
  expect(same(parse(print(value)), value)).toBe(true);
});

test("random edits always give a text that means them", () => {
  let seed = 1;
  const random = (count: number) => (seed = (seed * 48271) % 2147483647) % count;
  const oneOf = <T>(items: readonly T[]) => items[random(items.length)]!;
  const fresh = (depth: number): Value =>
    [
      () => oneOf(TEXTS),
      () => numeral(random(9)),
      () => null,
      () => [fresh(depth + 1), fresh(depth + 1)],
      () => new Map([[oneOf(TEXTS), fresh(depth + 1)]]),
    ][random(depth > 1 ? 3 : 5)]!();
  const edit = (value: Value, depth: number): Value => {
    if (children(value).length === 0 || (depth > 0 && random(8) === 0)) return fresh(0);
    const items: [string, Value][] = isList(value) ? value.map((it) => ["", it]) : entries(value);
    const at = random(items.length);
    const [key, child] = items[at]!;
    const next =
      [
        () => items.toSpliced(at, items.length > 1 ? 1 : 0),
        () => items.toSpliced(random(items.length + 1), 0, [oneOf(TEXTS), fresh(0)]),
        () => items.toReversed(),
        () => items.with(at, [oneOf(TEXTS), child]),
      ][random(12)]?.() ?? items.with(at, [key, edit(child, depth + 1)]);
    return isDict(value) ? new Map(next) : next.map(([, it]) => it);
  };
  for (let round = 0; round < 300; round++) {
    let [text, flow] = [FLOW, parse(FLOW) as Dict];
    for (let step = 0; step < 4; step++) {
      flow = asDict(edit(edit(flow, 0), 0));
      const next = rewrite(text, flow);
      expect(next, `${text}\n${print(flow)}`).toMatch(/^# Revenue\.\n.*# The end\.\n$/s);
      const keepsNodes = keys(getIn(parse(text), ["nodes"])).every((id) => keys(flow.get("nodes")).includes(id));
      const comments = (of: string) => of.match(/# [A-Za-z][\w .]+$/gm)?.sort();
      if (keepsNodes) expect(comments(next!), `${text}\n${next}`).toEqual(comments(text));
      text = next!;
    }
  }
});
