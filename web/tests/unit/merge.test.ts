import { expect, test } from "vitest";
import { advance, combined, draftOf, rebased, undone, type History } from "../../src/flow/history";

const historyOf = (first: string, ...texts: string[]): History =>
  texts.reduce((history: History, text) => advance(history, draftOf(text)), {
    past: [],
    present: draftOf(first),
    future: [],
  });

test("no undo takes back another's edit", () => {
  const mine = historyOf("a: 1\nb: 1\nc: 1\n", "a: 2\nb: 1\nc: 1\n", "a: 2\nb: 2\nc: 1\n");
  const history = rebased(mine, mine.present, draftOf("a: 2\nb: 3 # theirs\nc: 3\n"));
  expect(history.past.map((it) => it.text)).toEqual(["a: 1\nb: 3 # theirs\nc: 3\n"]);
  expect(undone(undone(history)).present.text).toBe("a: 1\nb: 3 # theirs\nc: 3\n");
});

test("undo keeps a node that another has changed since I added it", () => {
  const mine = historyOf("nodes: {a: {n: 1}}", "nodes: {a: {n: 1}, b: {n: 1}}");
  expect(rebased(mine, mine.present, draftOf("nodes: {a: {n: 1}, b: {n: 2}}")).past).toEqual([]);
});

test.each<[string, string, string, string | undefined]>([
  ["other settings", "a: 2\nb: 1\n", "a: 1\nb: 2 # theirs\n", "a: 2\nb: 2 # theirs\n"],
  ["my comment", "a: 2 # mine\nb: 1\n", "a: 1\nb: 2\n", "a: 2 # mine\nb: 2\n"],
  ["new keys", "a: 1\nx: 1\nb: 1\n", "a: 1\nb: 1\ny: 1\n", "a: 1\nx: 1\nb: 1\ny: 1\n"],
  ["a removal", "b: 1\n", "a: 1\nb: 2\n", "b: 2\n"],
  ["the same setting", "a: 2\nb: 1\n", "a: 3\nb: 1\n", undefined],
  ["a changed setting that I removed", "b: 1\n", "a: 3\nb: 1\n", undefined],
  ["comments on both sides", "a: 1 # mine\nb: 1\n", "a: 1\nb: 1 # theirs\n", undefined],
  ["a new order", "b: 1\na: 1\n", "a: 1\nb: 2\n", undefined],
  ["broken YAML", "a: [", "a: 1\nb: 2\n", undefined],
])("two edits are combined only if nothing is lost: %s", (_, mine, theirs, expected) => {
  expect(combined(draftOf("a: 1\nb: 1\n"), draftOf(mine), draftOf(theirs))?.text).toBe(expected);
});
