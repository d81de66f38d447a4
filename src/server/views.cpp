#include "server/views.h"

#include "base/clock.h"
#include "schedule/schedule.h"

namespace millrace::server {
namespace {

double Seconds(Micros time) { return static_cast<double>(std::max<Micros>(time, 0)) / kMicrosPerSecond; }

Json NodeJson(const NodeRecord& node) {
  const bool has_rate = node.row_count && node.time.value_or(0) > 0;
  return {{"status", StatusName(node.status)},
          {"rows", node.row_count ? Json(*node.row_count) : Json()},
          {"deleted", node.deleted ? Json(*node.deleted) : Json()},
          {"rejected", node.rejected},
          {"matches", MatchesJson(node.matches)},
          {"seconds", node.time ? Json(Seconds(*node.time)) : Json()},
          {"rows_per_second",
           has_rate ? Json(static_cast<double>(node.row_count.value_or(0)) / Seconds(node.time.value_or(1))) : Json()},
          {"mart_table", TextOrNull(node.mart_table)},
          {"file", TextOrNull(node.file)}};
}

}  // namespace

std::map<std::string, std::string> NamedTypes() {
  const std::string run = R"(run: integer, flow: string, status: (queued|running|success|failed|cancelled),
      cause: (command|manual|schedule|catch_up|after|upstream|follow), user: string?, node: string?, params: [string],
      params_hidden: boolean, full_refresh: boolean, force: boolean,
      priority: (high|medium|low), attempt: integer, missed: integer, missed_from: time?,
      update: integer?, logical_time: time?, queued: time, started: time?, finished: time?, waited_seconds: number?,
      seconds: number?, undone: time?, flow_deleted: boolean, now: time?, backfill: boolean, replayed_run: integer?,
      error: Failure?)";
  const std::string flow = R"(name: string, status: FlowStatus, owner: string?, is_dataset: boolean,
      reusable: Reusable?,
      is_scheduled: boolean, is_continuous: boolean, can_follow: boolean,
      last_run: Run?, last_success: time?, next_run: time?, problems: [Problem])";
  const std::string dataset = R"(name: string, from: string, import: boolean, keys: [string],
      store: {connection: string, table: string}?, group: string?, with_group: boolean, follow_upstream: boolean,
      synced: boolean, fields: [Field], status: FlowStatus, rows: integer?, bytes: integer?, last_run: Run?,
      last_update: time?, next_update: time?, error: string?, code: string?, reads: [string], can_read_copy: boolean?)";
  const std::string group = R"(name: string, status: FlowStatus, datasets: [string], included: integer, bytes: integer,
      schedule: any, is_editable: boolean, next_update: time?, last_update: Update?)";
  return {
      {"Error",
       "{error: {message: string, code: string, problems?: [Problem], log?: [string], renamed_to?: string, "
       "taken_table?: string}}"},
      {"Period",
       "{now: time, local: string, status: (queued|running|success|failed|cancelled|undone)?, run: integer?, in_doubt: "
       "boolean, future: boolean}"},
      {"Point", "{asset: string, kind: (table|file|dataset), column: string?}"},
      {"KeyList", "{count: integer, keys: [<string?>]}"},
      {"Verdict",
       R"({equal: boolean, run?: integer, writes: [{node: string, target: string, rows: integer,
          table_rows: integer, keys: [string], missing: KeyList, extra: KeyList, different: KeyList, repeated: KeyList}],
          repair_obstacle?: string?, code?: string?})"},
      {"NodeMessage", "{node: string?, message: string, code: string}"},
      {"Problem",
       "{file: string?, line: integer?, node: string?, setting: string?, message: string, code: string, script_line?: "
       "integer}"},
      {"Failure", "{node: string?, setting: string?, message: string, code: string, problems: [Problem]}"},
      {"Column", "{name: string, type: string, description: string}"},
      {"Rows",
       "{columns: [Column], rows: [[string?]], truncated: boolean, warnings: [NodeMessage], notes: [string], log: "
       "[string], matches?: Matches}"},
      {"Matches",
       "{left_unmatched: integer, left_several: integer, right_unmatched: integer, right_several: integer, message: "
       "string, code: string}"},
      {"Run", "{" + run + "}"},
      {"RunReport",
       "{" + run +
           R"(, rows_written: integer, rows_deleted: integer, can_undo: boolean, warnings: [NodeMessage], nodes: <{status: (success|skipped|failed|cancelled),
          rows: integer?, deleted: integer?, rejected: integer, seconds: number?, rows_per_second: number?,
          mart_table: string?, file: string?, matches: Matches?}>, waiting?: Waiting})"},
      {"Waiting",
       R"({reason: (retry_delay|own_run|dataset|run|success|turn), flow: string?, run: integer?, until: time?,
          message: string, code: string})"},
      {"LogLine", "{time: time, message: string, code: string}"},
      {"Progress", "{time: time, read: integer, written: integer, expected: integer, nodes: <integer>}"},
      {"FollowSample", "{time: time, rate: number, lag_seconds: number?, retained_bytes: integer?}"},
      {"Follow", R"({state: (stopped|starting|snapshot|following|reconnecting|stopping|failed), continuous: boolean,
          run: integer?, error: string?, code: string?, retry_at: time?, time: time, rate: number?, lag_seconds: number?,
          retained_bytes: integer?, samples: [FollowSample]})"},
      {"MigrationReport", R"({status: (success|failed|cancelled), error: {message: string, code: string?}?,
          verified: boolean, state: (none|interrupted|syncing|finished),
          tables: [{name: string, target: string, rows: integer, changes: integer,
                    columns: [{name: string, source_type: string, target_type: string}]}],
          left_behind: [{kind: string, name: string, table: string?, reason: string, code: string?, text: string}],
          ddl?: [string], warnings: [string], warning_codes: [string], seconds: number})"},
      {"MigrationProgress", R"({phase: (planning|creating|copying|constraints|catching_up|following|verifying),
          rows: integer, expected_rows: integer, tables_done: integer, changes: integer, lag_seconds: number?,
          tables: [{name: string, state: (waiting|copying|indexing|done), rows: integer, expected_rows: integer}]})"},
      {"Migration", R"({source: string, target: string, action: (copy|follow|finish|abandon),
          state: (running|stopping|ended), started: time, progress: MigrationProgress?, report: MigrationReport?,
          error: string?, code: string?})"},
      {"FlowStatus", "(broken|never|queued|running|success|failed|cancelled|undone)"},
      {"Reusable", "{inputs: [string], output: string, params: [{name: string, default: string?}]}"},
      {"Flow", "{" + flow + "}"},
      {"FlowFile", "{" + flow +
                       ", text: string, version: string, confined: boolean, outputs: [string], uses: [string], "
                       "used_by: [string], sync?: Sync, "
                       "sync_error?: string, code?: string}"},
      {"Field", "{name: string, type: string?, source_type: string, description: string, hidden: boolean}"},
      {"Sync",
       R"({fields: [Field], added: [string], removed: [string], retyped: [{name: string, from: string, to: string}],
          affected: [{flow: string, problems: [string], problem_codes: [string]}], needs_refresh: boolean, applied: boolean})"},
      {"Dataset", "{" + dataset + "}"},
      {"Update", "{update: integer, status: FlowStatus, runs: [Run]}"},
      {"Group", "{" + group + "}"},
      {"User",
       "{name: string, role: (viewer|editor|administrator), trusted: boolean, disabled: boolean, created: time}"},
      {"Session", "{user: User, csrf_token: string?}"},
      {"Token", "{id: integer, name: string, created: time, expires: time?, token?: string}"},
      {"Permission", "(none|name|read|write)"},
      {"Connection", R"({name: string, kind: string?, origin: (built_in|file|api), url: string?, has_password: boolean?,
          settings: <any>?, output: boolean, owner: string?, permission: Permission, has_exceptions: boolean,
          can_query: boolean, can_manage: boolean})"},
      {"Connector", R"({title: string, schemes: [string], form: (server|file|driver), default_port: integer?,
          parts: [{key: (host|database|user|password|options), title: string, example: string, is_secret: boolean}],
          options: [{name: string, holds: (plain|local|secret)}], has_path: boolean, settings: [Setting],
          facets: [(tables|writes|queries|batches|log|files|calls|engine|requests)],
          is_tested: boolean, speaks_sql: boolean, name_quote: string})"},
      {"Grants",
       "{grants: [{user: string, schema: string?, table: string?, permission: Permission}], version: string, "
       "warnings?: [string], warning_codes?: [string]}"},
      {"Probe", "{ok: boolean, message: string, code: string}"},
      {"File", "{path: string, is_folder: boolean, bytes: integer, modified: time}"},
      {"MartFile",
       R"({path: string, batch: integer?, rows: integer?, meta: <string?>, batches: [integer], bytes: integer,
          shares: [{batch: integer, rows: integer, meta: <string?>}],
          period?: {from: string, to: string}, range?: integer, shard?: integer})"},
      {"Shape",
       R"({form: string, meaning?: string, least?: integer, choices?: [string], choice_titles?: [string],
          parts?: [Shape], fields?: [Setting]})"},
      {"Setting", R"({key: string, title: string, help: string, required: boolean, default: string?, shape: Shape,
          form_help?: string, section?: {title: string, order: integer}, when?: ValueTest, unless?: ValueTest,
          formats?: [string], widget?: string, placeholder?: string, usual?: [string]})"},
      {"ValueTest", "{key: string, values: [string]}"},
  };
}

Json TimeJson(std::optional<Micros> instant) { return instant ? Json(InstantText(*instant)) : Json(); }

Json ColumnsJson(const Schema& schema) {
  return ListOf(schema, [](const Column& column) {
    return Json{{"name", column.name}, {"type", TypeName(column.type)}, {"description", column.comment}};
  });
}

RunRecord WithoutData(RunRecord run) {
  const Message hidden("api.message_hidden",
                       "The message may hold data. To see it, you need a 'read' grant on all that the run read.");
  for (NodeMessage& warning : run.warnings) warning.message = hidden;
  if (run.error && run.has_started) run.error->message = hidden;
  run.problems.clear();
  return run;
}

RunRecord WithoutParameterValues(RunRecord run) {
  for (std::string& assignment : run.trigger.parameters) assignment = assignment.substr(0, assignment.find('='));
  return run;
}

Json RunSummaryJson(const std::optional<RunRecord>& run) {
  if (!run) return nullptr;
  const RunTrigger& trigger = run->trigger;
  return {{"run", run->id},
          {"flow", run->flow},
          {"status", StatusName(run->status)},
          {"cause", CauseName(trigger.cause)},
          {"user", TextOrNull(trigger.user)},
          {"node", TextOrNull(trigger.output)},
          {"params", trigger.parameters},
          {"params_hidden", !trigger.parameters.empty() && trigger.parameters[0].find('=') == std::string::npos},
          {"full_refresh", trigger.refreshes},
          {"force", trigger.forces},
          {"priority", Codec<Priority>::Spell(static_cast<Priority>(trigger.priority))},
          {"attempt", trigger.attempt},
          {"missed", trigger.missed},
          {"missed_from", trigger.missed > 0 ? TimeJson(trigger.missed_from) : Json()},
          {"update", trigger.group_run == 0 ? Json() : Json(trigger.group_run)},
          {"logical_time", run->logical_time == 0 ? Json() : TimeJson(run->logical_time)},
          {"queued", TimeJson(trigger.queued)},
          {"started", run->has_started ? TimeJson(run->started) : Json()},
          {"finished", TimeJson(run->finished)},
          {"waited_seconds", run->has_started ? Json(Seconds(run->started - trigger.queued)) : Json()},
          {"seconds", run->has_started && run->finished ? Json(Seconds(*run->finished - run->started)) : Json()},
          {"undone", TimeJson(run->undone)},
          {"now", run->logical_time == 0 ? Json() : TimeJson(run->logical_time)},
          {"backfill", trigger.is_backfill},
          {"replayed_run", trigger.replayed_run == 0 ? Json() : Json(trigger.replayed_run)},
          {"flow_deleted", run->is_of_deleted_flow},
          {"error", FailureJson(*run)}};
}

Json RunReportJson(const RunRecord& run) {
  Json nodes = Json::object();
  for (const NodeRecord& node : run.nodes) nodes[node.id] = NodeJson(node);
  Json json = RunSummaryJson(run);
  json.update({{"rows_written", run.RowsWritten()},
               {"rows_deleted", run.RowsDeleted()},
               {"can_undo", run.CanBeUndone(Now())},
               {"warnings", NodeMessagesJson(run.warnings)},
               {"nodes", nodes}});
  return json;
}

}  // namespace millrace::server
