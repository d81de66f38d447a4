import { expect, test } from "vitest";
import { mysql, PASSWORD, postgres, serve } from "../server";
import { box, button, choose, dialog, group, node, pick, press, row, see, signIn, type } from "./browser";

const FLOW = `nodes:
  source: {type: table, connection: shop, table: s}
  other: {type: values, rows: [{id: 1, city: Oslo}]}
  kept: {type: filter, input: source, where: id < 9}
  both: {type: join, left: kept, right: other, keys: [id], how: left}
  out: {type: write, input: both, connection: shop, table: t, mode: upsert, keys: [id], undo: true}
`;

test.for([
  ["PostgreSQL", postgres],
  ["MySQL", mysql],
] as const)("a load into %s is tried, run, undone, repaired and traced", async ([, database]) => {
  const { url, sql } = await database();
  sql("create table s (id int, v text); insert into s values (1, 'new'), (2, '<b>add</b>'), (9, 'late')");
  sql("create table t (id int primary key, v text); insert into t values (1, 'old'), (5, 'stray')");
  const server = await serve({
    "millrace.yaml": `connections: {shop: {url: '${url}', output: true}}`,
    "flows/load.yaml": FLOW,
  });
  const page = await signIn(server, "flows/load");
  const rows = () => sql("select v from t order by id").replaceAll("\n", " ");
  const open = (item: string) => choose(page, "More ways to run", item);

  await open("Dry run");
  for (const count of ["Inserted", "Updated"]) await see(group(dialog(page), count), "1");
  await see(dialog(page), /ADD COLUMN ["`]city["`]/);
  await see(dialog(page), "<b>add</b>");
  expect(rows()).toBe("old stray");
  await page.keyboard.press("Escape");

  await press(page, "Run");
  await expect.poll(rows).toBe("new <b>add</b> stray");
  await press(page, "Undo run");
  await press(dialog(page), "Undo run");
  await see(page, "Run 1 is undone.");
  expect(rows()).toBe("old stray");
  await page.getByRole("status", { name: "Last run" }).waitFor({ state: "detached" });

  await open("Verify");
  await see(row(dialog(page), "Extra"), "5");
  const kind = row(dialog(page), "Extra").getByText("Extra");
  expect(await kind.evaluate((label) => label.scrollWidth - label.clientWidth)).toBe(0);
  await press(dialog(page), "Repair");
  await see(page, "Repair the tables?");
  await press(dialog(page), "Repair");
  await see(page, "Run 2 has repaired the tables.");
  expect(rows()).toBe("new <b>add</b>");

  await open("Why is a row missing or repeated?");
  await type(box(dialog(page), "Input rows where"), "v = 'late'", "Enter");
  await see(row(dialog(page), "kept"), "where: id < 9");
  await page.keyboard.press("Escape");

  await open("Lineage");
  await pick(page, "Output column", "out.city");
  await see(page, "other.city");
  const isAside = (id: string) => node(page, id).evaluate((element) => element.classList.contains("aside"));
  expect(await Promise.all(["source", "kept", "other", "both"].map(isAside))).toEqual([true, true, false, false]);

  await page.goto(`${server.origin}/#/runs`);
  await see(row(page, "#1"), "Undone");
  await see(row(page, "#2"), "Success");
  await page.getByRole("link", { name: "#1" }).click();
  await page.getByRole("button", { name: "Run again" }).waitFor();
  await page.getByRole("button", { name: "Undo run" }).waitFor({ state: "detached" });
});

test("a doubled table says so, and what cannot work is not offered", async () => {
  const { url, sql } = await postgres();
  const server = await serve({
    "millrace.yaml": `connections: {shop: {url: '${url}', output: true}}`,
    "flows/load.yaml": `nodes:
  source: {type: values, rows: [{id: 1}, {id: 2}]}
  kept: {type: filter, input: source, where: {column: id, op: in, value: [1, 3]}}
  out: {type: write, input: source, connection: shop, table: t}
  file: {type: export, input: kept, path: files/kept.csv}
`,
  });
  server.millrace("run", "load");
  const page = await signIn(server, "flows/load");
  const open = (item: string) => choose(page, "More ways to run", item);
  await press(page, "Run");
  await expect.poll(() => sql("select count(*) from t")).toBe("4");
  await see(page.getByRole("status", { name: "Last run" }), "Success");
  expect(await button(page, "Undo run").count()).toBe(0);

  await open("Verify");
  const counts = { "Rows of the flow": "2", "Rows of the table": "4", Repeated: "2", Different: "0" };
  for (const [title, count] of Object.entries(counts)) await see(group(dialog(page), title), count);
  await see(dialog(page), /cannot be repaired/);
  expect(await button(dialog(page), "Repair").count()).toBe(0);
  await page.keyboard.press("Escape");

  await open("Dry run");
  await see(dialog(page), "files/kept.csv");
  await see(group(dialog(page), "Rows"), "1");
  await page.keyboard.press("Escape");

  await open("Why is a row missing or repeated?");
  await type(box(dialog(page), "Input rows where"), "id = 2", "Enter");
  await see(row(dialog(page), "kept"), "where: id in (1, 3)");
  await type(box(dialog(page), "Input rows where"), "nope = 2", "Enter");
  await see(dialog(page), /fits no input/);
  expect(await row(dialog(page), "kept").count()).toBe(0);
});

test("a viewer follows rows and columns", async () => {
  const flow = `nodes:
  source: {type: values, rows: [{id: 9}]}
  kept: {type: filter, input: source, where: id < 9}
  out: {type: write, input: kept, table: t}
`;
  const server = await serve({ "flows/load.yaml": flow });
  await server.api("POST /users", { name: "vera", role: "viewer", password: PASSWORD });
  const page = await signIn(server, "flows/load", "vera");

  await choose(page, "Actions for load", "Why is a row missing or repeated?");
  await type(box(dialog(page), "Input rows where"), "id = 9", "Enter");
  await see(row(dialog(page), "kept"), "where: id < 9");
  await page.keyboard.press("Escape");

  await choose(page, "Actions for load", "Lineage");
  await pick(page, "Output column", "out.id");
  await see(page, "source.id");
});
