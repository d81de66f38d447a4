#include "store/run_store.h"

#include <array>

#include "store/migrations.h"

namespace millrace {
namespace {

constexpr const char* kName = "The run history (.millrace/state.db)";

// Released steps never change: a new version is a new step. Times are microseconds since 1970.
constexpr std::array kMigrations{R"(
  CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    flow TEXT NOT NULL,
    status TEXT NOT NULL,
    logical_time INTEGER NOT NULL,
    started INTEGER NOT NULL,
    finished INTEGER,
    error_node TEXT,
    error_message TEXT);
  CREATE INDEX runs_by_flow ON runs (flow, id);
  CREATE INDEX runs_unfinished ON runs (flow) WHERE status = 'running';
  CREATE TABLE run_nodes (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    node TEXT NOT NULL,
    status TEXT NOT NULL,
    is_output INTEGER NOT NULL,
    row_count INTEGER,
    PRIMARY KEY (run, position)) WITHOUT ROWID;
  CREATE TABLE run_warnings (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    node TEXT NOT NULL,
    message TEXT NOT NULL,
    PRIMARY KEY (run, position)) WITHOUT ROWID;
)",
                                 "ALTER TABLE run_nodes ADD COLUMN rejected INTEGER NOT NULL DEFAULT 0"};

std::optional<std::int64_t> IntegerIfAny(const sqlite::Statement& row, int column) {
  return row.StorageOf(column) == sqlite::Storage::kNull ? std::nullopt : std::optional(row.Integer(column));
}

}  // namespace

RunStore::RunStore(const Path& state_folder)
    : folder_(state_folder), database_(state_folder / "state.db", sqlite::Database::Access::kWrite, kName) {
  Migrate(database_, kMigrations, kName);
}

std::optional<File> RunStore::TryLockFlow(const std::string& flow) {
  std::filesystem::create_directory(folder_ / "locks");
  std::optional<File> lock = File::TryLock(folder_ / "locks" / (flow + ".lock"));
  if (lock) {
    database_
        .Prepare(
            "UPDATE runs SET status = 'failed', error_node = '', error_message = ?2 WHERE flow = ?1 AND status = "
            "'running'",
            flow, "The process ended before the run did. Each target holds either all of the load or none of it.")
        .Run();
  }
  return lock;
}

void RunStore::Start(RunRecord& run) {
  sqlite::Statement insert = database_.Prepare(
      "INSERT INTO runs (flow, status, logical_time, started) VALUES (?, 'running', ?, ?) RETURNING id", run.flow,
      run.logical_time, run.started);
  insert.Step();
  run.id = insert.Integer(0);
  insert.Run();
}

void RunStore::Finish(const RunRecord& run) {
  database_.Execute("BEGIN IMMEDIATE");
  sqlite::Statement update =
      database_.Prepare("UPDATE runs SET status = ?2, finished = ?3, error_node = ?4, error_message = ?5 WHERE id = ?1",
                        run.id, StatusName(run.status), run.finished.value_or(run.started));
  if (run.error) update.Bind(4, run.error->node).Bind(5, run.error->message);
  update.Run();
  std::int64_t position = 0;
  for (const NodeRecord& node : run.nodes) {
    sqlite::Statement insert =
        database_.Prepare("INSERT INTO run_nodes VALUES (?, ?, ?, ?, ?, ?, ?)", run.id, position++, node.id,
                          StatusName(node.status), std::int64_t{node.is_output ? 1 : 0});
    if (node.row_count) insert.Bind(6, *node.row_count);
    insert.Bind(7, node.rejected).Run();
  }
  for (const Remark& warning : run.warnings) {
    database_.Prepare("INSERT INTO run_warnings VALUES (?, ?, ?, ?)", run.id, position++, warning.node, warning.message)
        .Run();
  }
  database_.Execute("COMMIT");
}

std::vector<RunRecord> RunStore::Latest(const std::string& flow, std::int64_t count) {
  std::vector<std::string> unfinished;
  for (auto row = database_.Prepare("SELECT DISTINCT flow FROM runs WHERE status = 'running'"); row.Step();) {
    unfinished.emplace_back(row.Text(0));
  }
  for (const std::string& name : unfinished) TryLockFlow(name);

  std::vector<RunRecord> runs;
  const std::string sql =
      "SELECT id, flow, status, logical_time, started, finished, error_node, error_message FROM runs WHERE " +
      std::string(flow.empty() ? "?1 = ''" : "flow = ?1") + " ORDER BY id DESC LIMIT ?2";
  for (auto row = database_.Prepare(sql, flow, count); row.Step();) {
    RunRecord run{row.Integer(0), std::string(row.Text(1)), StatusNamed(row.Text(2)),
                  row.Integer(3), row.Integer(4),           IntegerIfAny(row, 5)};
    if (row.StorageOf(7) != sqlite::Storage::kNull) run.error = {std::string(row.Text(6)), std::string(row.Text(7))};
    ReadDetails(run);
    runs.push_back(std::move(run));
  }
  return runs;
}

bool RunStore::Has(std::int64_t run) const { return database_.Prepare("SELECT 1 FROM runs WHERE id = ?", run).Step(); }

void RunStore::ReadDetails(RunRecord& run) const {
  for (auto row = database_.Prepare(
           "SELECT node, status, row_count, is_output, rejected FROM run_nodes WHERE run = ? ORDER BY position",
           run.id);
       row.Step();) {
    run.nodes.push_back({std::string(row.Text(0)), StatusNamed(row.Text(1)), IntegerIfAny(row, 2), row.Integer(3) != 0,
                         row.Integer(4)});
  }
  for (auto row = database_.Prepare("SELECT node, message FROM run_warnings WHERE run = ? ORDER BY position", run.id);
       row.Step();) {
    run.warnings.push_back({std::string(row.Text(0)), std::string(row.Text(1))});
  }
}

}  // namespace millrace
