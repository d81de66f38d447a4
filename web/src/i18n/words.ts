// English for the names that flow files and the API use. A name that is not listed is spelled out as it stands.

/** By a setting's key, or by its dotted place where a key has several meanings. */
const SETTINGS: Record<string, string> = {
  "add.name": "Column name",
  after: "Wait for flows",
  "aggregates.as": "Result name",
  "alert.when": "Alert when",
  all_columns: "Start with all columns",
  all_text: "Read everything as text",
  array_keys: "Sort the array by",
  as: "Rename to",
  as_of: "As of batch",
  at: "Times",
  bom: "Byte-order mark",
  by: "Column",
  case: "Letter case",
  changes: "Follow changes",
  "children.as": "Merge as",
  "children.path": "Target field",
  condition: "Extra condition",
  continuous: "Run continuously",
  "dataset.from": "Published node",
  "dataset.group": "Group",
  "dataset.keys": "Update by keys",
  "dataset.name": "Dataset",
  declare: "Declarations",
  desc: "Descending",
  drop_nulls: "Drop NULL cells",
  enhanced: "Allow outside calls",
  existing: "Existing rows",
  expr: "Expression",
  "fields.add": "Add columns",
  "fields.drop": "Drop columns",
  "fields.order": "Put first",
  file: "Script file",
  "file.rows": "Row range",
  file_column: "File name column",
  fill_merged: "Fill merged cells",
  fn: "Function",
  how: "Join type",
  import: "Keep a copy",
  "incremental.columns": "Cursor columns",
  "incremental.files": "Load each file once",
  index: "Index column",
  label: "Title",
  interval: "Time between batches",
  left: "Left input",
  max_lag: "Most lag",
  max_inserted: "Most inserted rows",
  max_lost: "Most lost rows",
  max_updated: "Most updated rows",
  undo: "Keep what an undo needs",
  undo_for: "Keep that for",
  max_rejects: "Most rejected rows",
  meta: "Labels",
  null_values: "Texts that mean NULL",
  on_empty: "On empty input",
  on_error: "On a bad value",
  on_filter_change: "On a changed filter",
  on_missing_column: "On a lost column",
  on_schema_change: "On a breaking change",
  params: "Parameters",
  "pivot.column": "Spread column",
  "pivot.value": "Value column",
  "pivot.values": "New columns",
  post_sql: "SQL after the load",
  pre_sql: "SQL before the load",
  renamed: "Renamed columns",
  right: "Right input",
  "select.columns.as": "Name",
  "shard.by": "Shard columns",
  "shard.count": "Number of shards",
  "split.groups": "Group by",
  "sort.by": "Sort by",
  store: "Where the copy is stored",
  timezone: "Time zone",
  track: "Tracked columns",
  types: "Column types",
  "unwind.path": "List column",
  wait: "Wait at most",
  where: "Condition",
  "window.last": "Reach back",
  "window.level": "Period",
  with_group: "Update with its group",
};

const NODES: Record<string, string> = { js: "JavaScript", query: "SQL transform", sql: "SQL query" };

/** By a choice, or by its setting's key and itself. */
const CHOICES: Record<string, string> = {
  "!=": "≠",
  "<=": "≤",
  ">=": "≥",
  avg: "Average",
  camel: "camelCase",
  "columns.all": "All columns",
  "columns.first": "Those of the first input",
  "existing.rebuild": "Rebuild table",
  "existing.truncate": "Replace",
  in: "Is one of",
  is_null: "Is NULL",
  lower: "lower case",
  max: "Maximum",
  min: "Minimum",
  "method.all": "All rows",
  "method.first": "First rows",
  "method.random": "Random rows",
  never: "Never run",
  none: "No access",
  not_in: "Is none of",
  not_null: "Is not NULL",
  "on_filter_change.keep": "Keep the cursor",
  "on_missing_column.default": "Use its default",
  "permission.name": "Name only",
  "permission.write": "Read and write",
  "cause.after": "After other flows",
  "cause.command": "Command line",
  "cause.follow": "Following",
  "cause.upstream": "Upstream dataset",
  set_null: "Set NULL",
  snake: "snake_case",
  upper: "UPPER CASE",
  "when.failed": "It fails",
  "when.lag": "It lags",
  "when.rejects": "Rows are rejected",
  "when.skipped": "A write is skipped",
  "when.stale": "It goes stale",
};

/** In place of help that speaks of how the YAML is written. An empty one says nothing. */
const HELP: Record<string, string> = {
  after: "Flows that must have succeeded since this one last did. With no times, they start it.",
  "alert.email": "The workspace needs a mail server for this.",
  "alert.when": "By default only when it fails.",
  alert: "Whom to tell. By default those whom the workspace names.",
  at: "Times that coincide run once.",
  "children.input": "",
  "children.keys": "Columns of the parent and of this child that must be equal.",
  continuous: "The server keeps it running, and applies changes as they come.",
  enabled: "Turn it off to pause the schedule.",
  "file.all_text": "Columns that are given a type keep it.",
  "file.rows": "Only these data rows of each file, counted from 1.",
  "file.transpose": "Swap rows and columns, after skipped rows and before the header is taken.",
  guard: "Stops a load that would change too much of the table. A run with the option Force lets it through.",
  import: "A run of the flow updates the copy. With no copy, the rows are read live.",
  input: "",
  interval: "By default 50ms for changes, and 5s for incremental inputs and the mart.",
  "join.keys": "Columns that must be equal. NULL never matches.",
  "join.left": "",
  "join.right": "",
  label: "",
  max_lag: "How far a followed flow may fall behind.",
  note: "",
  on_error: "What to do with a value that cannot arrive exactly. Rejected rows are kept with the run.",
  on_schema_change:
    "When a column is dropped or retyped, or the table is replaced: stop, or rebuild the target from a new snapshot.",
  stale_after: "How long it may go with no success. By default until the second scheduled time, or else a day.",
  timezone: "By default the workspace's.",
  undo: "Keep what Undo run needs, in PostgreSQL, MySQL or SQLite. The mart always does.",
  "union.columns":
    "With all columns, types widen without loss. With those of the first input, a value that does not convert is a bad value.",
  "values.rows": "Types are found from the values. Put text that looks like a number in double quotes.",
  with_group: "",
  "write.connection": "One that allows output. By default the flow's default output, or else the mart.",
  "write.existing": "Keep the table's rows, replace them, or make the table anew with the input's columns.",
  "write.keys": "What rows are matched by, and the primary key of a new table. By default the input's key.",
  "write.mode":
    "Insert adds rows, and Upsert updates those whose key is there. Window replaces whole periods, and History keeps each version of a row.",
};

/** The entry for the longest ending of a dotted place, such as `pivot.values.as`. */
export function lookUp<T>(table: Record<string, T>, place: string): T | undefined {
  const parts = place.split(".");
  const key = parts.map((_, index) => parts.slice(index).join(".")).find((ending) => Object.hasOwn(table, ending));
  return key === undefined ? undefined : table[key];
}

function spelledOut(place: string): string {
  const name = place.slice(place.lastIndexOf(".") + 1).replaceAll("_", " ");
  return name.charAt(0).toUpperCase() + name.slice(1);
}

export const settingTitle = (place: string): string => lookUp(SETTINGS, place) ?? spelledOut(place);
export const settingHelp = (place: string, declared: string): string => lookUp(HELP, place) ?? declared;
export const nodeTitle = (type: string): string => lookUp(NODES, type) ?? spelledOut(type);

export function choiceTitle(place: string, choice: string): string {
  return place.endsWith("format") ? choice : (lookUp(CHOICES, `${place}.${choice}`) ?? spelledOut(choice));
}
