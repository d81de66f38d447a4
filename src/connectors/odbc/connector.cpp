#include <algorithm>
#include <array>
#include <optional>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "connectors/odbc/handles.h"
#include "connectors/odbc/link.h"
#include "connectors/odbc/migration.h"
#include "connectors/odbc/transact_sql.h"
#include "sdk/connector.h"
#include "warehouse/warehouse.h"

namespace millrace::odbc {
namespace {

using warehouse::Statements;

template <typename... Parts>
std::string Filled(const std::string& pattern, const Parts&... parts) {
  return fmt::format(fmt::runtime(pattern), parts...);
}

// `text` with each `mark` doubled.
std::string Doubling(std::string_view text, char mark) {
  std::string doubled;
  for (const char c : text) doubled.append(c == mark ? 2 : 1, c);
  return doubled;
}

class OdbcConnection final : public warehouse::Warehouse, public migrate::Migratable {
 public:
  OdbcConnection(const ConnectionConfig& config, const Profile& profile) : Warehouse(config), profile_(profile) {
    attributes_ = config.url.substr(profile.scheme.size() + 1);
    if (attributes_.find('=') == std::string::npos || attributes_.starts_with("//")) {
      throw Error::Invalid("odbc.invalid_url",
                           "The url of connection '{connection}' is not like {scheme}:DSN=name;UID=user or "
                           "{scheme}:Driver=name;Server=host. What "
                           "follows the colon is the driver's connection string.",
                           config.name, profile.scheme);
    }
    if (!attributes_.ends_with(';')) attributes_ += ';';
    for (const auto part : std::views::split(profile.attributes, ';')) {
      const std::string attribute(part.begin(), part.end());
      if (Attribute(attribute.substr(0, attribute.find('='))).empty() && !attribute.empty())
        attributes_ += attribute + ";";
    }
    if (!config.password.empty()) attributes_ += "PWD={" + Doubling(config.password, '}') + "};";
  }

  std::unique_ptr<warehouse::Link> Open(const std::stop_token& stop) override {
    return OpenLink(config(), attributes_, profile_, *this, spellings_, stop);
  }
  std::unique_ptr<migrate::Database> OpenForMigration() override {
    return migrate::for_odbc::Open(*this, attributes_, profile_);
  }

  ServerFacts Examine() const {
    const Session session(config(), attributes_, config().environment.stop);
    const auto info = [&](SQLUSMALLINT kind) {
      std::array<char, 256> text{};
      SQLGetInfo(session.get(), kind, text.data(), static_cast<SQLSMALLINT>(text.size() - 1), nullptr);
      return std::string(text.data());
    };
    return {fmt::format("{} {}, {} {}", info(SQL_DBMS_NAME), info(SQL_DBMS_VER), info(SQL_DRIVER_NAME),
                        info(SQL_DRIVER_VER)),
            info(SQL_USER_NAME)};
  }

  Schemas schemas() const override { return profile_.schema_query.empty() ? Schemas::kNone : Schemas::kBeside; }
  warehouse::CatalogQueries catalog_queries() const override { return profile_.catalog_queries; }
  std::string Product() const override { return profile_.product; }
  std::string Address() const override {
    std::vector<std::string> parts;
    for (const char* name :
         {"dsn", "server", "servername", "servernode", "hostname", "host", "port", "dbq", "database"}) {
      if (const std::string value = Attribute(name); !value.empty()) parts.push_back(value);
    }
    return Join(parts, "/");
  }
  bool HasTransactions() const override { return profile_.has_transactions; }
  bool MixesDefinitionsWithRows() const override { return !profile_.commits_ddl; }
  bool PagesReads() override {
    if (profile_.snapshot_query.empty()) return profile_.has_transactions && profile_.has_snapshots;
    if (!allows_snapshots_)
      allows_snapshots_ = !Open(config().environment.stop)->Query(profile_.snapshot_query).empty();
    return *allows_snapshots_;
  }
  warehouse::DerivedQuery Derive(const std::string& query) const override {
    return profile_.is_transact_sql ? DeriveInTransactSql(query) : Warehouse::Derive(query);
  }
  bool MayFoldKeys() const override { return true; }
  bool FindsKeysByIn() const override { return profile_.holds_any_value; }  // SQLite makes no hash joins.
  Lexicon lexicon() const override {
    if (profile_.has_backslash_escapes) return Lexicon::kMysql;
    return profile_.quotes == "[]" || profile_.holds_any_value ? Lexicon::kSqlite : Lexicon::kPostgres;
  }
  std::string Name(std::string_view name) const override {
    return profile_.quotes[0] + Doubling(name, profile_.quotes[1]) + profile_.quotes[1];
  }

  std::string Table(const TableName& name) const override { return Warehouse::Table(spellings_.Of(name)); }

  std::string Literal(const Value& value) const override {
    std::string sql = Warehouse::Literal(value);
    if (!value.text || value.type.IsNumber()) return sql;
    const std::string text = warehouse::Spelled(value);
    const bool has_zones = profile_.types.contains(Kind::kTimestampTz) && !profile_.holds_any_value;
    switch (value.type.kind) {
      case Kind::kBoolean: return text == "true" ? "'1'" : "'0'";
      case Kind::kDate: return Filled(profile_.date_literal, QuoteText(text));
      case Kind::kTimestampTz:
        if (has_zones) return Filled(profile_.instant_literal, QuoteText(text + " +00:00"));
        [[fallthrough]];
      case Kind::kTimestamp: return Filled(profile_.timestamp_literal, QuoteText(text));
      default: return Filled(profile_.text_literal, profile_.has_backslash_escapes ? Doubling(sql, '\\') : sql);
    }
  }

  std::string Limited(const std::string& select, std::int64_t row_count) const override {
    if (profile_.paging == Profile::Paging::kLimit) return Warehouse::Limited(select, row_count);
    if (profile_.paging == Profile::Paging::kFetchFirst)
      return fmt::format("{} FETCH FIRST {} ROWS ONLY", select, row_count);
    return fmt::format("SELECT TOP {}{}", row_count, select.substr(select.find(' ')));
  }

  void CheckNames(const TableName& table, const Schema& columns) const override {
    if (profile_.folds_names) Warehouse::CheckNames(table, columns);
    RefuseLongNames(table, columns, profile_.longest_name);
  }

  std::string Declaration(const Column& column) override {
    return HeldType(warehouse::TypeToHold(column), column.key_part > 0) + (column.not_null ? " NOT NULL" : "");
  }

  Statements CreateSql(const TableName& table, const TableDesign& design,
                       const std::vector<std::string>& upsert_key) override {
    TableDesign own = design;
    if (!profile_.has_primary_keys) own.primary_key.clear();
    if (own.properties.empty()) own.properties = profile_.table_ending;
    ShortenKey(own);
    Statements statements = Warehouse::CreateSql(table, own, upsert_key);
    for (const Column& column : design.columns) {
      const std::string mark = profile_.widen.empty() ? "" : warehouse::MarkOf(column, true, true);
      if (!mark.empty()) statements.push_back(Filled(profile_.comment, Table(table), Name(column.name), Text(mark)));
    }
    return statements;
  }
  bool FollowsWidening() const override { return !profile_.widen.empty(); }
  void Widen(warehouse::Link& link, const warehouse::Publication& publication, const Schema& columns) override {
    for (const Column& column : columns)
      link.Execute(
          Filled(profile_.widen, publication.table, Name(column.name), HeldType(warehouse::TypeToHold(column), false)));
  }
  std::string AddColumnSql(const TableName& table, const Column& column) override {
    return Filled(profile_.add_column, Table(table), Name(column.name) + " " + Declaration(column));
  }
  std::string RenameColumnSql(const TableName& table, const warehouse::RemoteColumn& column,
                              const std::string& name) override {
    const std::string former = Name(column.column.name);
    return Filled(profile_.rename_column, Table(table), former, Name(name), Text(Table(table) + "." + former),
                  Text(name));
  }

  std::string RenameSql(const TableName& from, const TableName& to) const override {
    const std::string name = spellings_.Of(to).name;
    return Filled(profile_.rename, Table(from), Name(name), Text(Table(from)), Text(name));
  }

  // Where each rename commits, the old table must get its name back if the new one cannot take it.
  void Swap(warehouse::Link& link, const warehouse::Publication& publication) override {
    if (UndoesDdl()) return Warehouse::Swap(link, publication);
    link.Execute(RenameSql(publication.name, publication.former));
    link.Commit();
    try {
      link.Execute(RenameSql(publication.stage_name, publication.name));
    } catch (const Error&) {
      const auto other = Open({});
      if (other->Find(publication.name).empty()) other->Execute(RenameSql(publication.former, publication.name));
      throw;
    }
    publication.drop_later(publication.former);
  }
  warehouse::Receipt ReceiptOfSwap(warehouse::Link& /*link*/, const warehouse::Publication& /*publication*/) override {
    return {UndoesDdl() ? warehouse::Receipt::Kind::kRowCount : warehouse::Receipt::Kind::kStageGone};
  }

  std::vector<Message> Publish(warehouse::Link& link, const warehouse::Publication& given) override {
    warehouse::Publication publication = given;
    // Without a transaction, a publication of several statements can fail between them.
    publication.intend = [&given](warehouse::Receipt receipt) {
      receipt.is_atomic = given.OnlyAppends();
      given.intend(receipt);
    };
    const auto identities = AskCatalog(link, *this, profile_.identity_query, publication.name).value_or(Statements());
    if (identities.empty() || std::ranges::count(publication.columns, identities[0]) == 0)
      return Warehouse::Publish(link, publication);
    if (!publication.keys.empty() && std::ranges::count(publication.keys, identities[0]) == 0) {
      RequireSameIdentities(link, publication, identities[0]);
      publication.fixed_columns = identities;
    }
    link.Execute(fmt::format("SET IDENTITY_INSERT {} ON", publication.table));
    std::vector<Message> warnings = Warehouse::Publish(link, publication);
    link.Execute(fmt::format("SET IDENTITY_INSERT {} OFF", publication.table));
    return warnings;
  }

 protected:
  Statements StageSql(const TableName& stage, const TableName& table,
                      const warehouse::RemoteColumns& columns) override {
    return {Filled(profile_.stage, Table(stage), Names(ColumnNames(warehouse::SchemaOf(columns))), Table(table))};
  }

  Statements UpsertSql(const warehouse::Publication& publication) const override {
    if (profile_.upsert == Profile::Upsert::kMerge)
      return {Warehouse::UpsertSql(publication)[0] + profile_.merge_ending};
    Statements statements = UpdateThenInsertSql(publication);
    if (profile_.upsert == Profile::Upsert::kUpdateJoin && statements.size() > 1) {
      statements[0] = fmt::format("UPDATE {} t, {} s SET {} WHERE {}", publication.table, publication.stage,
                                  Assignments(publication.Values(), "t."), KeysAreEqual(publication));
    }
    return statements;
  }

 private:
  bool UndoesDdl() const { return profile_.has_transactions && !profile_.commits_ddl; }

  // No statement can update an identity. A row that the publication deletes first gets its new one.
  void RequireSameIdentities(warehouse::Link& link, const warehouse::Publication& publication,
                             const std::string& column) const {
    std::string changed = fmt::format("{0} t JOIN {1} s ON {2} WHERE t.{3} <> s.{3}", publication.table,
                                      publication.stage, KeysAreEqual(publication), Name(column));
    if (!publication.gone.empty())
      changed += fmt::format(" AND NOT EXISTS (SELECT 1 FROM {} g WHERE {})", publication.gone,
                             KeysAreEqual(publication, "t", "g"));
    if (publication.replaces || warehouse::CountOf(link, changed) == 0) return;
    throw Error::Failed(
        "odbc.identity_changes",
        "The upsert would change {column} in existing rows, and {product} cannot update an identity column. "
        "Leave that column out, or make it the write's 'keys'.",
        Excerpt(column), Product());
  }

  // Shortens the longest texts of a new table's key until the key fits. The server refuses a value that is longer.
  void ShortenKey(TableDesign& design) const {
    constexpr int kOtherColumnBytes = 20;  // Also what a text takes beside its characters, with room to spare.
    int room = profile_.most_key_bytes - (kOtherColumnBytes * static_cast<int>(design.primary_key.size()));
    std::vector<Column*> texts;
    for (Column& column : design.columns) {
      if (column.type.kind == Kind::kText && std::ranges::count(design.primary_key, column.name) > 0)
        texts.push_back(&column);
    }
    const auto length_of = [&](const Column* column) {
      const int length = warehouse::TypeToHold(*column).length;
      return length == 0 ? profile_.key_text_length : length;
    };
    std::ranges::sort(texts, {}, length_of);
    for (auto left = static_cast<int>(texts.size()); Column* column : texts) {
      const int share = std::max(room / left-- / profile_.bytes_per_character, 1);
      if (length_of(column) > share) {
        column->type = Type::Text(share);
        column->inferred = false;
      }
      room -= length_of(column) * profile_.bytes_per_character;
    }
  }

  std::string Attribute(const std::string& name) const {
    const std::size_t start = FoldCase(";" + attributes_).find(";" + FoldCase(name) + "=");
    if (start == std::string::npos) return "";
    const std::string rest = attributes_.substr(std::min(start + name.size() + 1, attributes_.size()));
    return rest.substr(0, rest.find(';'));
  }

  std::string HeldType(Type type, bool is_key) const {
    if (type.kind == Kind::kDecimal) {
      // Only one that was made wide may lose whole digits.
      const bool is_wide = type.precision == kMaxPrecision && type.scale < profile_.most_digits;
      if (type.precision <= profile_.most_digits || is_wide)
        return Filled(profile_.decimal, std::min(type.precision, profile_.most_digits), type.scale);
      type = {Kind::kNumeric};
    }
    if (type.kind == Kind::kTimestampTz && !profile_.types.contains(type.kind)) type = {Kind::kTimestamp};
    if (type.kind != Kind::kText && profile_.types.contains(type.kind)) return profile_.types.at(type.kind);
    const int length =
        (type.length == 0 && is_key ? profile_.key_text_length : type.length) * profile_.bytes_per_character;
    return length > 0 && length <= profile_.longest_bounded_text ? Filled(profile_.bounded_text, length)
                                                                 : profile_.types.at(Kind::kText);
  }

  const Profile& profile_;
  std::string attributes_;
  Spellings spellings_;
  std::optional<bool> allows_snapshots_;
};

}  // namespace

// Any database with an ODBC driver is reached by the kind of its profile.
std::vector<Connector> Connectors() {
  const UrlSyntax url{
      .form = UrlForm::kDriver,
      .parts = {{UrlPart::Key::kDatabase, Message("odbc.part_attributes", "Connection string"), "DSN=sales;UID=etl"},
                {UrlPart::Key::kPassword, Message("connection.part_password", "Password")}},
      .options = {{"pwd", UrlOption::Holds::kSecret}, {"password", UrlOption::Holds::kSecret}}};
  std::vector<Connector> kinds;
  for (const Profile& profile : Profiles()) {
    kinds.push_back({.title = profile.scheme.starts_with("odbc+") ? profile.product + " (ODBC)" : profile.product,
                     .schemes = {profile.scheme},
                     .url = url,
                     .is_tested = profile.is_tested,
                     .implementation = Implementation::Of<OdbcConnection>(std::cref(profile)),
                     .examine = [&profile](const ConnectionConfig& config, const AskServer& /*ask*/) {
                       return OdbcConnection(config, profile).Examine();
                     }});
  }
  return kinds;
}

}  // namespace millrace::odbc
