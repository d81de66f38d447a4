// Starting runs, and what their screens tell.

import { readFileSync } from "node:fs";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import type { RunReport } from "../../src/api/types";
import { serve, type Server } from "../server";
import { box, button, choose, dialog, link, openTab, press, row, see, signIn, type } from "./browser";

const APPEND = `params: {who: nobody}
nodes:
  src: {type: values, rows: [{n: 1}]}
  stamp: {type: calculate, input: src, columns: {at: $now, who: $who}}
  out: {type: write, input: stamp, table: t}
`;
const NAP = `nodes:
  src: {type: values, rows: [{n: 1}]}
  nap: {type: js, input: src, timeout: 20m, script: "log.info('asleep'); sleep(600000); return record"}
  out: {type: write, input: nap, table: never}
`;

const runsOf = async ({ api }: Server) => (await api<{ runs: RunReport[] }>("GET /runs")).runs.reverse();
const statusesOf = (server: Server) => expect.poll(async () => (await runsOf(server)).map((it) => it.status));

/** The second click of a double click, which lands on whatever is there by then. */
async function clickAgain(page: Page) {
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
}

test("a double click or a repeated key starts one run, and does not stop it", async () => {
  const server = await serve({ "flows/f.yaml": APPEND, "flows/nap.yaml": NAP });
  const page = await signIn(server, "flows/f");
  await button(page, "Run").dblclick();
  await see(page, "1 row written");
  await page.reload();
  await button(page, "Run").waitFor();
  await see(page, "1 row written");
  // The first answer is held back until the second request is on its way.
  const keys: unknown[] = [];
  const { promise: both, resolve } = Promise.withResolvers<void>();
  await page.route("**/flows/f/runs", async (route) => {
    if (keys.push(route.request().headers()["idempotency-key"]) === 2) resolve();
    await both;
    await route.continue();
  });
  await page.keyboard.press("Control+Enter");
  await page.keyboard.press("Control+Enter");
  await link(page, "#2").waitFor();
  await statusesOf(server).toEqual(["success", "success"]);
  expect(keys).toEqual([expect.any(String), keys[0]]);

  const cancels: string[] = [];
  page.on("request", (request) => request.url().endsWith("/cancel") && cancels.push(request.url()));
  await page.goto(`${server.origin}/#/flows`);
  await press(page, "Run nap now");
  await button(page, "Stop nap").waitFor();
  await clickAgain(page);
  await link(page, "nap").click();
  await button(page, "Stop").hover();
  await clickAgain(page);
  await statusesOf(server).toEqual(["success", "success", "running"]);
  expect(cancels).toEqual([]);
});

test("pressing Run again after a lost answer gives the run that had started", async () => {
  const server = await serve({ "flows/f.yaml": APPEND });
  const page = await signIn(server, "flows");
  await page.route("**/flows/f/runs", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, "Run f now");
  await see(page, "The server does not answer.");
  await see(row(page, "f").last(), "Success");
  await press(page, "Run f now");
  await see(page, "Run 1 is queued.");
  await statusesOf(server).toEqual(["success"]);
});

test("a run shows its options and its file, and Run again keeps the options", async () => {
  const outputs = "table: t, existing: truncate}\n  file: {type: export, input: src, path: out/n.csv}";
  const server = await serve({ "flows/f.yaml": APPEND.replace("table: t}", outputs) });
  const page = await signIn(server, "flows/f");
  await choose(page, "More ways to run", "Run with options");
  await type(box(dialog(page), "$who"), "a=b");
  await dialog(page).getByLabel("Logical time").fill("2026-03-01T08:00");
  await dialog(page).getByLabel("Full refresh").check();
  await press(dialog(page), "Run");
  await link(page, "#1").click();
  for (const text of ["Mar 1, 2026, 08:00:00 UTC", "who=a=b", "Full refresh"]) await see(page, text);
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "out/n.csv").click()]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), "utf8")]).toEqual(["n.csv", "n\n1\n"]);

  await button(page, "Run again").dblclick();
  await page.getByRole("heading", { name: "#2" }).waitFor();
  await statusesOf(server).toEqual(["success", "success"]);
  expect((await runsOf(server))[1]).toMatchObject({
    logical_time: "2026-03-01T08:00:00Z",
    params: ["who=a=b"],
    full_refresh: true,
  });
  await page.goBack();
  await page.getByRole("heading", { name: "#1" }).waitFor();
  await link(page, "out/n.csv").click();
  await see(page, "has been replaced since run 1");
});

test("queued, cancelled and undone runs say what they are, also at a phone's width", async () => {
  const server = await serve({ "flows/f.yaml": APPEND, "flows/nap.yaml": NAP });
  server.millrace("run", "f");
  server.millrace("undo", "1");
  await server.api("POST /flows/nap/runs", {});
  await server.api("POST /flows/nap/runs", {});
  const page = await signIn(server, "flows");
  await see(row(page, "f").filter({ has: link(page, "f") }), "Undone");

  await page.setViewportSize({ width: 375, height: 700 });
  const fits = () => page.locator("main").evaluate((it) => it.scrollWidth <= it.clientWidth && it.clientWidth > 300);
  await link(page, "Runs").click();
  await see(row(page, "#3"), "It waits for run 2 of the same flow to end.");
  expect(await fits()).toBe(true);
  await link(page, "#3").click();
  await link(page, "Open that run").click();
  await openTab(page, "Log");
  await see(page, "asleep");
  await openTab(page, "Overview");
  await press(page, "Stop");
  await see(row(page, "out"), "Cancelled");
  expect([await page.getByText("Failed").count(), await fits()]).toEqual([0, true]);
});

test("a link to a renamed flow leads to it, and an address with no mail server is pointed out", async () => {
  const dataset = "dataset: {from: src}\nnodes: {src: {type: values, rows: [{n: 1}]}}";
  const server = await serve({ "flows/old.yaml": APPEND, "flows/d.yaml": dataset });
  await server.api("POST /flows/old/rename", { name: "new" });
  await server.api("POST /flows/d/rename", { name: "订单" });
  const page = await signIn(server, "flows/old?tab=schedule");
  await page.getByRole("heading", { name: "new", exact: true }).waitFor();
  expect(new URL(page.url()).hash).toBe("#/flows/new?tab=schedule");
  await type(box(page, "Email"), "ops@example.com", "Enter");
  await see(page, "No mail will be sent");

  const other = await signIn(server, "datasets/d");
  await other.getByRole("heading", { name: "订单" }).waitFor();
});
