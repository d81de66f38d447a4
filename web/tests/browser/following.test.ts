import { expect, test } from "vitest";
import { postgres, serve } from "../server";
import { button, choose, dialog, link, node, openTab, press, row, save, see, settings, signIn } from "./browser";

const MIRROR = `nodes:
  source: {type: table, connection: shop, table: s, changes: true}
  out: {type: write, input: source, connection: shop, table: t, mode: upsert}
`;

test("a flow is followed, charted, mended after a lost slot, and deleted with its slot", async () => {
  const { url, sql } = await postgres();
  sql("create table s (id int primary key); insert into s values (1)");
  const server = await serve({
    "millrace.yaml": `connections: {shop: {url: '${url}', output: true}}`,
    "flows/mirror.yaml": MIRROR,
  });
  const page = await signIn(server, "flows/mirror");
  const state = (title: string) => page.getByRole("status").getByText(title, { exact: true }).waitFor();
  const ids = () => expect.poll(() => sql("select string_agg(id::text, ' ' order by id) from t"));
  await openTab(page, "Follow");
  await press(page, "Start following");
  await state("Following");
  sql("insert into s values (2)");
  await ids().toBe("1 2");
  await page
    .getByRole("region", { name: "Changes per second" })
    .locator(".recharts-line")
    .waitFor({ state: "attached" });
  await see(page, "Log kept by the source");
  await press(page, "Stop following");
  await state("Stopped");

  sql("select pg_terminate_backend(active_pid, 9000) from pg_replication_slots");
  sql("delete from s where id = 1; select pg_drop_replication_slot(slot_name) from pg_replication_slots");
  await press(page, "Start following");
  await see(page, /replication slot \w+ is gone/);
  await press(page, "Resnapshot");
  await press(dialog(page), "Resnapshot");
  await state("Following");
  await ids().toBe("2");

  await link(page, "All flows").click();
  await see(row(page, "mirror"), "Continuous");
  await press(page, "Stop mirror");
  await see(row(page, "mirror"), "Cancelled");
  await choose(page, "Actions for mirror", "Delete");
  await press(dialog(page), "Delete");
  await see(page, "No flows yet");
  expect(sql("select count(*) from pg_replication_slots")).toBe("0");
});

test("pausing the schedule stops a flow that was started from Follow", async () => {
  const { url, sql } = await postgres();
  sql("create table s (id int primary key)");
  const server = await serve({
    "millrace.yaml": `connections: {shop: {url: '${url}', output: true}}`,
    "flows/mirror.yaml": MIRROR + "schedule: {interval: 1s}\n",
  });
  const page = await signIn(server, "flows/mirror");
  const state = (title: string) => page.getByRole("status").getByText(title, { exact: true }).waitFor();
  await openTab(page, "Follow");
  await press(page, "Start following");
  await state("Following");
  await openTab(page, "Schedule");
  await page.getByRole("switch", { name: "Enabled" }).click();
  await press(page, "Save");
  await openTab(page, "Follow");
  await state("Stopped");
  await see(page, "The schedule is paused.");
  expect(await button(page, "Start following").isDisabled()).toBe(true);
});

const TOTALS = `nodes:
  sales: {type: file, path: files/sales.csv}
  totals: {type: aggregate, input: sales, group_by: [shop], aggregates: [{fn: sum, column: n, as: total}]}
  out: {type: write, input: totals, table: t, existing: truncate}
`;

test("a file is compared, the canvas shows what each node keeps, and a run counts its deletes", async () => {
  const server = await serve({ "flows/f.yaml": TOTALS, "files/sales.csv": "shop,n\na,1\nb,2\n" });
  const page = await signIn(server, "flows/f");
  await node(page, "sales").click();
  await press(settings(page), "Change capture");
  await settings(page).getByText("By comparing", { exact: true }).click();
  await save(page);
  expect(server.read("flows/f.yaml")).toContain("changes: compare");
  await press(page, "Run");
  await see(page.getByRole("status", { name: "Last run" }), /2 rows written/);
  await see(node(page, "totals"), /State: /);
  await node(page, "totals").click();
  await see(settings(page), /It keeps running values for each group. Its state has/);

  server.write("files/sales.csv", "shop,n\na,5\n");
  await page.waitForTimeout(1100); // Within a second, the same request counts as a double click.
  await press(page, "Run");
  await node(page, "out").getByRole("img", { name: "Written: 1 row, and 1 row deleted" }).waitFor();
  await page.goto(page.url().replace(/flows\/f.*/, "runs/2"));
  await see(page, "Rows deleted");
});
