#include "connectors/doris/link.h"

#include "base/text.h"
#include "connectors/doris/stream_load.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/session.h"

namespace millrace::doris {
namespace {

using warehouse::RemoteColumn;
using warehouse::RemoteColumns;

// `declared` is as in information_schema.
RemoteColumn ColumnOf(const std::string& name, const std::string& declared) {
  static const std::map<std::string, int> kBits{{"tinyint", 8}, {"smallint", 16}, {"int", 32}, {"bigint", 64}};
  static const std::map<std::string, Kind> kKinds{
      {"boolean", Kind::kBoolean}, {"float", Kind::kDouble}, {"double", Kind::kDouble},   {"date", Kind::kDate},
      {"datev2", Kind::kDate},     {"json", Kind::kJson},    {"largeint", Kind::kNumeric}};
  auto call = warehouse::TypeCall::Parse(FoldCase(declared));
  // The catalog gives the types that MySQL lacks under the names of MySQL's nearest.
  if (call.name == "tinyint" && call.Number(0, 0) == 1) call.name = "boolean";
  if (call.name == "bigint unsigned" || (call.name == "bigint" && call.ending == "unsigned")) call.name = "largeint";
  RemoteColumn remote{{name}, declared};
  if (const auto bits = kBits.find(call.name); bits != kBits.end()) {
    remote.column.type = {Kind::kInteger};
    remote.limits = warehouse::Limits::OfInteger(bits->second);
  } else if (const auto kind = kKinds.find(call.name); kind != kKinds.end()) {
    remote.column.type = {kind->second};
    if (call.name == "largeint") remote.limits = warehouse::Limits::OfWideInteger(128);
  } else if (call.name.starts_with("decimal")) {
    remote.column.type = warehouse::DecimalOrWider(call.Number(0, 0), call.Number(1, 0));
    if (call.Number(0, 0) > kMaxPrecision)
      remote.limits = warehouse::Limits::OfWideDecimal(call.Number(0, 0), call.Number(1, 0));
  } else if (call.name.starts_with("datetime")) {
    remote.column.type = {Kind::kTimestamp};
    remote.limits.second_digits = call.Number(0, 0);
  } else if (call.name.ends_with("char")) {
    remote.limits.most_bytes = call.Number(0, 1);
  } else {
    remote.compares_alike = call.name == "string" || call.name == "text";
  }
  remote.limits.is_float = call.name == "float";
  remote.limits.takes_non_finite = false;
  return remote;
}

// By the protocol's numbers for types.
std::string DeclaredAs(const mysql::ResultColumn& column) {
  static const std::map<int, std::string> kNames{{1, "tinyint"}, {2, "smallint"}, {3, "int"},   {8, "bigint"},
                                                 {4, "float"},   {5, "double"},   {10, "date"}, {12, "datetime(6)"}};
  constexpr int kDecimal = 246;
  if (column.type == kDecimal) return fmt::format("decimal({},{})", kMaxPrecision, column.decimals);
  return kNames.contains(column.type) ? kNames.at(column.type) : "other";
}

class DorisLink final : public warehouse::TextLink {
 public:
  DorisLink(const ConnectionConfig& config, std::string origin, bool is_doris, const std::stop_token& stop)
      : config_(config),
        is_doris_(is_doris),
        origin_(std::move(origin)),
        stop_(stop),
        session_(config, mysql::Session::Access::kPlain, stop) {
    // Otherwise an INSERT leaves out the rows that do not fit.
    Execute("SET time_zone = '+00:00', enable_insert_strict = true, query_timeout = 86400");
  }

  void Execute(const std::string& sql) override { session_.Execute(sql); }

  std::vector<BaseTable> Tables(const warehouse::TableFilter& filter) override {
    const auto text = [](std::string_view name) { return mysql::Dialect().Text(name); };
    std::vector<BaseTable> tables;
    for (const auto& row :
         Query("SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND "
               "table_schema NOT IN ('information_schema', 'mysql', 'sys', '__internal_schema', '_statistics_')" +
               warehouse::FilterSql(filter, text, "table_schema", "table_name", text(session_.database())) +
               " ORDER BY 1, 2"))
      tables.push_back({{row.at(0), row.at(1)}, row[0] == session_.database()});
    return tables;
  }

  RemoteColumns Find(const TableName& table) override {
    RemoteColumns columns;
    int key_parts = 0;
    for (const auto& row :
         Query(fmt::format("SELECT column_name, column_type, is_nullable, column_key, column_comment FROM "
                           "information_schema.columns WHERE "
                           "table_schema = {} AND table_name = {} ORDER BY ordinal_position",
                           mysql::Dialect().Text(table.schema.empty() ? session_.database() : table.schema),
                           mysql::Dialect().Text(table.name)))) {
      if (row.at(0) == kFillerColumn) continue;
      const bool is_fine = !is_doris_ && EqualsIgnoringCase(row.at(1), "datetime") && KeepsMicroseconds();
      RemoteColumn& remote = columns.emplace_back(ColumnOf(row[0], is_fine ? "datetime(6)" : row[1]));
      remote.column.not_null = row.at(2) == "NO";
      if (row.at(3) == "UNI" || row[3] == "PRI") remote.column.key_part = ++key_parts;
      remote.Heed(row.at(4));
      if (remote.column.type.kind == Kind::kBinary) remote.limits.most_bytes /= 2;  // Each byte takes two digits.
    }
    return columns;
  }

  RemoteColumns Describe(const std::string& sql) override {
    RemoteColumns columns;
    for (const mysql::ResultColumn& column : session_.Start(sql))
      columns.push_back(ColumnOf(column.name, DeclaredAs(column)));
    while (session_.NextRow()) {
    }
    return columns;
  }

  void Upload(const TableName& table, const RemoteColumns& columns, RowStream& rows) override {
    StreamLoad(config_, origin_, table, warehouse::SchemaOf(columns), rows, stop_);
  }

  bool IsBusyWith(const std::string& name) override {
    return std::ranges::any_of(Query("SHOW FULL PROCESSLIST"), [&](const auto& row) {
      return std::ranges::count(row, "Query") > 0 && Join(row).find(name) != std::string::npos;
    });
  }

 private:
  // StarRocks declares no precision, and keeps microseconds from version 3.3.5 on. A build of its main branch has no
  // number.
  bool KeepsMicroseconds() {
    if (!keeps_microseconds_) {
      const std::vector<int> version = warehouse::VersionNumbers(Query("SELECT current_version()").at(0).at(0));
      keeps_microseconds_ = version.empty() || version >= std::vector{3, 3, 5};
    }
    return keeps_microseconds_.value_or(false);
  }

  Cursor Start(const std::string& sql, const RemoteColumns& columns) override {
    std::vector<std::string> decoded(session_.Start(sql).size());
    return [this, schema = warehouse::SchemaOf(columns), decoded](Cells& cells) mutable {
      const auto row = session_.NextRow();
      cells.assign(decoded.size(), std::nullopt);
      for (std::size_t i = 0; row && i < cells.size(); ++i) {
        if (row->values[i] == nullptr) continue;
        const std::string_view text = cells[i].emplace(row->values[i], row->lengths[i]);
        if (i >= schema.size() || schema[i].type.kind != Kind::kBinary) continue;
        // A text that another program has written there, and that is no digits, stands for its own bytes.
        decoded[i] = FromHex(text);
        if (2 * decoded[i].size() == text.size()) cells[i] = decoded[i];
      }
      return row.has_value();
    };
  }

  const ConnectionConfig& config_;
  bool is_doris_;
  std::string origin_;
  std::stop_token stop_;
  mysql::Session session_;
  std::optional<bool> keeps_microseconds_;
};

}  // namespace

std::unique_ptr<warehouse::Link> OpenLink(const ConnectionConfig& config, const std::string& origin, bool is_doris,
                                          const std::stop_token& stop) {
  return std::make_unique<DorisLink>(config, origin, is_doris, stop);
}

}  // namespace millrace::doris
