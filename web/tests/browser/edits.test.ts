// No edit is lost: to another writer, to a form, or to a completion.

import { renameSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { serve } from "../server";
import {
  box,
  button,
  choose,
  dialog,
  flip,
  gridOf,
  group,
  node,
  openTab,
  pick,
  press,
  preview,
  save,
  see,
  settings,
  signIn,
  type,
} from "./browser";

const FLOW = `nodes:
  orders: {type: values, rows: [{id: 1, date: 2026-01-05, amount: 2.5}]}
  big: {type: filter, input: orders, where: {column: amount, op: between, value: [1, 9]}}
  out:
    type: write
    input: big
    table: sales
    mode: window  # whole months
    window: {column: date, level: month}
    precision: {amount: 2}  # cents
    label_by: [id]
    meta: {team: north}
`;

const notice = (page: Page) => page.getByRole("status", { name: "Changed elsewhere" });
const valueOf = (page: Page, name: string) => expect.poll(() => box(settings(page), name).inputValue());

test("undo reverses only one's own edits, and a change from elsewhere shows", async () => {
  const server = await serve({ "flows/f.yaml": FLOW });
  const page = await signIn(server, "flows/f");
  const changeElsewhere = (from: string, to: string) =>
    server.write("flows/f.yaml", server.read("flows/f.yaml").replace(from, to));
  await node(page, "big").click();
  await type(box(settings(page), "To"), "8");
  await save(page);
  await node(page, "out").click();
  await type(box(settings(page), "Table"), "mine");
  await save(page);

  changeElsewhere("table: mine", "table: theirs # agreed");
  await see(notice(page), "now shows here");
  await valueOf(page, "Table").toBe("theirs");
  await press(page, "Undo");
  expect(await button(page, "Undo").isDisabled()).toBe(true);
  await save(page);
  const theirs = FLOW.replace("table: sales", "table: theirs # agreed");
  expect(server.read("flows/f.yaml")).toBe(theirs);

  // The text editor has an undo of its own.
  await openTab(page, "YAML");
  await page.getByText("label_by").click();
  changeElsewhere("north", "south");
  await see(page, "south");
  await page.keyboard.press("Control+Z");
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("# mine\n");
  changeElsewhere("[1, 9]", "[2, 9]");
  await press(notice(page), "Choose what to keep");
  await press(dialog(page), "Keep both changes");
  await expect
    .poll(() => server.read("flows/f.yaml"))
    .toBe(theirs.replace("north", "south").replace("[1, 9]", "[2, 9]") + "# mine\n");
});

test("unsaved edits follow a file that has been renamed", async () => {
  const server = await serve({ "flows/f.yaml": FLOW });
  const page = await signIn(server, "flows/f");
  await node(page, "out").click();
  await type(box(settings(page), "Table"), "kept");
  renameSync(join(server.path, "flows/f.yaml"), join(server.path, "flows/moved.yaml"));
  await press(notice(page), "Keep my changes");
  await type(box(dialog(page), "Name"), "moved", "Tab");
  await press(dialog(page), "Save");
  await page.getByRole("heading", { name: "moved" }).waitFor();
  expect(server.read("flows/moved.yaml")).toBe(FLOW.replace("sales", "kept"));
});

test("a form removes a setting only when it is asked to, and never a comment", async () => {
  const server = await serve({ "flows/f.yaml": FLOW + "dataset: {from: big, import: false}\n" });
  const page = await signIn(server, "flows/f");
  const form = settings(page);
  await node(page, "out").click();
  await type(box(form, "Connection"), "m");
  await button(form, "Remove Label by").waitFor();
  await page.keyboard.type("art");
  await type(box(form, "Connection"), "", "Tab");
  await flip(form, "Upsert");
  await flip(form, "Window");
  await node(page, "big").click();
  await pick(form, "Comparison", "Is NULL");
  await pick(form, "Comparison", "Between");
  await button(page, "Saved").waitFor();

  await node(page, "out").click();
  await flip(form, "Insert");
  await press(form, "Remove Window");
  await press(group(form, "Precision"), "Remove");
  await openTab(page, "Settings");
  await flip(page, "Publish as a dataset");
  await press(dialog(page), "Cancel");
  await save(page);
  expect(server.read("flows/f.yaml")).toContain("    mode: insert  # whole months\n    # cents\n    label_by: [id]\n");
  expect(server.read("flows/f.yaml")).toContain("import: false");
});

test("Enter makes a line unless an entry is chosen, and an old trial run is marked", async () => {
  const script = "  calc: {type: python, input: orders}\n";
  const server = await serve({ "flows/f.yaml": FLOW + script });
  const page = await signIn(server, "flows/f");
  const { keyboard } = page;
  const typeUntilOffered = async (text: string) => {
    await keyboard.type(text);
    await page.getByRole("option", { name: /record\["date"]/ }).waitFor();
    await page.waitForTimeout(200); // The list takes no keys in its first moments.
  };
  await node(page, "calc").click();
  await type(box(settings(page), "Script"), "rate = 7\nrecord['id'] = ");
  await typeUntilOffered("rate");
  await keyboard.press("Enter");
  await keyboard.insertText("record['amount'] = ");
  await typeUntilOffered("record.dat");
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await keyboard.insertText("\nreturn record");
  await press(page, "Trial run");
  await gridOf(page).toEqual(["id|date|amount", "7|2026-01-05|2026-01-05"]);

  const outOfDate = preview(page).getByText("The flow has changed since this trial run.");
  expect(await outOfDate.count()).toBe(0);
  await type(box(settings(page), "Script"), "return record");
  await outOfDate.waitFor();
  await press(page, "Trial run");
  await outOfDate.waitFor({ state: "detached" });
});

test("a query follows its input's new name", async () => {
  const query = "  sum: {type: query, inputs: [big], query: select sum(big.amount) as big from big}\n";
  const server = await serve({ "flows/f.yaml": FLOW + query });
  const page = await signIn(server, "flows/f");
  await node(page, "big").click();
  await choose(settings(page), "Actions for this node", "Rename");
  await type(box(dialog(page), "Name"), "large", "Enter");
  await node(page, "sum").click();
  await gridOf(page).toEqual(["big", "2.5"]);
  await save(page);
  expect(server.read("flows/f.yaml")).toContain("select sum(large.amount) as big from large");
});
