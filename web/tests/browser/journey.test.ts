import { expect, test } from "vitest";
import { PASSWORD, postgres, serveEmpty, temporaryFolder } from "../server";
import {
  addNode,
  box,
  button,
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
  type,
  upload,
  visit,
} from "./browser";

const MONTHS = {
  "january.csv": "shop_id,month,amount\n1,jan,10.50\n2,jan,20\n1,jan,-3\n",
  "february.csv": "shop_id;month;amount\n1;feb;11,25\n3;feb;7\n",
  "march.csv": "month,shop_id,amount\nmar,2,30\nmar,1,1.75\nmar,1,2\n",
};

test("an analyst builds, runs, schedules and breaks a flow", async () => {
  const [server, database] = await Promise.all([serveEmpty(), postgres()]);
  database.sql(
    "create table shops (id int primary key, city text); insert into shops values (1, 'Oslo'), (2, 'Lima'), (3, 'Pune')",
  );
  const desktop = temporaryFolder();

  const page = await visit(server.link.href);
  await type(box(page, "User name"), "ada");
  await type(page.getByLabel("Password", { exact: true }), PASSWORD, "Enter");
  await see(page, "No flows yet");

  await link(page, "Connections").click();
  await press(page, "New connection");
  await type(box(dialog(page), "Name"), "warehouse");
  await type(box(dialog(page), "Host and port"), database.url);
  await flip(dialog(page), "Allow output");
  await press(dialog(page), "Test");
  await see(dialog(page), "Connected. You can see 1 table.");
  await press(dialog(page), "Save");
  await row(page, "warehouse").waitFor();

  await link(page, "Flows").click();
  await press(page, "New flow");
  await type(box(dialog(page), "Name"), "sales");
  await pick(dialog(page), "Default output", "warehouse");
  await press(dialog(page), "Create");

  await upload(
    button(page, "Upload files"),
    Object.entries(MONTHS).map(([name, text]) => desktop.write(name, text)),
  );
  await see(page, "3 nodes are selected");
  await addNode(page, "Union");
  await see(preview(page), "8 rows");

  await addNode(page, "Join");
  await node(page, "join")
    .getByRole("img", { name: /^Mistake in the settings: right: This setting is missing/ })
    .waitFor();
  await flip(page, "Data");
  await button(page, "march.csv").waitFor(); // The files move the tables down when they come.
  await press(page, "warehouse");
  await button(page, "shops").dragTo(page.locator(".react-flow__pane"), { targetPosition: { x: 330, y: 340 } });
  await gridOf(page).toEqual(["id|city", "1|Oslo", "2|Lima", "3|Pune"]);
  await node(page, "shops").locator(".source").dragTo(node(page, "join").locator("[data-handleid=right]"));
  await node(page, "join").click();
  const form = settings(page);
  await press(group(form, "Keys"), "+ Add");
  await pick(form, "Left column", "shop_id");
  await pick(form, "Right column", "id");
  await see(preview(page), "city");

  await addNode(page, "Filter");
  await press(form, "+ Comparison");
  await pick(form, "Column", "amount");
  await pick(form, "Comparison", ">");
  await type(box(form, "Value"), "0");
  await see(preview(page), "7 rows");

  await addNode(page, "Pivot");
  await press(group(form, "Group by"), "+ Add");
  await pick(group(form, "Group by 1"), "Column", "city");
  await pick(form, "Spread column", "month");
  await pick(form, "Value column", "amount");
  await pick(form, "Function", "Sum");
  await press(form, "Add all values");
  await group(form, "New columns 3").waitFor();
  await press(group(form, "New columns 2"), "Move up");
  await gridOf(page).toContain("city|jan|feb|mar");

  await addNode(page, "Write");
  await type(box(form, "Table"), "sales_by_city");
  await flip(form, "Upsert");
  await pick(form, "Keys", "city");
  await press(page, "Run");
  const banner = page.getByRole("status", { name: "Last run" });
  await see(banner, /3 rows written/);
  const loaded = () => database.sql("select * from sales_by_city order by city").split("\n");
  expect(loaded()).toEqual(["Lima|20.00||30.00", "Oslo|10.50|11.25|3.75", "Pune||7.00|"]);
  expect((await page.locator(".edge-label").allTextContents()).map(parseFloat).sort()).toEqual([
    2, 3, 3, 3, 3, 7, 8, 8,
  ]);

  await openTab(page, "Schedule");
  await press(page, "+ Add a time");
  await pick(page, "Repeat", "Every month");
  await type(box(page, "Time of day"), "06:30");
  await type(box(page, "Time zone"), "Asia/Shanghai");
  await flip(page, "High");
  const times = page.getByRole("region", { name: "Next five times" }).locator("time");
  await expect
    .poll(async () => (await times.allTextContents()).filter((it) => / 1, \d+, 06:30 GMT\+8/.test(it)).length)
    .toBe(5);
  await save(page);
  expect(server.read("flows/sales.yaml").replace(/^layout:\n( .*\n)+/m, "")).toBe(`version: 1
default_output: "warehouse"
nodes:
  january:
    type: file
    path: files/january.csv
  february:
    type: file
    path: files/february.csv
  march:
    type: file
    path: files/march.csv
  union:
    type: union
    inputs: [january, february, march]
  join:
    type: join
    left: union
    right: shops
    keys: {shop_id: id}
  shops:
    type: table
    connection: warehouse
    table: shops
  filter:
    type: filter
    input: join
    where: {column: amount, op: ">", value: 0}
  pivot:
    type: pivot
    input: filter
    group_by: [city]
    column: month
    value: amount
    fn: sum
    values: [jan, feb, mar]
  write:
    type: write
    input: pivot
    table: sales_by_city
    mode: upsert
    keys: [city]
schedule:
  at:
    - {every: month, days: [1], time: "06:30"}
  timezone: Asia/Shanghai
  priority: high
`);

  // A second run updates the rows, and a third meets a rule of the database.
  await openTab(page, "Canvas");
  await node(page, "filter").click();
  await type(box(form, "Value"), "-5");
  await press(page, "Run");
  await expect.poll(loaded).toEqual(["Lima|20.00||30.00", "Oslo|7.50|11.25|3.75", "Pune||7.00|"]);
  await see(banner, "Success");
  database.sql("alter table sales_by_city add constraint modest check (city <> 'Oslo' or jan < 9)");
  await type(box(form, "Value"), "0");
  await press(page, "Run");
  const failure = node(page, "write").getByRole("img", { name: /^The run failed here/ });
  await failure.hover();
  await see(page.getByRole("tooltip"), /modest/);
  expect(loaded()[1]).toBe("Oslo|7.50|11.25|3.75");

  await type(box(form, "Column"), "amonut", "Tab");
  await see(form, "No column 'amonut'. Did you mean 'amount'?");
  await node(page, "filter")
    .getByRole("img", { name: /^Mistake in the settings: where.column: No column 'amonut'/ })
    .waitFor();
  await link(banner, "#3").click();
  await press(dialog(page), "Discard the changes");
  await see(page.getByRole("alert").filter({ hasText: "It failed at write" }), /modest/);
  await link(page, "Flows").click();
  await see(row(page, "sales"), "Failed");
  await see(row(page, "sales"), /^in /);
});
