#include <mutex>

#include "base/error.h"
#include "base/text.h"
#include "connectors/clickhouse/create_table.h"
#include "connectors/clickhouse/link.h"
#include "connectors/clickhouse/publisher.h"
#include "connectors/clickhouse/stage_check.h"
#include "connectors/clickhouse/type_map.h"
#include "sdk/connector.h"
#include "warehouse/warehouse.h"

namespace millrace::clickhouse {
namespace {

using warehouse::Publication;
using warehouse::Statements;

UrlSyntax Syntax() { return {.default_port = 8443, .options = warehouse::WebAddress::Options()}; }

class ClickhouseConnection final : public warehouse::Warehouse {
 public:
  explicit ClickhouseConnection(const ConnectionConfig& config)
      : Warehouse(config),
        address_(warehouse::WebAddress::Of(config, Syntax(), "clickhouse://user:password@host:8443/database", 8123)),
        http_(address_.options) {}

  std::unique_ptr<warehouse::Link> Open(const std::stop_token& stop) override {
    return OpenLink(address_, http_, *this, server(stop), stop);
  }
  warehouse::CatalogQueries catalog_queries() const override {
    return {.additions =
                "SELECT concat(if(default_kind = '', 'column_comment:', 'default:'), name) FROM system.columns WHERE "
                "database "
                "= if({2} = '', currentDatabase(), {2}) AND table = {1} AND name NOT LIKE '_millrace%' AND "
                "(default_kind != '' "
                "OR (comment != '' AND comment NOT LIKE '%Millrace%')) UNION ALL SELECT if(empty(dependencies_table), "
                "'storage:', concat('view:', dependencies_table[1])) FROM system.tables WHERE database = if({2} = '', "
                "currentDatabase(), {2}) AND name = {1} AND (notEmpty(dependencies_table) OR "
                "match(replaceAll(create_table_query, 'INDEX _millrace', ''), ' (INDEX|CONSTRAINT|PROJECTION|TTL) | "
                "CODEC[(]'))"};
  }
  std::string CreateSchemaSql(const std::string& schema) const override { return "CREATE DATABASE " + Name(schema); }
  std::string Product() const override { return "ClickHouse"; }
  std::string Address() const override { return address_.url.Authority() + address_.url.path; }
  Lexicon lexicon() const override { return Lexicon::kMysql; }
  std::string Name(std::string_view name) const override { return Quoted(name, '`'); }

  std::string Literal(const Value& value) const override {
    if (!value.text) return "NULL";
    std::string text = Quoted(warehouse::Spelled(value), '\'');
    if (value.type.kind == Kind::kBoolean) return *value.text == "true" ? "1" : "0";
    if (value.type.kind == Kind::kDecimal) return fmt::format("toDecimal128({}, {})", text, value.type.scale);
    if (value.type.IsNumber()) return Warehouse::Literal(value);
    if (value.type.kind == Kind::kDate)
      return fmt::format(fmt::runtime(IsModern() ? "toDate32({})" : "toDate({})"), text);
    if (!value.type.HasDate()) return text;
    if (IsModern()) return fmt::format("toDateTime64({}, 6, 'UTC')", text);
    return fmt::format("toDateTime({}', 'UTC')", text.substr(0, std::min(text.find('.'), text.size() - 1)));
  }

  void CheckNames(const TableName& table, const Schema& columns) const override {
    RefuseLongNames(table, columns, 200);
  }
  std::string Declaration(const Column& column) override { return DeclarationOf(column, IsModern()); }

  Statements CreateSql(const TableName& table, const TableDesign& design,
                       const std::vector<std::string>& upsert_key) override {
    return {CreateTableSql(*this, server(), table, design, upsert_key)};
  }

  // What travels as text is converted on its way into the table.
  void CreateStage(warehouse::Link& link, const TableName& stage, const TableName& /*table*/,
                   const warehouse::RemoteColumns& columns, const Schema& more) override {
    std::vector<std::string> parts;
    for (const warehouse::RemoteColumn& remote : columns)
      parts.push_back(Name(remote.column.name) + " " + MapType("", remote.declared).wire.type);
    for (const Column& column : more) parts.push_back(Name(column.name) + " " + Declaration(column));
    link.Execute(fmt::format("CREATE TABLE {} ({}) ENGINE = MergeTree() ORDER BY tuple()", Table(stage), Join(parts)));
  }

  warehouse::StageKind CreateStageFor(warehouse::Link& link, const Publication& publication,
                                      const warehouse::RemoteColumns& columns) override {
    const warehouse::StageKind kind = Publisher(*this, link, server(), publication).CreateTwinStage();
    return kind == warehouse::StageKind::kPlain ? Warehouse::CreateStageFor(link, publication, columns) : kind;
  }

  bool FollowsWidening() const override { return true; }
  // In a copy, since the server's own conversion would take a date for midnight in its zone.
  void Widen(warehouse::Link& link, const Publication& publication, const Schema& columns) override {
    const TableEdit edit(*this, link, server(), publication);
    edit.RequireSwappable(false);
    const std::vector<std::string> names = edit.facts().ColumnNames();
    std::vector<std::string> items = names;
    for (std::string& item : items) item = Name(item);
    edit.Rewrite([&](const TableName& twin) {
      for (const Column& column : columns) {
        const std::string name = Name(column.name);
        link.Execute(fmt::format("ALTER TABLE {} MODIFY COLUMN {} {}", Table(twin), name, Declaration(column)));
        link.Execute(fmt::format("ALTER TABLE {} COMMENT COLUMN {} {}", Table(twin), name,
                                 Text(warehouse::MarkOf(column, column.type.IsExactNumber(), true))));
        const std::string midnight = fmt::format("concat(ifNull(toString({}), '1970-01-01'), ' 00:00:00')", name);
        const std::string time = IsModern() ? fmt::format("toDateTime64({}, 6, 'UTC')", midnight)
                                            : fmt::format("toDateTime({}, 'UTC')", midnight);
        if (column.type.HasDate())
          *std::ranges::find(items, name) = fmt::format("if(isNull({}), NULL, {})", name, time);
      }
      edit.Insert(twin, names, fmt::format("SELECT {} FROM {}", Join(items), edit.RowsToCopy()));
    });
  }

  // An old server has no RENAME COLUMN, so the rows are copied into a table that takes this one's place.
  void RenameColumn(warehouse::Link& link, const Publication& publication, const warehouse::RemoteColumn& column,
                    const std::string& name) override {
    if (IsModern()) return Warehouse::RenameColumn(link, publication, column, name);
    const TableEdit edit(*this, link, server(), publication);
    edit.RequireSwappable(false);
    const std::string former = Name(column.column.name);
    const std::vector<std::string> names = edit.facts().ColumnNames();
    std::vector<std::string> new_names = names;
    std::ranges::replace(new_names, column.column.name, name);
    const auto described =
        link.Query(fmt::format("SELECT comment, default_expression FROM system.columns WHERE {} AND name = {}",
                               IsAbout(publication.name, "table"), Text(column.column.name)))
            .at(0);
    const std::string definition = column.declared + (described[1].empty() ? "" : " DEFAULT " + described[1]);
    edit.Rewrite([&](const TableName& twin) {
      const std::string next = Table(twin);
      warehouse::ExecuteAll(
          link, {fmt::format("ALTER TABLE {} ADD COLUMN {} {} AFTER {}", next, Name(name), definition, former),
                 fmt::format("ALTER TABLE {} COMMENT COLUMN {} {}", next, Name(name), Text(described[0])),
                 fmt::format("ALTER TABLE {} DROP COLUMN {}", next, former)});
      edit.Insert(twin, new_names, fmt::format("SELECT {} FROM {}", Names(names), edit.RowsToCopy()));
    });
  }

  std::string RenameSql(const TableName& from, const TableName& to) const override {
    return fmt::format("RENAME TABLE {} TO {}", Table(from), Table(to));
  }
  // Otherwise the server keeps a dropped table's files for minutes.
  std::string DropSql(const TableName& table) const override {
    return fmt::format("DROP TABLE IF EXISTS {}{}", Table(table), IsModern() ? " SYNC" : "");
  }
  std::string DeleteWhereSql(const TableName& table, const std::string& condition) const override {
    return fmt::format("ALTER TABLE {} DELETE WHERE {}", Table(table), condition);
  }
  std::string CurrentRowsSql(warehouse::Link& link, const TableName& table) override {
    return Table(table) + (TableFacts::Of(link, server(), table).IsReadFinal() ? " FINAL" : "");
  }
  std::optional<std::vector<std::string>> MergeKey(warehouse::Link& link, const TableName& table) override {
    const TableFacts facts = TableFacts::Of(link, server(), table);
    return facts.MergesRows() ? std::optional(facts.SortingColumns()) : std::nullopt;
  }
  std::string KeyIsAmong(const Publication& publication, const std::string& source) const override {
    return fmt::format("({}) IN (SELECT {} FROM {})", Join(KeyItems(*this, publication, false)),
                       Join(KeyItems(*this, publication, true)), source);
  }

  std::vector<Message> CheckPublication(warehouse::Link& link, const Publication& publication, bool swaps) override {
    if (publication.OnlyAppends() && !swaps) return {};
    return Publisher(*this, link, server(), publication).Check(swaps);
  }
  void CheckStage(warehouse::Link& link, const TableName& stage, const warehouse::RemoteColumns& targets) override {
    CheckSpelledValues(*this, link, stage, targets);
  }
  std::vector<Message> Publish(warehouse::Link& link, const Publication& publication) override {
    return Publisher(*this, link, server(), publication).Publish();
  }
  void Swap(warehouse::Link& link, const Publication& publication) override {
    TableEdit(*this, link, server(), publication).Exchange(publication.stage_name);
    publication.drop_later(publication.stage_name);
  }
  warehouse::Receipt ReceiptOfSwap(warehouse::Link& link, const Publication& publication) override {
    return TableEdit(*this, link, server(), publication).ReceiptOfSwap(publication.stage_name);
  }
  std::optional<bool> Conclude(warehouse::Link& link, const TableName& table, const std::string& own,
                               bool finishes) override {
    return ConcludeEdit(*this, link, server(), table, own, finishes);
  }

 private:
  bool IsModern() const { return server().IsModern(); }

  const Server& server(const std::stop_token& stop = {}) const {
    const std::scoped_lock lock(server_mutex_);
    if (!server_.version.empty()) return server_;
    const auto row =
        OpenLink(address_, http_, *this, server_, stop)
            ->Query(
                "SELECT version(), countIf(name = 'cloud_mode' AND value = '1') > countIf(name = 'readonly' AND "
                "value = '1') FROM system.settings")
            .at(0);
    const Server found{warehouse::VersionNumbers(row.at(0)), row.at(1) == "1"};
    if (!found.IsAtLeast(18, 16)) RefuseOldServer(config().name, Product(), row[0], "18.16");
    return server_ = found;
  }

  warehouse::WebAddress address_;
  net::HttpClient http_;
  mutable std::mutex server_mutex_;
  mutable Server server_;  // It has no version until the server has been asked.
};

}  // namespace

std::vector<Connector> Connectors() {
  return {{.title = "ClickHouse",
           .schemes = {"clickhouse"},
           .url = Syntax(),
           .is_tested = true,
           .implementation = Implementation::Of<ClickhouseConnection>(),
           .examine = warehouse::ExamineOverWeb("SELECT version()", "SELECT currentUser()")}};
}

}  // namespace millrace::clickhouse
