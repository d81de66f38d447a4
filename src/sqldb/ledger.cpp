#include "sqldb/ledger.h"

#include "base/error.h"
#include "base/text.h"

namespace millrace::sqldb {
namespace {

constexpr int kFormat = 1;
// Well under the smallest packet that a MySQL server is set to take.
constexpr std::size_t kPartBytes = 512 << 10;

TableDesign LedgerDesign() {
  const auto column = [](const char* name, const Type& type, int key_part = 0) {
    return Column{.name = name, .type = type, .not_null = true, .key_part = key_part};
  };
  const Type integer{Kind::kInteger};
  return {{column("target", Type::Text(255), 1), column("cursor_id", Type::Text(32), 2), column("part", integer, 3),
           column("format", integer), column("had_rows", integer), column("state", {Kind::kText})},
          {"target", "cursor_id", "part"}};
}

}  // namespace

Ledger::Ledger(SqlDatabase& database, const TableName& target)
    : database_(database),
      target_(target),
      name_{target.schema, kLedgerName},
      own_rows_(fmt::format("FROM {} WHERE target = {}", database.dialect().Table(name_),
                            database.dialect().Text(target.name))) {}

void Ledger::CreateIfMissing() { database_.CreateIfMissing(name_, LedgerDesign()); }

bool Ledger::HasRows() {
  const auto table = database_.Find(target_);
  return table && !database_.Query(fmt::format("SELECT 1 FROM {} LIMIT 1", table->OwnRowsSql())).empty();
}

// Only if both tables are there is all of the state read from the session's own snapshot.
TableState Ledger::Inspect() {
  const auto table = database_.Find(target_);
  const bool has_ledger = database_.Find(name_) != nullptr;
  if (!has_ledger && (!table || table->IsKnownToBeEmpty())) return {};
  if (!has_ledger || !table) database_.ForgetCatalog();
  return Read();
}

TableState Ledger::Read() {
  const bool has_rows = HasRows();
  if (!database_.Find(name_)) return {has_rows};
  bool had_rows = false;
  std::vector<StoredCursor> cursors;
  for (const auto& row : database_.Query(
           fmt::format("SELECT cursor_id, format, had_rows, state {} ORDER BY cursor_id, part", own_rows_))) {
    if (row[1] != std::to_string(kFormat)) RefuseFormat(Message::Verbatim(kLedgerName), row[1], kFormat);
    had_rows = had_rows || row[2] == "1";
    if (cursors.empty() || cursors.back().id != row[0]) cursors.push_back({row[0]});
    cursors.back().state += row[3];
  }
  return TableState::Of(has_rows, had_rows, std::move(cursors));
}

void Ledger::Clear() {
  // Looking first spares a user who may not change the ledger, and has no cursor in it.
  if (database_.Find(name_) && !database_.Query(fmt::format("SELECT 1 {} LIMIT 1", own_rows_)).empty())
    database_.Defer("DELETE " + own_rows_);
}

void Ledger::Store(const std::vector<StoredCursor>& cursors) {
  const Dialect& dialect = database_.dialect();
  CreateIfMissing();
  const int has_rows = HasRows() ? 1 : 0;
  for (const auto& [id, state] : cursors) {
    database_.Defer(fmt::format("DELETE {} AND cursor_id = {}", own_rows_, dialect.Text(id)));
    for (std::size_t start = 0; start < state.size(); start += kPartBytes) {
      database_.Defer(fmt::format("{} VALUES ({}, {}, {}, {}, {}, {})",
                                  dialect.InsertSql(dialect.Table(name_), ColumnNames(LedgerDesign().columns)),
                                  dialect.Text(target_.name), dialect.Text(id), start / kPartBytes, kFormat, has_rows,
                                  dialect.Text(state.substr(start, kPartBytes))));
    }
  }
}

void Ledger::NoteRows() {
  const Dialect& dialect = database_.dialect();
  database_.Defer(fmt::format("UPDATE {0} SET had_rows = {1} WHERE target = {2} AND had_rows <> {1}",
                              dialect.Table(name_), HasRows() ? 1 : 0, dialect.Text(target_.name)));
}

}  // namespace millrace::sqldb
