// Lists keep their place, and fit the screen.

import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { serve } from "../server";
import { box, button, dialog, flip, link, openTab, pick, press, row, see, signIn } from "./browser";

const LONG = "monthly_revenue_by_region_and_sales_channels";
const flow = (table: string) =>
  `nodes:\n  v: {type: values, rows: [{n: 1}]}\n  out: {type: write, input: v, table: ${table}}\n`;
const FILES = {
  [`flows/${LONG}.yaml`]: flow(LONG),
  [`flows/${LONG}_${LONG}.yaml`]: flow("t").replace("input: v", "input: nowhere"),
  "flows/small.yaml": flow("small"),
  "flows/set.yaml": "nodes:\n  v: {type: values, rows: [{n: 1}]}\ndataset: {from: v, import: true, group: nightly}\n",
};

/** The texts of the badges that are cut short, and of the lists that reach beyond the screen. */
const misfits = (page: Page) =>
  page
    .locator(".mantine-Badge-label, .panel:has(> table), main, nav")
    .evaluateAll((all) => all.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.textContent));

test("a list's search, filter and page come back with Back", async () => {
  const many = Object.fromEntries(Array.from({ length: 55 }, (_, n) => [`flows/many_${100 + n}.yaml`, flow("t")]));
  const server = await serve({ ...FILES, ...many });
  server.millrace("run", "small");
  const page = await signIn(server, "flows");
  await box(page, "Search flows").pressSequentially("many_1");
  await pick(page, "Status", "Never run");
  await press(page, "Next page");
  for (const goBack of [() => page.goBack(), () => link(page, "All flows").click()]) {
    await link(page, "many_154").click();
    await page.getByRole("heading", { name: "many_154" }).waitFor();
    await goBack();
    await link(page, "many_154").waitFor();
    expect([await box(page, "Search flows").inputValue(), await box(page, "Status").inputValue()]).toEqual([
      "many_1",
      "Never run",
    ]);
  }

  await link(page, "Mart").click();
  await box(page, "Search tables").pressSequentially("sma");
  await link(page, "small").click();
  await page.getByRole("heading", { name: "small" }).waitFor();
  await page.goBack();
  expect(await box(page, "Search tables").inputValue()).toBe("sma");
});

test("lists with long names fit a laptop and a phone", async () => {
  const server = await serve(FILES);
  server.millrace("run", LONG);
  const page = await signIn(server, "flows");
  for (const width of [1366, 375]) {
    await page.setViewportSize({ width, height: 768 });
    for (const [place, text] of Object.entries({ Flows: LONG, Runs: "#1", Datasets: "nightly", Mart: LONG })) {
      await link(page.getByRole("navigation"), place).click();
      await page.getByRole("heading", { name: place }).waitFor();
      await row(page, text).first().waitFor();
      expect(await misfits(page), `${place} at ${width}`).toEqual([]);
    }
  }
});

test("a group's unsaved plan lasts through a change of tab", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "groups/nightly?tab=plan");
  await flip(page, "High");
  await openTab(page, "History");
  await see(page, "No updates yet");
  await openTab(page, "Update plan");
  expect(await button(page, "Save").isEnabled()).toBe(true);
  await link(page, "Flows").click();
  await press(dialog(page), "Save and leave");
  await page.getByRole("heading", { name: "Flows" }).waitFor();
  expect(await server.api("GET /groups/nightly")).toMatchObject({ schedule: { priority: "high" } });
});
