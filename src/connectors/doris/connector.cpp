#include "sdk/connector.h"
#include "base/clock.h"
#include "base/text.h"
#include "connectors/doris/link.h"
#include "connectors/mysql/address.h"
#include "connectors/mysql/connector.h"
#include "connectors/mysql/dialect.h"
#include "warehouse/warehouse.h"

namespace millrace::doris {
namespace {

using warehouse::Publication;
using warehouse::Statements;

constexpr int kLongestVarchar = 65'533;

// Takes the option out of the URL, and returns its value.
std::string TakeOption(std::string& url, const std::string& name) {
  const std::size_t start = std::min(url.find("?" + name + "="), url.find("&" + name + "="));
  if (start == std::string::npos) return "";
  const std::size_t end = std::min(url.find('&', start + 1), url.size());
  std::string value = url.substr(start + name.size() + 2, end - start - name.size() - 2);
  end == url.size() ? url.erase(start) : url.erase(start + 1, end - start);
  return value;
}

class DorisConnection final : public warehouse::Warehouse {
 public:
  DorisConnection(const ConnectionConfig& config, bool is_doris)
      : Warehouse(config), is_doris_(is_doris), sql_config_(config) {
    const std::string plain_port = TakeOption(sql_config_.url, "http_port");
    const std::string tls_port = TakeOption(sql_config_.url, "https_port");
    address_ = mysql::Address::Of(sql_config_);
    const std::string host = address_.host.find(':') == std::string::npos ? address_.host : "[" + address_.host + "]";
    const std::string& port = tls_port.empty() ? plain_port : tls_port;
    if (port.find_first_not_of("0123456789") != std::string::npos)
      throw Error::Invalid("doris.invalid_http_port", "The http_port of connection '{connection}' is not a number.",
                           config.name);
    origin_ = fmt::format("http{}://{}:{}", tls_port.empty() ? "" : "s", host, port.empty() ? "8030" : port);
  }

  std::unique_ptr<warehouse::Link> Open(const std::stop_token& stop) override {
    return OpenLink(sql_config_, origin_, is_doris_, stop);
  }
  std::string Product() const override { return is_doris_ ? "Doris" : "StarRocks"; }
  std::string Address() const override {
    return fmt::format("{}:{}/{}", address_.host, address_.port, address_.database);
  }
  Lexicon lexicon() const override { return Lexicon::kMysql; }
  std::string Name(std::string_view name) const override { return mysql::Dialect().Name(name); }

  std::string Literal(const Value& value) const override {
    if (!value.text || !value.type.HasDate()) return mysql::Dialect().Literal(value);
    return fmt::format("CAST({} AS {})", QuoteText(warehouse::Spelled(value)),
                       value.type.kind == Kind::kDate ? "DATE" : DateTime());
  }

  void CheckNames(const TableName& table, const Schema& columns) const override {
    Warehouse::CheckNames(table, columns);
    RefuseLongNames(table, {}, 64);
  }

  std::string CreateSchemaSql(const std::string& schema) const override { return "CREATE DATABASE " + Name(schema); }
  // No table of Doris can have a binary column, so bytes are held as hexadecimal digits.
  std::string Declaration(const Column& column) override {
    const Type type = warehouse::TypeToHold(column);
    const std::string held = HeldType(type, column.key_part > 0);
    const bool is_itself = type.kind == Kind::kText ||
                           (held != HeldType({Kind::kText}, column.key_part > 0) && type.kind != Kind::kTimestampTz);
    const std::string mark = warehouse::MarkOf(column, is_itself);
    return held + (column.not_null ? " NOT NULL" : " NULL") + (mark.empty() ? "" : " COMMENT " + QuoteText(mark));
  }

  // A table with a unique key would merge an insert's rows silently, so only those that are loaded by key get one.
  Statements CreateSql(const TableName& table, const TableDesign& design,
                       const std::vector<std::string>& upsert_key) override {
    TableDesign own = design;
    const auto has = [&](const char* words) { return FoldCase(design.properties).find(words) != std::string::npos; };
    // Only a table with no primary key may have NULL in the key of its upserts.
    for (Column& column : own.columns)
      column.not_null =
          column.not_null || (!design.primary_key.empty() && std::ranges::count(upsert_key, column.name) > 0);
    const bool has_own_layout = has("distributed") || has("partition") || has(" key");
    const std::vector<std::string> key = has_own_layout ? design.primary_key : UsableKey(own, upsert_key);
    const auto rank = [&](const Column& column) { return std::ranges::find(key, column.name) - key.begin(); };
    std::ranges::stable_sort(own.columns, {}, rank);  // The key must come first.
    if (key.empty() && !has(" key")) StartSortably(own.columns, has_own_layout);
    if (has_own_layout) return Warehouse::CreateSql(table, own, upsert_key);
    const char* unique = is_doris_ ? "UNIQUE" : "PRIMARY";
    own.properties = key.empty() ? "DISTRIBUTED BY RANDOM"
                                 : fmt::format("{0} KEY ({1}) DISTRIBUTED BY HASH ({1})",
                                               upsert_key.empty() ? "DUPLICATE" : unique, Names(key));
    if (is_doris_) own.properties += " BUCKETS AUTO";
    std::string properties = design.properties;
    if (is_doris_ && key.empty()) {
      const std::string keyless = R"("enable_duplicate_without_keys_by_default" = "true")";
      properties =
          has("properties") ? properties.insert(properties.rfind(')'), ", " + keyless) : "PROPERTIES (" + keyless + ")";
    }
    own.properties += " " + properties;
    return Warehouse::CreateSql(table, own, upsert_key);
  }

  // By default a table has three replicas, which a cluster with fewer backends refuses.
  std::string PropertiesLike(warehouse::Link& link, const TableName& model) override {
    const std::string definition = link.Query("SHOW CREATE TABLE " + Table(model)).at(0).at(1);
    for (const std::string name : {"replication_allocation", "replication_num"}) {
      const std::string start = fmt::format(R"("{}" = ")", name);
      const std::size_t at = definition.rfind(start);
      if (at == std::string::npos) continue;
      const std::string rest = definition.substr(at + start.size());
      return fmt::format(R"(PROPERTIES ({}{}"))", start, rest.substr(0, rest.find_first_of("\"\\")));
    }
    return "";
  }

  void CreateStage(warehouse::Link& link, const TableName& stage, const TableName& table,
                   const warehouse::RemoteColumns& columns, const Schema& more) override {
    TableDesign design{.columns = warehouse::SchemaOf(columns), .properties = PropertiesLike(link, table)};
    std::ranges::copy(more, std::back_inserter(design.columns));
    for (Column& column : design.columns) column.key_part = 0;
    warehouse::ExecuteAll(link, CreateSql(stage, design, {}));
  }

  bool FollowsWidening() const override { return true; }
  void Widen(warehouse::Link& link, const Publication& publication, const Schema& columns) override {
    for (const Column& column : columns) {
      const std::string before = DeclaredType(link, publication.name, column.name);
      const std::string type = HeldType(warehouse::TypeToHold(column), column.key_part > 0);
      const bool is_unbounded =
          column.type.kind == Kind::kText && warehouse::TypeCall::Parse(before).Number(0, 0) > kLongestVarchar;
      if (is_unbounded || EqualsIgnoringCase(before, type)) continue;
      std::string declaration = Declaration(column);
      if (column.key_part > 0) declaration.insert(type.size(), " KEY");
      link.Execute(
          fmt::format("ALTER TABLE {} MODIFY COLUMN {} {}", publication.table, Name(column.name), declaration));
      while (DeclaredType(link, publication.name, column.name) == before) AwaitAlteration(link, publication.name);
    }
  }

  std::string RenameSql(const TableName& from, const TableName& to) const override {
    return fmt::format("ALTER TABLE {} RENAME {}", Table(from), Name(to.name));
  }
  std::string RenameColumnSql(const TableName& table, const warehouse::RemoteColumn& column,
                              const std::string& name) override {
    if (!is_doris_) return Warehouse::RenameColumnSql(table, column, name);
    return fmt::format("ALTER TABLE {} RENAME COLUMN {} {}", Table(table), Name(column.column.name), Name(name));
  }
  void Swap(warehouse::Link& link, const Publication& publication) override {
    const std::string stage = Name(publication.stage_name.name);
    if (is_doris_)
      return link.Execute(
          fmt::format("ALTER TABLE {} REPLACE WITH TABLE {} PROPERTIES ('swap' = 'false')", publication.table, stage));
    warehouse::ExecuteAll(
        link, {fmt::format("ALTER TABLE {} SWAP WITH {}", publication.table, stage), DropSql(publication.stage_name)});
  }

  std::optional<std::vector<std::string>> MergeKey(warehouse::Link& link, const TableName& table) override {
    std::vector<std::string> key = KeyOfModel(link, table, "'UNI', 'PRI', 'AGG'");
    return key.empty() ? std::nullopt : std::optional(std::move(key));
  }

  std::vector<Message> CheckPublication(warehouse::Link& /*link*/, const Publication& publication,
                                        bool /*swaps*/) override {
    if (publication.keys.empty() || IsByOwnKey(publication)) return {};
    return {Message("doris.upsert_rewrites",
                    "The table's unique key is not the write's, so each load rewrites the whole table. To have an "
                    "upsert create it with that key, drop it and run with --full-refresh.")};
  }

  // One statement is all that commits as a whole.
  std::vector<Message> Publish(warehouse::Link& link, const Publication& publication) override {
    const bool upserts = !publication.keys.empty();
    const bool overwrites = publication.replaces || !publication.doomed.empty() ||
                            (upserts && !IsByOwnKey(publication)) ||
                            (!publication.gone.empty() && !CanDeleteKeys(link, publication.name));
    const bool deletes_apart = !overwrites && !is_doris_ && !publication.gone.empty();
    warehouse::Receipt receipt = publication.PlainReceipt();
    receipt.is_atomic = !deletes_apart;
    publication.intend(receipt);
    link.Execute(overwrites ? OverwriteSql(publication) : InsertWithDeletesSql(publication));
    // An INSERT of StarRocks cannot delete. The keys that stay are spared, so no reader misses their rows.
    if (deletes_apart) {
      link.Execute(DeleteWhereSql(publication.name, KeyIsAmong(publication, OnlyGoneSql(publication))));
    }
    if (upserts || PrimaryKey(warehouse::SchemaOf(publication.table_columns)).empty()) return {};
    return {Message("doris.unique_key_merges",
                    "The table has a unique key, so of the rows that share one it keeps only the last.")};
  }

 private:
  static std::string DeclaredType(warehouse::Link& link, const TableName& table, const std::string& column) {
    const warehouse::RemoteColumns columns = link.Find(table);
    return columns.at(FindColumn(warehouse::SchemaOf(columns), column).value_or(columns.size())).declared;
  }

  // The server changes a column's type in the background. Waits a moment for that, and throws if it has given up.
  void AwaitAlteration(warehouse::Link& link, const TableName& table) const {
    Pause(kMicrosPerSecond / 2, config().environment.stop);
    for (const auto& job :
         link.Query(fmt::format("SHOW ALTER TABLE COLUMN FROM {} WHERE TableName = {} ORDER BY CreateTime DESC LIMIT 1",
                                Name(table.schema.empty() ? address_.database : table.schema), Text(table.name)))) {
      if (std::ranges::count(job, "CANCELLED") == 0) continue;
      throw Error::Failed("doris.alteration_cancelled",
                          "The server has given up widening a column of {table}. SHOW ALTER TABLE COLUMN says why.",
                          config().DescribeTable(table.Text()));
    }
  }

  // The table's key, if its model can have one. No key may hold a double, and StarRocks' primary key no NULL.
  std::vector<std::string> UsableKey(const TableDesign& design, const std::vector<std::string>& upsert_key) const {
    const std::vector<std::string>& key = upsert_key.empty() ? design.primary_key : upsert_key;
    const bool is_usable = std::ranges::all_of(design.columns, [&](const Column& column) {
      return std::ranges::count(key, column.name) == 0 ||
             (column.type.kind != Kind::kDouble && (column.not_null || is_doris_ || upsert_key.empty()));
    });
    return is_usable ? key : std::vector<std::string>();
  }

  // A table with no key is sorted by its first column, which cannot be a double, nor in Doris a STRING.
  void StartSortably(Schema& columns, bool has_own_layout) const {
    const auto is_sortable = [&](const Column& column) {
      const std::string type = HeldType(warehouse::TypeToHold(column), column.key_part > 0);
      return type != "DOUBLE" && (type != "STRING" || !has_own_layout);
    };
    const auto first = std::ranges::find_if(columns, is_sortable);
    if (first == columns.end()) {
      columns.insert(columns.begin(), {kFillerColumn, {Kind::kBoolean}});
    } else {
      std::rotate(columns.begin(), first, first + 1);
    }
  }

  // The columns of the table's key, if its model is one of `models`, as the catalog spells them.
  std::vector<std::string> KeyOfModel(warehouse::Link& link, const TableName& table, std::string_view models) const {
    std::vector<std::string> key;
    for (const auto& row : link.Query(fmt::format("SELECT column_name FROM information_schema.columns WHERE "
                                                  "table_schema = {} AND table_name = {} AND column_key IN ({})",
                                                  Text(table.schema.empty() ? address_.database : table.schema),
                                                  Text(table.name), models)))
      key.push_back(row.at(0));
    return key;
  }

  // StarRocks deletes by a subquery only in a primary key table, and not in one with a unique key.
  bool CanDeleteKeys(warehouse::Link& link, const TableName& table) const {
    return is_doris_ || KeyOfModel(link, table, "'UNI'").empty();
  }

  static bool IsByOwnKey(const Publication& publication) {
    const Schema table = warehouse::SchemaOf(publication.table_columns);
    return std::ranges::is_permutation(Pick(ColumnNames(table), PrimaryKey(table)), publication.keys);
  }

  std::string LacksKeySql(const Publication& publication, const std::string& source, std::string_view alias) const {
    return fmt::format("NOT EXISTS (SELECT 1 FROM {} x WHERE {})", source, KeysAreEqual(publication, alias, "x"));
  }

  // The keys to delete that are not staged again.
  std::string OnlyGoneSql(const Publication& publication) const {
    return fmt::format("(SELECT {} FROM {} g WHERE {})", Names(publication.keys, "g."), publication.gone,
                       LacksKeySql(publication, publication.stage, "g"));
  }

  // The staged rows, which an upsert completes with the table's values in the columns `others`. `ending` is one more
  // item.
  std::string StagedRowsSql(const Publication& publication, const std::vector<std::string>& others,
                            std::string_view ending = "") const {
    const bool upserts = !publication.keys.empty();
    std::string items = Names(publication.columns, "s.");
    for (const std::string& other : others) items += upserts ? ", t." + Name(other) : ", NULL";
    std::string select = fmt::format("SELECT {}{} FROM {} s", items, ending, publication.stage);
    if (!upserts || others.empty()) return select;
    const std::string kept = publication.gone.empty() ? publication.table
                                                      : fmt::format("(SELECT * FROM {} k WHERE {})", publication.table,
                                                                    LacksKeySql(publication, publication.gone, "k"));
    return fmt::format("{} LEFT JOIN {} t ON {}", select, kept, KeysAreEqual(publication));
  }

  static std::vector<std::string> WithOthers(const Publication& publication, const std::vector<std::string>& others) {
    std::vector<std::string> columns = publication.columns;
    std::ranges::copy(others, std::back_inserter(columns));
    return columns;
  }

  // Doris deletes the row of a unique key when it gets that key with its hidden delete sign set.
  std::string InsertWithDeletesSql(const Publication& publication) const {
    const auto others = publication.keys.empty() ? std::vector<std::string>() : publication.Others();
    std::vector<std::string> columns = WithOthers(publication, others);
    if (!is_doris_ || publication.gone.empty())
      return InsertSql(publication.table, columns) + " " + StagedRowsSql(publication, others);
    const std::string deleted = fmt::format("SELECT {}, 1 FROM {} t JOIN {} s ON {}", Names(columns, "t."),
                                            publication.table, OnlyGoneSql(publication), KeysAreEqual(publication));
    columns.emplace_back("__DORIS_DELETE_SIGN__");
    return fmt::format("{} {} UNION ALL {}", InsertSql(publication.table, columns),
                       StagedRowsSql(publication, others, ", 0"), deleted);
  }

  std::string OverwriteSql(const Publication& publication) const {
    const auto others = publication.replaces ? std::vector<std::string>() : publication.Others();
    const std::vector<std::string> columns = WithOthers(publication, others);
    std::string select = StagedRowsSql(publication, others);
    if (!publication.replaces) {
      std::string stays = publication.keys.empty() ? fmt::format("NOT coalesce({}, false)", publication.Doomed("t."))
                                                   : LacksKeySql(publication, publication.stage, "t");
      if (!publication.gone.empty()) stays += " AND " + LacksKeySql(publication, publication.gone, "t");
      select += fmt::format(" UNION ALL SELECT {} FROM {} t WHERE {}", Names(columns, "t."), publication.table, stays);
    }
    return fmt::format("INSERT OVERWRITE {}{} ({}) {}", is_doris_ ? "TABLE " : "", publication.table, Names(columns),
                       select);
  }

  const char* DateTime() const { return is_doris_ ? "DATETIME(6)" : "DATETIME"; }

  std::string HeldType(const Type& type, bool is_key) const {
    switch (type.kind) {
      case Kind::kInteger: return "BIGINT";
      case Kind::kDecimal: return fmt::format("DECIMAL({}, {})", type.precision, type.scale);
      case Kind::kDouble: return "DOUBLE";
      case Kind::kBoolean: return "BOOLEAN";
      case Kind::kDate: return "DATE";
      case Kind::kTimestamp:
      case Kind::kTimestampTz: return DateTime();
      default: break;
    }
    // Lengths count bytes.
    if (type.length > 0 && type.length * 4 <= kLongestVarchar) return fmt::format("VARCHAR({})", type.length * 4);
    if (is_key) return fmt::format("VARCHAR({})", kLongestVarchar);
    return is_doris_ ? "STRING" : "VARCHAR(1048576)";
  }

  bool is_doris_;
  ConnectionConfig sql_config_;
  mysql::Address address_;
  std::string origin_;
};

}  // namespace

// Apache Doris and StarRocks take SQL over MySQL's protocol, and rows over HTTP.
std::vector<Connector> Connectors() {
  UrlSyntax url = mysql::Syntax();
  url.options.insert(url.options.end(), {{"http_port"}, {"https_port"}});
  const auto kind = [&](const char* title, const char* scheme, bool is_doris) {
    return Connector{.title = title,
                     .schemes = {scheme},
                     .url = url,
                     .name_quote = '`',
                     .implementation = Implementation::Of<DorisConnection>(is_doris),
                     .examine = mysql::Examine};
  };
  return {kind("Apache Doris", "doris", true), kind("StarRocks", "starrocks", false)};
}

}  // namespace millrace::doris
