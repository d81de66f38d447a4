import { expect, test } from "vitest";
import { postgres, serve } from "../server";
import { box, choose, dialog, node, openTab, pick, press, row, see, signIn, type } from "./browser";

test("a new dataset asks before it takes a table, offers keys and a cursor, and shows what a save finds", async () => {
  const { url, sql } = await postgres();
  sql("create table s (id int, memo text); insert into s values (1, 'a')");
  const server = await serve({
    "millrace.yaml": `connections: {shop: {url: '${url}'}}`,
    "flows/old.yaml": "nodes: {src: {type: values, rows: [{n: 1}]}, out: {type: write, input: src, table: orders}}",
    "flows/reader.yaml":
      "nodes: {src: {type: dataset, name: orders}, few: {type: filter, input: src, where: memo > 'a'}}",
  });
  server.millrace("run", "old");
  const page = await signIn(server, "datasets");
  await press(page, "New dataset");
  await type(box(dialog(page), "Name"), "orders");
  await pick(dialog(page), "Source", "shop");
  await pick(dialog(page), "Table", "s");
  await press(dialog(page), "Create");
  await see(page, "The mart already has a table orders");
  await press(dialog(page), "Drop table");
  await see(row(page, "memo"), "text");

  await openTab(page, "Update settings");
  await pick(page, "Update by keys", /^id/);
  await see(page, "New rows of source");
  await pick(page, "Cursor columns", /^id/);
  await press(page, "Update now");
  await expect.poll(() => server.read("flows/orders.yaml")).toMatch(/incremental:[^]*id[^]*keys:/);
  await expect.poll(() => server.millrace("mart", "list")).toContain("orders");

  sql("alter table s drop memo");
  await server.api("POST /datasets/orders/update", {});
  await see(page, /^dataset.from: The field 'memo'/);
  await type(box(page, "Group"), "sales", "Enter");
  await press(page, "Save");
  await see(dialog(page), "This affects the flow reader");
  await see(dialog(page), /No column 'memo'/);
  expect(server.read("flows/orders.yaml")).toContain("memo");
  await press(dialog(page), "Apply the changes");
  await expect.poll(() => server.read("flows/orders.yaml")).not.toContain("memo");
});

test("a merged table keeps its labels, warns of a gap, and is dropped", async () => {
  const server = await serve({
    "flows/load.yaml": `params: {city: Oslo}
nodes:
  src: {type: file, path: files/a.csv, incremental: {columns: [id]}}
  out: {type: write, input: src, table: t, meta: {city: $city}}
`,
  });
  for (const [city, rows] of Object.entries({ Oslo: "1\n", Rome: "1\n2\n3\n" })) {
    server.write("files/a.csv", "id\n" + rows);
    server.millrace("run", "load", "--param", `city=${city}`);
  }
  const page = await signIn(server, "flows/load");
  await node(page, "src").click();
  await see(page, "An incremental input shows only the rows that the next run would load.");

  await page.goto(`${server.origin}/#/mart/t`);
  await press(page, "Merge small files");
  await see(page, "Merged 2 files into 1.");
  await openTab(page, "Labels");
  await expect.poll(() => row(page, "Rome").getByRole("cell").nth(2).textContent()).toBe("2");
  await see(page, "Oslo");

  await openTab(page, "Batches");
  await press(page, "Drop batch 0");
  await see(dialog(page), /Only a full refresh will load these rows again/);
  await press(dialog(page), "Cancel");

  await choose(page, "Actions for t", "Drop table");
  await press(dialog(page), "Drop table");
  await see(page, "The mart is empty");
});

test("a dataset's page says that it has been renamed, and Enter saves its edits under the new name", async () => {
  const server = await serve({
    "flows/old.yaml": "nodes: {src: {type: values, rows: [{n: 1}]}}\ndataset: {from: src, import: true}\n",
  });
  const page = await signIn(server, "datasets/old?tab=settings");
  await type(box(page, "Group"), "sales", "Tab");
  await server.api("POST /flows/old/rename", { name: "fresh" });
  await see(page, "This flow has been renamed to fresh.");
  await press(page, "Keep my changes");
  await dialog(page).locator("input:focus").waitFor();
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "fresh" }).waitFor();
  expect(server.read("flows/fresh.yaml")).toContain("group: sales");
});
