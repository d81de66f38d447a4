// What the application must keep in step with the server.

import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Catalog, Setting, Shape } from "../src/api/types";
import en from "../src/i18n/en.json";
import { choiceTitle, nodeTitle, settingHelp, settingTitle } from "../src/i18n/words";
import zh from "../src/i18n/zh.json";
import { routeTypes, type Document } from "./route-types";
import { ROOT, serve } from "./server";

const SOURCE = join(ROOT, "web/src");

test("the types of the routes are the server's", async () => {
  const { api } = await serve();
  await expect(await routeTypes(await api<Document>("GET /openapi.json"))).toMatchFileSnapshot(
    join(SOURCE, "api/routes.d.ts"),
  );
});

function textsInSource(): string[] {
  return globSync("**/*.{ts,tsx}", { cwd: SOURCE }).flatMap((file) =>
    [...readFileSync(join(SOURCE, file), "utf8").matchAll(/\bt\(\s*("(?:[^"\\]|\\.)*")/g)].map(
      (match) => JSON.parse(match[1]!) as string,
    ),
  );
}

function textsInCatalog({ nodes, flow, references }: Catalog): string[] {
  const ofShape = (shape: Shape, place: string): string[] => [
    ...(shape.choices ?? []).map((choice) => choiceTitle(place, choice)),
    ...(shape.parts ?? []).flatMap((part) => ofShape(part, place)),
    ...ofFields(shape.fields ?? [], place),
  ];
  const ofFields = (fields: Setting[], place: string): string[] =>
    fields.flatMap(({ key, help, shape }) => [
      settingTitle(`${place}.${key}`),
      settingHelp(`${place}.${key}`, help),
      ...ofShape(shape, `${place}.${key}`),
    ]);
  const section = (key: string) => flow.find((it) => it.key === key)!.shape.fields!;
  const comparison = references.condition!.parts![1]!.fields!.find((it) => it.key === "op")!;
  return [
    ...nodes.flatMap(({ type, summary, settings, common }) => [
      nodeTitle(type),
      summary,
      ...ofFields([...settings, ...common.slice(1)], type),
    ]),
    ...ofFields(
      flow.filter((it) => ["default_output", "engine", "strict", "params"].includes(it.key)),
      "flow",
    ),
    ...ofFields(
      section("schedule").map((it) => (it.key === "at" ? { ...it, shape: { form: "list" } } : it)),
      "schedule",
    ),
    ...ofFields(
      section("dataset").filter((it) => it.key !== "fields"),
      "dataset",
    ),
    ...ofShape(references.child!, "nest.children"),
    ...ofShape(comparison.shape, "op"),
  ];
}

/** The values of the keys whose titles are shown. */
function textsInAnswers(document: Document): string[] {
  const enums = JSON.stringify(document).matchAll(
    /"(status|FlowStatus|cause|role|kind|event|Permission)":{[^{}]*"enum":(\[[^\]]*])/g,
  );
  const places: Record<string, string> = { event: "when", Permission: "permission" };
  return [...enums].flatMap(([, key = "", values = ""]) =>
    (JSON.parse(values) as string[]).filter((it) => it !== "ok").map((it) => choiceTitle(places[key] ?? key, it)),
  );
}

test("every text has its Chinese, with the same blanks, and no other has", async () => {
  const { api } = await serve();
  const texts = new Set([
    ...textsInSource(),
    ...textsInCatalog(await api("GET /catalog/nodes")),
    ...textsInAnswers(await api("GET /openapi.json")),
    "Live",
  ]);
  const formats = /^(csv|tsv|txt|xlsx?|jsonl?|parquet)$/;
  const worded = [...texts].filter((text) => /[a-z]/i.test(text) && !formats.test(text));
  expect(worded.filter((text) => !(text in zh))).toEqual([]);
  expect(Object.keys(zh).filter((text) => !texts.has(text))).toEqual([]);
  const blanks = (text: string) => text.match(/{{.*?}}/g)?.sort();
  for (const [text, chinese] of Object.entries(zh)) expect(blanks(chinese), text).toEqual(blanks(text));
  expect(Object.keys(en).filter((text) => !texts.has(text.replace(/_one$/, "")))).toEqual([]);
});
