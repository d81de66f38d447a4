#include "connectors/sqlite/file.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"
#include "connectors/sqlite/type_map.h"
#include "sql/statements.h"

namespace millrace::sqlite {

DatabaseFile::DatabaseFile(const ConnectionConfig& config)
    : connection_(config.name),
      lock_timeout_ms_(static_cast<int>(std::min<Micros>(config.timeouts.lock / 1000, INT32_MAX))) {
  std::string_view path = std::string_view(config.url).substr(config.url.find(':') + 1);
  if (path.starts_with("//")) path.remove_prefix(2);
  if (path.empty() || path == ":memory:")
    throw Error::Invalid("sqlite.bad_url",
                         "The url of connection '{connection}' must name a file, as in sqlite:local.db.", connection_);
  std::error_code error;
  path_ = std::filesystem::weakly_canonical(config.environment.workspace / path, error);
  if (error)
    throw Error::Failed("sqlite.unreachable_file", "Connection '{connection}': cannot reach {path}: {cause}.",
                        connection_, Excerpt(path), error.message());
}

bool DatabaseFile::Exists() const {
  std::error_code error;
  return std::filesystem::exists(path_, error);
}

std::unique_ptr<Database> DatabaseFile::Open(Database::Access access, const std::stop_token& stop) const {
  if (access == Database::Access::kRead && !Exists()) {
    throw Error::Invalid("sqlite.no_file", "Connection '{connection}' names the file '{path}', which does not exist.",
                         connection_, path_.string());
  }
  return std::make_unique<Database>(
      path_, access, Message("sqlite.connection", "Connection '{connection}'", connection_), stop, lock_timeout_ms_);
}

// Another program may have put a new file in the old one's place.
std::shared_ptr<Database> FileReaders::Open(const std::stop_token& stop) {
  const DatabaseFile file(config_);
  struct stat facts{};
  if (config_.environment.commits_often || stat(file.path().c_str(), &facts) != 0)
    return file.Open(Database::Access::kRead, stop);
  const Stamp stamp{facts.st_ino, facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec};
  const std::scoped_lock lock(mutex_);
  if (stamp != stamp_) idle_.reset();
  std::unique_ptr<Database> database = idle_ ? std::move(idle_) : file.Open(Database::Access::kRead, stop);
  database->HeedStop(stop);
  return {database.release(), [this, stamp](Database* released) {
            std::unique_ptr<Database> owned(released);
            try {
              owned->IgnoreStop();
              if (owned->IsInTransaction()) owned->Execute("ROLLBACK");
            } catch (const Error&) {
              return;
            }
            const std::scoped_lock keeping(mutex_);
            idle_ = std::move(owned);
            stamp_ = stamp;
          }};
}

sqldb::TextRows QueryTexts(const Database& database, const std::string& sql) {
  sqldb::TextRows rows;
  std::string buffer;
  for (auto row = database.Prepare(sql); row.Step();) {
    std::vector<std::string>& texts = rows.emplace_back();
    for (int i = 0; i < row.ColumnCount(); ++i)
      texts.emplace_back(row.StorageOf(i) == Storage::kNull ? "" : Spell(row, i, buffer));
  }
  return rows;
}

std::vector<std::string> TableNames(const Database& database) {
  std::vector<std::string> names;
  for (auto row = database.Prepare("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1");
       row.Step();) {
    names.emplace_back(row.Text(0));
  }
  return names;
}

std::string BareName(const std::string& table) {
  const TableName name = TableName::Parse(table);
  return name.schema.empty() || name.schema == "main" ? name.name : table;
}

}  // namespace millrace::sqlite
