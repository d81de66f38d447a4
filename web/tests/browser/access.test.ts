import { expect, test } from "vitest";
import { PASSWORD, postgres, serve, type Server } from "../server";
import {
  box,
  button,
  choose,
  dialog,
  flip,
  gridOf,
  link,
  openTab,
  pick,
  press,
  row,
  see,
  signIn,
  type,
} from "./browser";

type Grants = { grants: { user: string; schema: string | null; table: string | null; permission: string }[] };

const grantsOf = async (server: Server) =>
  (await server.api<Grants>("GET /connections/hr/grants")).grants.map((it) => Object.values(it).filter(Boolean).join());

async function team(files: Record<string, string> = {}) {
  const [server, database] = await Promise.all([serve(files), postgres()]);
  database.sql("create table payroll as select 9 as n; create schema sales; create table sales.orders (n int)");
  await server.api("POST /connections", { name: "hr", url: database.url });
  await server.api("POST /users", { name: "vera", role: "viewer", password: PASSWORD });
  await server.api("POST /users", { name: "eddie", role: "editor", password: PASSWORD });
  return { server, database };
}

test("a stale Grants tab restores no revoked grant and loses no edit, also on a phone", async () => {
  const { server } = await team();
  await server.api("PUT /connections/hr/grants", { grants: [{ user: "vera", table: "payroll", permission: "read" }] });
  const page = await signIn(server, "connections/hr?tab=grants");
  await page.setViewportSize({ width: 375, height: 740 });
  await press(page, "Add a grant");
  const grant = page.locator("tbody tr").last();
  await pick(grant, "User", "eddie");
  await type(box(grant, "Table"), "payrol", "Tab");
  await see(grant, "There is no such table");
  await type(box(grant, "Table"), "sales.*", "Tab");
  for (const name of ["User", "Table", "Access"]) {
    const { x, width } = (await box(grant, name).boundingBox())!;
    expect([width > 140, x + width <= 375], name).toEqual([true, true]);
  }
  await openTab(page, "Tables");
  await openTab(page, "Grants");

  await server.api("PUT /connections/hr/grants", { grants: [] });
  await press(page, "Save");
  await see(page, "Someone else has changed these grants");
  expect(await grantsOf(server)).toEqual([]);
  await press(page, "Save");
  await expect.poll(() => grantsOf(server)).toEqual(["eddie,sales,read"]);
});

test("ownership changes only after a question", async () => {
  const { server } = await team();
  const text = "nodes:\n  one: {type: values, rows: [{n: 1}]}\n";
  await server.api("POST /flows", { name: "f", text: text + "schedule: {at: [{every: day, time: '06:00'}]}\n" });
  const ownerOf = async (path: string) => (await server.api<{ owner: string }>(`GET ${path}`)).owner;

  const editor = await signIn(server, "flows/f?tab=schedule", "eddie");
  await type(box(editor, "Retries"), "2", "Tab");
  await press(editor, "Save");
  await see(dialog(editor), "It belongs to admin");
  await press(dialog(editor), "Cancel");
  expect(await ownerOf("/flows/f")).toBe("admin");
  await press(editor, "Save");
  await press(dialog(editor), "Save and take over");
  await button(editor, "Saved").waitFor();
  expect(await ownerOf("/flows/f")).toBe("eddie");

  const admin = await signIn(server, "connections/hr?tab=grants");
  await pick(admin, "Owner", "eddie");
  await see(dialog(admin), "Make eddie the owner of hr?");
  expect(await ownerOf("/connections/hr")).toBe("admin");
  await press(dialog(admin), "Change the owner");
  await expect.poll(() => ownerOf("/connections/hr")).toBe("eddie");
});

test("a viewer sees an imported dataset's copy once it is shared, and not before", async () => {
  const { server, database } = await team({
    "flows/pay.yaml":
      "nodes:\n  src: {type: table, connection: hr, table: payroll}\ndataset: {from: src, import: true}\n",
  });
  server.millrace("run", "pay");
  database.sql("update payroll set n = 10");
  const page = await signIn(server, "datasets/pay?tab=data", "vera");
  await see(page, "private to those who may read its sources");
  await link(page, "Mart").click();
  await see(page, "The mart is empty");

  await server.api("PUT /connections/mart/grants", { grants: [{ user: "vera", table: "pay", permission: "read" }] });
  await page.reload();
  await see(row(page, "pay"), "Private");
  await page.goto(`${server.origin}/#/datasets/pay?tab=data`);
  await gridOf(page).toEqual(["n", "9"]);
});

test("an edited connection is tested with its password, and deleting one says what follows it", async () => {
  const { server, database } = await team({
    "flows/copy.yaml": `nodes:
  src: {type: table, connection: hr, table: payroll, incremental: {columns: [n]}}
  out: {type: write, input: src, table: pay}
`,
  });
  await server.api("PATCH /connections/hr", { password: "stored" });
  await server.api("POST /flows/copy/follow");
  database.sql("create database other");
  const page = await signIn(server, "connections");
  await choose(page, "Actions for hr", "Edit");
  await type(box(dialog(page), "Database"), "other");
  const [request] = await Promise.all([page.waitForRequest(/connection-test/), press(dialog(page), "Test")]);
  expect(request.postDataJSON()).toMatchObject({ connection: "hr" });
  await see(dialog(page), "You can see 0 tables");
  await type(box(dialog(page), "User"), "another");
  await see(dialog(page), "Enter it again");
  await press(dialog(page), "Cancel");

  await choose(page, "Actions for hr", "Delete");
  await see(dialog(page), "These flows follow it, and will be stopped: copy.");
  await press(dialog(page), "Delete");
  await row(page, "hr").waitFor({ state: "detached" });
  expect(await server.api("GET /flows/copy/follow")).toMatchObject({ continuous: false });
});

test("an administrator revokes a token, and finds that in the audit log", async () => {
  const server = await serve();
  await server.api("POST /tokens", { name: "deploy" });
  for (let count = 0; count < 55; ++count) await server.api("PUT /connections/mart/grants", { grants: [] });
  const page = await signIn(server, "administration?tab=users");
  await choose(page, "Actions for admin", "API tokens");
  await press(dialog(page), "Delete deploy");
  await press(dialog(page), "Delete");
  await see(dialog(page), "No tokens");
  await page.keyboard.press("Escape");

  await openTab(page, "Audit log");
  await see(row(page, "Revoke a user's token"), "deploy");
  await press(page, "Older");
  await see(page.getByRole("table"), "Create the first administrator");
  await type(box(page, "Search by user, name or address"), "DEPLOY");
  await expect.poll(() => page.locator("tbody tr").count()).toBe(2);
  await pick(page, "Operation", "Create a token");
  await expect.poll(() => page.locator("tbody tr").count()).toBe(1);
  await flip(page, "Only refused or failed");
  await see(page, "Nothing matches.");
});
