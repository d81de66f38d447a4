import { expect, test } from "vitest";
import { serve } from "../server";
import { box, button, dialog, group, link, node, openTab, pick, press, save, see, signIn, type } from "./browser";

const STAGE = `nodes:
  src: {type: file, path: files/a.csv, types: {n: integer}, on_error: reject}
  twice: {type: calculate, input: src, columns: {doubled: n * 2}}
  out: {type: write, input: twice, table: raw}
`;
const TOTALS = `nodes:
  src: {type: table, connection: mart, table: raw}
  it: {type: aggregate, input: src, aggregates: [{fn: sum, column: doubled, as: total}]}
  out: {type: write, input: it, table: totals, existing: truncate}
`;
const FILES = {
  "files/a.csv": "id,n\n12345678901234567,5\n9007199254740993,K9\n",
  "flows/stage.yaml": STAGE,
  "flows/totals.yaml": TOTALS,
};

test("a preview becomes a test, which fails when the flow changes, and a save warns of the flows that it breaks", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "flows/stage");
  await node(page, "twice").click();
  await press(page, "Save as a test");
  await press(dialog(page), "Add the test");
  await see(page, "The test is added");
  await save(page);
  expect(server.millrace("test")).toContain("1 passed");
  await openTab(page, "YAML");
  await type(page.locator(".cm-content"), server.read("flows/stage.yaml").replace("doubled: n * 2", "tripled: n * 3"));
  await openTab(page, "Tests");
  await see(group(page, "twice"), "No column 'doubled'");
  await press(page, "Save");
  await see(dialog(page), "mart.raw loses the column doubled.");
  await see(dialog(page), "totals");
  await press(dialog(page), "Cancel");
  expect(server.read("flows/stage.yaml")).toContain("n * 2");
});

test("the map runs a chain and follows a column, and a rejected row is corrected in its grid", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "map");
  await node(page, "flow totals").click();
  await press(page, "Run with what feeds it");
  await see(node(page, "asset mart.totals"), "Success");
  await node(page, "asset mart.totals").click();
  await pick(page, "Column", "total");
  await see(group(page, "Lineage"), "files/a.csv (n)");
  await type(box(page, "Search flows, tables and columns"), "nothing like it");
  await node(page, "flow totals").waitFor({ state: "detached" });

  await page.goto(`${server.origin}/#/runs/1`);
  await openTab(page, /Rejected rows/);
  await type(box(page, "n of row 1"), "9");
  server.write("files/a.csv", "id,n\n9007199254740993,1\n");
  server.millrace("run", "stage");
  await press(page, "Replay the chosen rows");
  await see(page, "1 may be in");
  await page.getByRole("checkbox", { name: "Force" }).check();
  await press(page, "Replay the chosen rows");
  await see(page, "No rejected rows are left");
  expect(server.millrace("query", "select id, doubled from raw where n = 9", "--format", "csv")).toContain(
    "9007199254740993,18",
  );
});

test("the calendar shows a failed period, and the same button runs only that one again", async () => {
  const flow = 'nodes:\n  src: {type: file, path: "files/${today}.csv"}\n  out: {type: write, input: src, table: t}\n';
  const server = await serve({ "flows/f.yaml": flow, "files/2026-02-28.csv": "n\n1\n" });
  const page = await signIn(server, "flows/f?tab=backfill&from=2026-02-28&to=2026-03-01");
  await press(page, "Run the periods");
  await link(page, "2026-03-01: Failed").waitFor();
  server.write("files/2026-03-01.csv", "n\n2\n");
  await press(page, "Run the periods");
  await see(page, "2 of 2 periods have succeeded");
  await see(page, /^March 2026$/);
  expect(await button(page, "Run the periods").isDisabled()).toBe(true);
  expect(server.millrace("query", "select sum(n) as s from t", "--format", "csv")).toBe("s\n3\n");
});
