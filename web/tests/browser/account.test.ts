import { expect, test } from "vitest";
import { PASSWORD, serve } from "../server";
import { box, choose, dialog, flip, group, press, row, save, see, signIn, type } from "./browser";

const FLOW = `nodes:
  one: {type: values, rows: [{n: 1}]}
  out: {type: write, input: one, table: t}
schedule: {at: [{every: day, time: '06:00'}]}
`;

test("a new password needs the current one, and ends the tokens", async () => {
  const page = await signIn(await serve(), "account");
  await press(page, "New token");
  await type(box(dialog(page), "Name"), "nightly", "Enter");
  await see(page, "Copy it now.");
  await page.keyboard.press("Escape");
  await see(row(page, "nightly"), "in 90 days");

  await press(page, "Change password");
  await type(page.getByLabel("Current password"), "not the password");
  await type(page.getByLabel("New password"), "another password", "Enter");
  await see(dialog(page), "The current password is wrong.");
  await type(page.getByLabel("Current password"), PASSWORD, "Enter");
  await see(page, "No tokens");
});

test("a flow is strict, lenient, or as its workspace says", async () => {
  const server = await serve({ "millrace.yaml": "strict: true", "flows/f.yaml": FLOW });
  const page = await signIn(server, "flows/f?tab=settings");
  const strict = group(page, "Strict");
  expect(await strict.getByRole("radio", { name: "Default" }).isChecked()).toBe(true);
  for (const [choice, line] of [
    ["No", "strict: false"],
    ["Yes", "strict: true"],
    ["Default", undefined],
  ] as const) {
    await flip(strict, choice);
    await save(page);
    expect(/strict.*/.exec(server.read("flows/f.yaml"))?.[0]).toBe(line);
  }
});

test("a viewer sees a switch with no checkbox over it, and an administrator finds where to share", async () => {
  const server = await serve({ "flows/f.yaml": FLOW });
  server.millrace("run", "f");
  await server.api("POST /users", { name: "vera", role: "viewer", password: PASSWORD });
  const viewer = await signIn(server, "flows/f?tab=schedule", "vera");
  const enabled = viewer.getByRole("switch", { name: "Enabled" });
  expect(await enabled.evaluate((input) => getComputedStyle(input).opacity)).toBe("0");

  const page = await signIn(server, "mart/t");
  await choose(page, "Actions for t", "Share");
  await see(page, "A grant on it shares it");
});
