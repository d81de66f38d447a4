import { execFileSync } from "node:child_process";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import zh from "../../src/i18n/zh.json";
import { serve, temporaryFolder } from "../server";
import {
  addNode,
  box,
  button,
  choose,
  dialog,
  flip,
  gridOf,
  group,
  link,
  node,
  openTab,
  pick,
  press,
  preview,
  row,
  save,
  see,
  settings,
  signIn,
  type,
} from "./browser";

const FLOW = `# Large orders.
version: 1
nodes:
  orders: {type: file, path: files/orders.csv}   # from the shop
  # Agreed with finance.
  big:
    type: filter
    input: orders
    where: {all: [{column: amount, op: ">", value: 10.50}]}  # net
  out: {type: write, input: big, table: big}
  all: {type: write, input: orders, table: everything}
`;
const FILES = {
  "flows/f.yaml": FLOW,
  "files/orders.csv": 'id,amount,note\n1,5,""\n2,20,\n3,30,<img src=x onerror=alert(1)>\n4,40,NULL\n',
};

const ids = (page: Page) =>
  expect.poll(() =>
    page.locator(".react-flow__node").evaluateAll((all) => all.map((it) => it.getAttribute("data-id"))),
  );
const edges = (page: Page) =>
  expect.poll(() =>
    page.locator(".react-flow__edge").evaluateAll((all) => all.map((it) => it.getAttribute("aria-label")).sort()),
  );

test("one changed setting is a one-line diff, and the preview follows it", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "flows/f");
  await node(page, "big").click();
  await gridOf(page).toEqual(["id|amount|note", "2|20|NULL", "3|30|<img src=x onerror=alert(1)>", "4|40|NULL"]);
  expect(await preview(page).locator(".null").count()).toBe(1);
  expect(await preview(page).locator("img").count()).toBe(0);
  await see(preview(page), "33.3% NULL");
  await button(page, "Saved").waitFor();

  await type(box(settings(page), "Value"), "");
  await page.keyboard.type("1.250");
  await gridOf(page).toContain("1|5|");
  await save(page);
  expect(server.read("flows/f.yaml")).toBe(FLOW.replace("10.50", "1.250"));

  await openTab(preview(page), "Schema");
  await see(row(preview(page), "amount"), "integer");
  await openTab(page, "YAML");
  await see(page, "# Agreed with finance.");
  await page.getByText("table: everything").click();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("  extra: {type: sort, input: big, by: [nope]");
  await openTab(page, "Canvas");
  await see(page, /The YAML has a mistake on line 12/);
  await press(page, "Open the YAML");
  await page.locator(".cm-focused").waitFor();
  await page.keyboard.press("Control+End");
  await page.keyboard.insertText("}");
  await see(page.getByRole("region", { name: "Check" }), /No column 'nope'/);
  await page.locator(".cm-lintRange-error").first().waitFor();
  await openTab(page, "Canvas");
  await edges(page).toContain("big → extra");
});

test("selecting, copying, moving, connecting, deleting and undoing", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "flows/f");
  const { keyboard, mouse } = page;
  await node(page, "big").click();
  await node(page, "out").click({ modifiers: ["Shift"] });
  await see(page, "2 nodes are selected");
  await keyboard.press("Control+C");
  await keyboard.press("Control+V");
  await edges(page).toEqual(["big → out", "big_2 → out_2", "orders → all", "orders → big", "orders → big_2"]);
  await keyboard.press("Delete");
  await ids(page).toEqual(["orders", "big", "out", "all"]);
  await keyboard.press("Control+Z");
  await ids(page).toHaveLength(6);
  await keyboard.press("Control+Z");
  await button(page, "Saved").waitFor();
  await keyboard.press("Control+Shift+Z");
  await ids(page).toHaveLength(6);
  await press(page, "Undo");
  await keyboard.press("f");

  // An edge that would make a circle is refused, and one to an input that is taken replaces it.
  await node(page, "big").locator(".source").dragTo(node(page, "big").locator(".target"));
  await node(page, "big").locator(".source").dragTo(node(page, "all"));
  await edges(page).toEqual(["big → all", "big → out", "orders → big"]);
  await page.getByLabel("orders → big").focus();
  await keyboard.press("Enter");
  await addNode(page, "Dedupe");
  await edges(page).toEqual(["big → all", "big → out", "dedupe → big", "orders → dedupe"]);
  await choose(settings(page), "Actions for this node", "Rename");
  await type(box(dialog(page), "Name"), "once", "Enter");
  await edges(page).toContain("once → big");
  await dialog(page).waitFor({ state: "detached" });
  await node(page, "once").click({ button: "right" });
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await edges(page).toEqual(["big → all", "big → out", "orders → big"]);

  await keyboard.press("l");
  await save(page);
  const tidy = server.read("flows/f.yaml");
  await node(page, "orders").hover();
  const { x, y } = (await node(page, "orders").boundingBox())!;
  await mouse.down();
  await mouse.move(x + 30, y + 130, { steps: 5 });
  await mouse.up();
  await save(page);
  const changed = server
    .read("flows/f.yaml")
    .split("\n")
    .filter((line) => !tidy.split("\n").includes(line));
  expect(changed).toEqual([expect.stringMatching(/^ {2}orders: \[-?\d+, \d+]$/)]);

  const pane = (await page.locator(".react-flow__pane").boundingBox())!;
  await keyboard.down("Shift");
  await mouse.move(pane.x + 5, pane.y + 5);
  await mouse.down();
  await mouse.move(pane.x + pane.width - 5, pane.y + pane.height - 5, { steps: 5 });
  await mouse.up();
  await keyboard.up("Shift");
  await see(page, "4 nodes are selected");
});

test("a flow is built and run with the keyboard alone", async () => {
  const server = await serve({ ...FILES, "flows/k.yaml": "nodes: {}\n" });
  const page = await signIn(server, "flows/k");
  const { keyboard } = page;
  const tabTo = async (name: string) => {
    for (let count = 0; count < 100; count++) {
      await keyboard.press("Tab");
      if (await page.evaluate((it) => document.activeElement?.getAttribute("aria-label") === it, name)) return;
    }
    throw new Error(`Tab does not reach ${name}.`);
  };
  await see(page, "Start with some data");
  await keyboard.type("/file\n");
  await tabTo("Path");
  await keyboard.type("ord");
  await page.getByRole("option", { name: "files/orders.csv" }).waitFor();
  await keyboard.press("ArrowDown");
  await keyboard.press("Enter");
  await see(preview(page), "4 rows");
  await tabTo("file (File)");
  await keyboard.type("/write\n");
  await tabTo("Table");
  await keyboard.type("typed");
  await keyboard.press("Control+Enter");
  await see(page, /4 rows written/);
  expect(server.millrace("query", "select count(*) from typed")).toMatch(/\b4\b/);
});

test("dropped files are read as their settings change", async () => {
  const server = await serve({ "flows/f.yaml": "nodes: {}\n" });
  const desktop = temporaryFolder();
  const gbk = desktop.write(
    "城市.csv",
    Buffer.concat([Buffer.from("a!b\n1!"), Buffer.from([0xb1, 0xb1, 0xbe, 0xa9]), Buffer.from("\n2!x\n3!y\n")]),
  );
  const book = join(desktop.path, "plan.xlsx");
  const make =
    "import openpyxl, sys; b = openpyxl.Workbook(); b.active.append(['x']); s = b.create_sheet('Q2'); s.append(['k', 1, 2]); s.append(['v', 3, 4]); b.save(sys.argv[1])";
  execFileSync("python", ["-c", make, book]);
  const page = await signIn(server, "flows/f");
  await see(page, "Start with some data");
  const session = await page.context().newCDPSession(page);
  const drop = async (file: string) => {
    for (const type of ["dragEnter", "dragOver", "drop"] as const)
      await session.send("Input.dispatchDragEvent", {
        type,
        x: 400,
        y: 150,
        data: { items: [], files: [file], dragOperationsMask: 1 },
      });
  };
  const form = settings(page);

  await drop(gbk);
  await see(preview(page), /UTF-8/);
  await pick(form, "Encoding", "GBK");
  await type(box(form, "Delimiter"), "!");
  await gridOf(page).toEqual(["a|b", "1|北京", "2|x", "3|y"]);
  await type(box(form, "Last row"), "2");
  await pick(form, "Columns", "b");
  await gridOf(page).toEqual(["b", "北京", "x"]);
  await pick(form, "Columns", "a");
  await gridOf(page).toContain("b|a");

  await drop(book);
  await pick(form, "Sheet", "Q2");
  await flip(form, "Transpose");
  await gridOf(page).toEqual(["k|v", "1|3", "2|4"]);
  await flip(form, "Header");
  await see(preview(page), "3 rows");
  expect(await box(form, "Delimiter").count()).toBe(0);

  await drop(book);
  await press(dialog(page), "Keep the old file");
  await ids(page).toEqual(["城市", "plan", "plan_2"]);
});

test("a script is completed, checked and tried", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "flows/f");
  const { keyboard } = page;
  await node(page, "big").click();
  await addNode(page, "Python");
  await see(preview(page), "Ready to try");
  await press(group(settings(page), "Script"), "Open the large editor");
  const large = dialog(page);
  await type(box(large, "Script"), "print('at', ");
  await keyboard.type("amo");
  await page.getByRole("option", { name: /record\["amount"]/ }).click();
  await keyboard.insertText(")\noops()\nreturn record");
  await press(large, "Trial run");
  await see(preview(large), /NameError/);
  await expect
    .poll(() =>
      large
        .locator(".cm-lintRange-error")
        .allTextContents()
        .then((all) => all.join("")),
    )
    .toBe("oops()");
  await openTab(large, /^Log/);
  await see(preview(large), "at 20");

  await type(box(large, "Script"), "record['id'] = ");
  await type(box(large, "Search columns and functions"), "math");
  await press(large, "math");
  await keyboard.insertText(".factorial(record['id'])\nreturn {'id': record['id']}");
  await keyboard.press("Control+Enter");
  await gridOf(large).toEqual(["id", "2", "6", "24"]);
});

test("one output runs alone, and a run shows its rows as it goes until it is stopped", async () => {
  const slow = `nodes:
  many: {type: sql, connection: mart, query: "select range as n from range(5000000)"}
  wait: {type: js, input: many, timeout: 1h, script: "if (record.n > 100000) sleep(1000); return record"}
  out: {type: write, input: wait, table: slow}
`;
  const server = await serve({ ...FILES, "flows/slow.yaml": slow });
  const page = await signIn(server, "flows/f");
  await node(page, "all").hover();
  await choose(node(page, "all"), "Actions for all", "Run only this output");
  await node(page, "all").getByRole("img", { name: "Written: 4 rows" }).waitFor();
  expect(server.millrace("mart", "list")).not.toContain("big");

  await link(page, "All flows").click();
  await link(page, "slow").click();
  await press(page, "Run");
  await see(page.locator(".edge-label"), /^[\d,]{5,} rows$/);
  await button(page, "Stop").waitFor();
  await link(page, "#2").click();
  await page.getByRole("progressbar", { name: "Progress" }).waitFor();
  await page.locator(".recharts-line-curve").first().waitFor({ state: "attached" });
  await page.goBack();
  await press(page, "Stop");
  await see(page.getByRole("status", { name: "Last run" }), "Cancelled");
  expect(server.millrace("mart", "list")).not.toContain("slow");
});

test("no change is lost to another writer, a session's end or a change of language", async () => {
  const server = await serve(FILES);
  const page = await signIn(server, "flows/f");
  await node(page, "big").click();
  server.write("flows/f.yaml", FLOW.replace("10.50", "11"));
  await expect.poll(() => box(settings(page), "Value").inputValue()).toBe("11");

  await type(box(settings(page), "Value"), "12");
  server.write("flows/f.yaml", FLOW.replace("10.50", "13"));
  await press(page, "Save");
  await press(dialog(page), "Load their version");
  await expect.poll(() => box(settings(page), "Value").inputValue()).toBe("13");
  await press(page, "Undo");

  await page.context().clearCookies();
  await see(page, "Your session has ended");
  await type(page.getByLabel("Password", { exact: true }), "correct horse battery", "Enter");
  await choose(page, "Language", "简体中文");
  await press(page, "深色主题");
  await see(page, "要匹配的行。");
  await press(page, "保存");
  await press(dialog(page), zh["Overwrite it"]);
  await button(page, "已保存").waitFor();
  expect(server.read("flows/f.yaml")).toBe(FLOW.replace("10.50", "12"));
  await page.reload();
  await page.locator('html[lang="zh-CN"][data-mantine-color-scheme="dark"]').waitFor();
});
