// What the screens say of mistakes, failures and results is so, and can be acted on there.

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { PASSWORD, serve } from "../server";
import { link, node, press, row, see, settings, signIn } from "./browser";

const VALUES = "nodes:\n  v: {type: values, rows: [{n: 1}]}\n";

test("a failure at a setting is told whole, wherever it is shown", async () => {
  const filter = "  few: {type: filter, input: v, where: {column: nope, op: not_null}}\n";
  const server = await serve({ "flows/f.yaml": VALUES + filter + "  out: {type: write, input: few, table: t}\n" });
  const page = await signIn(server, "flows/f");
  await press(page, "Run");
  await see(page.getByRole("status", { name: "Last run" }), /^few · where\.column: No column 'nope'\./);
  await node(page, "few").click();
  await see(settings(page), /^where\.column: No column 'nope'\./);
  await link(page, "#1").click();
  await see(page.getByRole("alert"), /^where\.column: No column 'nope'\./);
  await page.goto(`${server.origin}/#/flows`);
  await see(row(page, "Failed"), /^few · where\.column: No column 'nope'\./);
});

test("a message names the control that stands for a command", async () => {
  const out = "  out: {type: write, input: v, table: t, existing: truncate, guard: {max_lost: 0}}\n";
  const server = await serve({ "flows/f.yaml": VALUES.replace("{n: 1}", "{n: 1}, {n: 2}") + out });
  server.millrace("run", "f");
  server.write("flows/f.yaml", VALUES + out);
  expect(() => server.millrace("run", "f")).toThrow("--force");
  const page = await signIn(server, "runs/2");
  await see(page.getByRole("alert"), /“Dry run” shows which, and “Force”/);
});

test("a viewer sees a sound flow as sound", async () => {
  const server = await serve({ "flows/f.yaml": VALUES + "  out: {type: write, input: v, table: t}\n" });
  await server.api("POST /users", { name: "vic", password: PASSWORD, role: "viewer" });
  const page = await signIn(server, "flows/f", "vic");
  await see(page, "No mistakes");
  await see(page, "You lack the rights to check these nodes: out.");
});

test("an export's node links to its file", async () => {
  const server = await serve({
    "flows/f.yaml": VALUES + '  out: {type: export, input: v, path: "files/n-${today}.csv"}\n',
  });
  const page = await signIn(server, "flows/f");
  await node(page, "out").click();
  await press(page, "Run");
  const [download] = await Promise.all([page.waitForEvent("download"), link(settings(page), /^files\/n-\d/).click()]);
  expect(readFileSync(await download.path(), "utf8")).toMatch(/^n\r?\n1\r?\n$/);
});
