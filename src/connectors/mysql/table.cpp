#include "connectors/mysql/table.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "connectors/mysql/bulk_load.h"
#include "connectors/mysql/column_constraints.h"
#include "connectors/mysql/dialect.h"
#include "connectors/mysql/type_map.h"

namespace millrace::mysql {
namespace {

// Returns the definition of a stage's index on `keys`, which takes only the start of a long text.
std::string StageIndex(const std::vector<TableColumn>& columns, const std::vector<std::string>& keys) {
  const std::int64_t most = kIndexCharacters / std::ssize(keys);
  std::vector<std::string> parts;
  for (const TableColumn& column : columns) {
    if (std::ranges::count(keys, column.name) == 0 || column.base == "json") continue;
    const bool is_long =
        column.base.ends_with("text") || column.base.ends_with("blob") ||
        ((column.base.ends_with("char") || column.base.ends_with("binary")) && column.characters > most);
    parts.push_back(Dialect().Name(column.name) +
                    (is_long ? fmt::format("({})", std::min(most, column.characters / 4)) : ""));
  }
  return parts.empty() ? "" : fmt::format(", KEY ({})", Join(parts));
}

// `types` are those of `columns`, as they are created.
std::string DeclaredIndex(const IndexDesign& index, const Schema& columns, const std::vector<std::string>& types) {
  const std::int64_t most = kIndexCharacters / std::ssize(index.parts);
  std::vector<std::string> parts;
  for (const auto& [name, descends] : index.parts) {
    const std::string& type = types.at(FindColumn(columns, name).value_or(0));
    const bool is_long =
        type.starts_with("LONG") || (type.starts_with("VAR") && std::stoll(type.substr(type.find('(') + 1)) > most);
    parts.push_back(Dialect().Name(name) + (is_long ? fmt::format("({})", most) : "") + (descends ? " DESC" : ""));
  }
  return fmt::format("KEY {} ({})", Dialect().Name(index.name), Join(parts));
}

std::string TypeOf(const TableColumn& column) {
  return column.collation.empty() ? column.declared : column.declared + " COLLATE " + column.collation;
}

class MysqlTable final : public sqldb::SqlTable {
 public:
  MysqlTable(Session& session, TableName name, std::vector<TableColumn> columns, std::function<void(bool)> publish,
             std::vector<Message> losses = {})
      : session_(session),
        name_(std::move(name)),
        columns_(std::move(columns)),
        publish_(std::move(publish)),
        losses_(std::move(losses)) {}

  std::string Sql() const override { return Dialect().Table(name_); }

  Schema Columns(const Schema& input) const override {
    Schema taken;
    for (const TableColumn& column : columns_) {
      const auto source = FindColumn(input, column.name);
      taken.push_back({column.name, mysql::ConstraintOf(column, source ? input[*source].type : Type{}).type,
                       column.comment == kInferredMark});
      if (source && input[*source].type.kind == Kind::kDouble) NarrowIfShort(taken.back());
    }
    return taken;
  }

  ColumnConstraint ConstraintOf(std::size_t ordinal, const Type& input) override {
    return mysql::ConstraintOf(columns_[ordinal], input);
  }

  std::optional<TableName> InterimName() const override { return name_; }

  // All changes go into one statement, which happens whole or not at all.
  std::vector<std::string> AlterSql(const TableFit& fit) override {
    std::vector<std::string> changes;
    for (const auto& [ordinals, verb] : {std::pair(&fit.added, "ADD"), std::pair(&fit.widened, "MODIFY")}) {
      for (const std::size_t ordinal : *ordinals) {
        Schema alone(1, fit.table[ordinal]);
        Column& column = alone[0];
        const bool is_there = ordinal < columns_.size();
        column.not_null = is_there && columns_[ordinal].not_null;
        column.key_part = is_there ? columns_[ordinal].key_part : 0;
        const std::string type = TypesToCreate(alone, session_)[0];
        changes.push_back(fmt::format("{} COLUMN {} {}", verb, Dialect().Name(column.name), WithCharset(type)));
      }
    }
    if (changes.empty()) return {};
    return {fmt::format("ALTER TABLE {} {}", Sql(), Join(changes))};
  }

  void Alter(const TableFit& fit) override {
    for (const std::string& sql : AlterSql(fit)) {
      session_.Execute(sql);
      columns_ = UsersColumnsOf(session_, name_);
    }
  }

  // Servers without RENAME COLUMN need the column's whole definition again.
  std::string RenameSql(const ColumnRename& rename) override {
    const std::string from = Dialect().Name(rename.from);
    const std::string names = from + " " + Dialect().Name(rename.to);
    if (session_.version() >= (session_.is_mariadb() ? 100502UL : 80003UL))
      return fmt::format("ALTER TABLE {} RENAME COLUMN {} TO {}", Sql(), from, Dialect().Name(rename.to));
    const std::string created = session_.Query("SHOW CREATE TABLE " + Sql()).at(0).at(1);
    const std::string start = "\n  " + from + " ";
    std::string definition = created.substr(created.find(start) + start.size());
    definition.resize(definition.find('\n'));
    if (definition.ends_with(',')) definition.pop_back();
    return fmt::format("ALTER TABLE {} CHANGE COLUMN {} {}", Sql(), names, definition);
  }

  // TRUNCATE would commit.
  void Empty() override { session_.Execute("DELETE FROM " + Sql()); }

  Load Append(const Rel& rows, const std::vector<std::size_t>& ordinals, Evaluator& evaluator) override {
    return BulkLoad(session_, Sql(), Pick(columns_, ordinals), rows, evaluator);
  }

  // Only the statement that creates a temporary table can give it an index without committing.
  std::unique_ptr<SqlTable> NewStage(const std::vector<std::size_t>& ordinals,
                                     const std::vector<std::string>& keys) override {
    std::vector<TableColumn> columns = Pick(columns_, ordinals);
    for (const char* own : {sqldb::kRankColumn, sqldb::kNumberColumn}) columns.push_back({own, "bigint", "bigint"});
    const TableName name{name_.schema, "_millrace_" + RandomName()};
    std::vector<std::string> definitions;
    for (TableColumn& column : columns) {
      column.is_generated = false;
      definitions.push_back(fmt::format("{} {} NULL", Dialect().Name(column.name), TypeOf(column)));
    }
    const bool is_numbered = keys == std::vector<std::string>{sqldb::kNumberColumn};
    if (is_numbered) definitions.back() = Dialect().Name(sqldb::kNumberColumn) + " bigint PRIMARY KEY";
    if (std::string key = is_numbered ? "" : RequiredKey(session_); !key.empty()) definitions.push_back(std::move(key));
    session_.Execute(fmt::format("CREATE TEMPORARY TABLE {} ({}{}) ENGINE = InnoDB", Dialect().Table(name),
                                 Join(definitions), keys.empty() || is_numbered ? "" : StageIndex(columns, keys)));
    return std::make_unique<MysqlTable>(session_, name, columns, nullptr);
  }

  void AcceptNulls() override {
    for (TableColumn& column : columns_) column.not_null = false;
  }

  bool IsGenerated(std::size_t ordinal) const override { return columns_[ordinal].is_generated; }

  // MODIFY would drop what somebody has added to the column.
  bool WouldRetype(std::size_t ordinal, const Column& column) const override {
    const TableColumn& held = columns_[ordinal];
    if (held.fills_itself || held.is_generated) return false;
    Column wide = column;
    wide.key_part = held.key_part;
    const std::string type = FoldCase(TypesToCreate({wide}, session_)[0]) + " ";
    return !type.starts_with(held.declared + " ");
  }

  // AUTO_INCREMENT moves by itself, and MariaDB's SETVAL never moves a sequence back.
  std::vector<Message> AdvanceSequences(const std::vector<std::size_t>& ordinals) override {
    for (const TableColumn& column : Pick(columns_, ordinals)) {
      if (column.sequence.empty()) continue;
      const bool descends = session_.Query("SELECT increment < 0 FROM " + column.sequence).at(0).at(0) == "1";
      const std::string last = session_
                                   .Query(fmt::format("SELECT CAST({}({}) AS SIGNED) FROM {}", descends ? "min" : "max",
                                                      Dialect().Name(column.name), Sql()))
                                   .at(0)
                                   .at(0);
      if (!last.empty()) session_.Execute(fmt::format("DO SETVAL({}, {})", column.sequence, last));
    }
    return {};
  }

  void Publish(bool is_needed_now) override {
    if (publish_) publish_(is_needed_now);
  }
  std::vector<Message> Losses() const override { return losses_; }

 private:
  // Only text holds every integer and every double. A column whose values are all short can become a DOUBLE instead.
  void NarrowIfShort(Column& column) const {
    const int scale = column.type.scale;
    if (!column.inferred || !column.type.IsExactNumber() || scale > kDoubleDigits) return;
    const std::string sql = fmt::format("SELECT 1 FROM {0} WHERE {1} NOT BETWEEN -9.99e{2} AND 9.99e{2} LIMIT 1", Sql(),
                                        Dialect().Name(column.name), kDoubleDigits - scale - 1);
    if (session_.Query(sql).empty()) column.type = Type::Decimal(kDoubleDigits, scale);
  }

  // Names the character set of a text column, since the table's default may be narrower.
  static std::string WithCharset(std::string type) {
    if (type.starts_with("VARCHAR") || type.starts_with("LONGTEXT"))
      type.insert(type.find(' '), " CHARACTER SET utf8mb4");
    return type;
  }

  Session& session_;
  TableName name_;
  std::vector<TableColumn> columns_;
  std::function<void(bool)> publish_;
  std::vector<Message> losses_;
};

}  // namespace

std::unique_ptr<sqldb::SqlTable> OpenTable(Session& session, const TableName& name, std::function<void(bool)> publish,
                                           std::vector<Message> losses) {
  return std::make_unique<MysqlTable>(session, name, UsersColumnsOf(session, name), std::move(publish),
                                      std::move(losses));
}

std::string DesignSql(Session& session, const TableName& name, const TableDesign& design) {
  return DesignSql(session, name, design, {TypesToCreate(design.columns, session), design.lookup});
}

std::string DesignSql(Session& session, const TableName& name, const TableDesign& design,
                      const TableDefinition& definition) {
  const std::vector<std::string>& types = definition.types;
  std::vector<std::string> parts = types;
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = Dialect().Name(design.columns[i].name) + " " + parts[i];
  const std::string key = design.primary_key.empty()
                              ? RequiredKey(session)
                              : fmt::format("PRIMARY KEY ({})", Dialect().Names(design.primary_key));
  if (!key.empty()) parts.push_back(key);
  parts.insert(parts.end(), definition.parts.begin(), definition.parts.end());
  if (!definition.lookup.empty()) parts.push_back(fmt::format("KEY ({})", Dialect().Names(definition.lookup)));
  for (const IndexDesign& index : design.indexes) parts.push_back(DeclaredIndex(index, design.columns, types));
  const auto statements = QueryText::SplitScript(design.properties, Lexicon::kMysql);
  const bool has_charset = !statements.empty() && std::ranges::any_of(statements[0].words, [](const std::string& word) {
    return word == "charset" || word == "character" || word == "collate";
  });
  return std::string(Trim(fmt::format("CREATE TABLE {} ({}) ENGINE = InnoDB {}{} {}\n{}", Dialect().Table(name),
                                      Join(parts), has_charset ? "" : "DEFAULT CHARSET = utf8mb4", definition.options,
                                      design.properties, definition.partitions)));
}

}  // namespace millrace::mysql
