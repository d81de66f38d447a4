// How a form is laid out, beyond what the declarations say. A setting that is not named here is always shown.

import { asText, type Dict } from "../flow/value";
import { t } from "../i18n";
import { lookUp } from "../i18n/words";

type Rule = (get: (key: string) => string, flow: Dict) => boolean;

const all = (places: string, rule: Rule) => Object.fromEntries(places.split(" ").map((place) => [place, rule]));

const CSV = "csv tsv txt";
const EXCEL = "xlsx xls";
const JSON_ = "json jsonl";

/** While the format is not known, any setting may apply. */
function formatIn(...lists: string[]): Rule {
  return (get) => {
    const format = get("format") || (/\.(\w+)$/.exec(get("path").toLowerCase().replace(/\.gz$/, ""))?.[1] ?? "");
    const isIn = (list: string) => list.split(" ").includes(format);
    return lists.some(isIn) || ![CSV, EXCEL, JSON_, "parquet"].some(isIn);
  };
}

const modeIn =
  (...modes: string[]): Rule =>
  (get) =>
    modes.includes(get("mode"));

const toMart: Rule = (get, flow) => (get("connection") || asText(flow.get("default_output")) || "mart") === "mart";

/** Each applies only where the other has no value. */
function either(holder: string, a: string, b: string): Record<string, Rule> {
  return { [`${holder}.${a}`]: (get) => !get(b), [`${holder}.${b}`]: (get) => !get(a) };
}

const APPLIES: Record<string, Rule> = {
  ...all("delimiter quote keep_empty_rows bom escape_formulas export.decimal_mark", formatIn(CSV)),
  ...all("escape short_rows trailing_delimiter", formatIn(CSV)),
  ...all("header skip_rows skip_footer transpose", formatIn(CSV, EXCEL)),
  ...all("sheet fill_merged", formatIn(EXCEL)),
  ...all("write.track write.surrogate_key", modeIn("history")),
  ...all("pre_sql post_sql table_properties undo heirs on_dropped_rows", (get, flow) => !toMart(get, flow)),
  ...all("file_prefix dictionary precision split label_by write.meta shard dimension", toMart),
  ...all("accelerate_join vacuum_after write.script", toMart),
  ...all("table.meta table.as_of", (get) => get("connection") === "mart"),
  ...all("dataset.keys dataset.group dataset.follow_upstream", (get) => get("import") === "true"),
  ...either("window", "column", "expr"),
  ...either("window", "from", "last"),
  ...either("select.columns", "column", "expr"),
  ...either("js", "script", "file"),
  ...either("python", "script", "file"),
  encoding: formatIn(CSV, JSON_),
  header_rows: (get, flow) => formatIn(CSV, EXCEL)(get, flow) && get("header") !== "false",
  records: formatIn(JSON_),
  array_keys: (get) => get("as") === "array",
  joiner: (get) => get("flatten") === "true",
  undo_for: (get) => get("undo") === "true",
  max_rejects: (get) => get("on_error") === "reject",
  on_schema_change: (get) => get("changes") === "true",
  "schedule.interval": (get) => get("continuous") === "true",
  with_group: (get) => get("group") !== "",
  "write.latest_by": modeIn("upsert", "history"),
  "write.window": modeIn("window"),
  "sample.rows": (get) => get("method") !== "all",
  "cast.columns.format": (get) => /^(date|time|text)/.test(get("type")),
  "table.incremental.files": () => false,
  "sql.incremental.files": () => false,
  "dataset.incremental.files": () => false,
  "values.incremental": () => false,
};

export function applies(place: string, siblings: Dict, flow: Dict): boolean {
  const get = (key: string) => asText(siblings.get(key)) || (siblings.get(key) == null ? "" : "set");
  return lookUp(APPLIES, place)?.(get, flow) ?? true;
}

/** The folded parts of a node's form, with their settings. */
export function sections(): [title: string, places: string][] {
  return [
    [t("Column types"), "file.types file.all_text values.types"],
    [t("Numbers and dates"), "file.decimal_mark thousands_mark units date_format null_values"],
    [t("Splits and labels"), "write.split write.label_by write.meta"],
    [t("Shards"), "write.shard write.dimension write.accelerate_join"],
    [t("Storage"), "file_prefix dictionary precision vacuum_after"],
    [t("SQL around the load"), "pre_sql post_sql table_properties"],
    [t("Incremental read"), "incremental"],
    [t("Change capture"), "table.changes on_schema_change"],
    [t("Changed columns"), "renamed on_missing_column"],
    [t("Guard and undo"), "guard undo undo_for"],
    [t("Bad values"), "on_error max_rejects"],
    [
      t("More settings"),
      "file.escape short_rows trailing_delimiter folder_columns " +
        "file.format file.quote keep_empty_rows skip_footer fill_merged file_column tables page_size page_key as_of " +
        "table.meta join.suffix declare timeout enhanced caches js.file python.file validate_schema write.where " +
        "on_empty heirs on_dropped_rows write.script export.quote bom escape_formulas export.decimal_mark",
    ],
    [t("Sample for previews"), "sample"],
    [t("Title and note"), "label note"],
  ];
}
