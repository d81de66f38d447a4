#include "connectors/greenplum/link.h"

#include "base/text.h"
#include "connectors/greenplum/s3_copy.h"
#include "connectors/postgres/session.h"
#include "connectors/postgres/type_map.h"
#include "warehouse/checked_rows.h"

namespace millrace::greenplum {
namespace {

using postgres::Session;
using postgres::Wire;
using warehouse::RemoteColumn;
using warehouse::RemoteColumns;

// Redshift takes 16 MB.
constexpr std::size_t kInsertBytes = 4 << 20;
constexpr std::uint32_t kVarbyteOid = 6551;

RemoteColumn ColumnOf(const postgres::ResultColumn& described, Product product) {
  static const std::map<Wire, int> kBits{{Wire::kInt2, 16}, {Wire::kInt4, 32}};
  RemoteColumn remote{{described.name}};
  const auto wire = postgres::MapType(described.type, described.modifier);
  const bool is_known = wire && wire->element_oid == 0;
  remote.compares_alike = is_known && (wire->type.kind != Kind::kText || described.type == postgres::kTextOid ||
                                       described.type == postgres::kVarcharOid);
  if (is_known) {
    remote.column.type = wire->type;
    if (kBits.contains(wire->wire)) remote.limits = warehouse::Limits::OfInteger(kBits.at(wire->wire));
    remote.limits.is_float = wire->wire == Wire::kFloat4;
    remote.limits.second_digits = wire->second_digits;
  }
  remote.limits.takes_nul = false;
  if (product != Product::kRedshift) return remote;
  if (described.type == kVarbyteOid) remote.column.type = {Kind::kBinary};
  if (remote.column.type.length > 0) remote.limits.most_bytes = remote.column.type.length;
  return remote;
}

void AppendCopyText(const Vector& values, std::size_t row, std::string& out) {
  if (values.IsNull(row)) {
    out += "\\N";
    return;
  }
  if (values.type().kind == Kind::kBinary) out += "\\\\x";
  for (const char c : warehouse::Spelled(values, row)) {
    const std::size_t special = std::string_view("\\\n\r\t").find(c);
    if (special != std::string_view::npos) out += '\\';
    out += special == std::string_view::npos ? c : std::string_view("\\nrt")[special];
  }
}

class RelativeLink final : public warehouse::TextLink {
 public:
  RelativeLink(const ConnectionConfig& config, Product product, std::optional<Staging> staging,
               const sqldb::Dialect& dialect, const std::stop_token& stop)
      : environment_(config.environment),
        product_(product),
        staging_(std::move(staging)),
        dialect_(dialect),
        session_(config, Session::Access::kPlain, stop) {
    std::string settings = "SET timezone TO 'UTC'; SET datestyle TO 'ISO, YMD'; SET extra_float_digits TO ";
    settings +=
        product == Product::kRedshift ? "2" : "3; SET standard_conforming_strings TO on; SET bytea_output TO 'hex'";
    session_.Command(settings);
  }

  void Execute(const std::string& sql) override { session_.Execute(sql); }
  void Begin(bool only_reads) override {
    // With this setting even a read locks its table, so only a publication has it.
    if (product_ == Product::kHologres) Execute("SET hg_experimental_enable_transaction TO on");
    Execute(only_reads ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" : "BEGIN");
  }
  void Commit() override { session_.Commit(); }

  // A partition's rows are read through its parent.
  std::vector<BaseTable> Tables(const warehouse::TableFilter& filter) override {
    warehouse::TableFilter own = filter;
    if (own.schema && product_ == Product::kRedshift) own.schema = FoldCase(*own.schema);
    const std::string partitions =
        "SELECT inhrelid FROM pg_inherits JOIN pg_class p ON p.oid = inhparent JOIN pg_class h ON h.oid = inhrelid "
        "WHERE h.relnatts <= p.relnatts";
    std::vector<BaseTable> tables;
    for (const auto& row :
         Query("SELECT n.nspname, c.relname, pg_table_is_visible(c.oid) FROM pg_class c JOIN pg_namespace n ON n.oid = "
               "c.relnamespace WHERE c.relkind IN ('r', 'p') AND n.nspname !~ "
               "'^(pg_|gp_|hologres|information_schema$)' AND c.oid NOT IN (" +
               partitions + ")" +
               warehouse::FilterSql(
                   own, [&](std::string_view text) { return dialect_.Text(text); }, "n.nspname", "c.relname",
                   "current_schema()") +
               " ORDER BY 1, 2"))
      tables.push_back({{row.at(0), row.at(1)}, row.at(2) == "t"});
    return tables;
  }

  // Redshift makes names lower case, even in quotes, and its catalog has no columns for a late-binding view.
  RemoteColumns Find(const TableName& table) override {
    const auto named = [&](const std::string& name) {
      return dialect_.Text(product_ == Product::kRedshift ? FoldCase(name) : name);
    };
    const warehouse::TextRows facts = Query(fmt::format(
        "SELECT a.attnotnull FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace LEFT JOIN pg_attribute a ON "
        "a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped WHERE c.relname = {} AND {} ORDER BY a.attnum",
        named(table.name), table.schema.empty() ? "pg_table_is_visible(c.oid)" : "n.nspname = " + named(table.schema)));
    if (facts.empty()) return {};
    RemoteColumns columns = Describe("SELECT * FROM " + dialect_.Table(table));
    for (std::size_t i = 0; i < std::min(columns.size(), facts.size()); ++i)
      columns[i].column.not_null = facts[i][0] == "t";
    return columns;
  }

  RemoteColumns Describe(const std::string& sql) override {
    RemoteColumns columns;
    for (const postgres::ResultColumn& column : session_.Describe(sql)) columns.push_back(ColumnOf(column, product_));
    return columns;
  }

  void Upload(const TableName& table, const RemoteColumns& columns, RowStream& rows) override {
    const std::vector<std::string> names = ColumnNames(warehouse::SchemaOf(columns));
    if (product_ == Product::kRedshift) {
      return warehouse::InsertAsText(*this, dialect_.InsertSql(dialect_.Table(table), names), kInsertBytes, rows,
                                     [&](std::size_t /*place*/, const Vector& values, std::size_t row) {
                                       const std::string text = dialect_.Text(warehouse::Spelled(values, row));
                                       return values.type().kind == Kind::kBinary ? "from_hex(" + text + ")" : text;
                                     });
    }
    Execute(fmt::format("COPY {} ({}) FROM STDIN", dialect_.Table(table), dialect_.Names(names)));
    try {
      std::string text;
      while (const Batch* batch = rows.Next()) {
        text.clear();
        for (std::size_t row = 0; row < batch->row_count; ++row) {
          for (const Vector& column : batch->columns) {
            AppendCopyText(column, row, text);
            text += &column == &batch->columns.back() ? '\n' : '\t';
          }
        }
        session_.SendCopyData(text);
      }
    } catch (...) {
      AbandonCopy(columns.size());
      throw;
    }
    session_.EndCopy();
  }

  // AWS does not say what an empty field means in a binary column, so rows with such a column go as INSERTs.
  std::int64_t UploadMany(const TableName& table, const RemoteColumns& columns, const Rel& rows,
                          Evaluator& evaluator) override {
    const auto is_binary = [](const RemoteColumn& remote) { return remote.column.type.kind == Kind::kBinary; };
    if (!staging_ || std::ranges::any_of(columns, is_binary)) return Link::UploadMany(table, columns, rows, evaluator);
    warehouse::CheckedRows checked(evaluator.Stream(rows), columns);
    const std::string names = dialect_.Names(ColumnNames(warehouse::SchemaOf(columns)));
    CopyThroughS3(*this, dialect_, *staging_, environment_, fmt::format("{} ({})", dialect_.Table(table), names),
                  checked);
    return checked.row_count();
  }

 private:
  // An open COPY holds a lock on the stage, which another session drops. A row of too many fields undoes the COPY.
  void AbandonCopy(std::size_t column_count) {
    try {
      session_.SendCopyData(std::string(column_count, '\t') + '\n');
      session_.EndCopy();
    } catch (const Error&) {
      return;  // The server has refused the row, or is gone.
    }
  }

  Cursor Start(const std::string& sql, const RemoteColumns& columns) override {
    session_.StartRows(sql);
    return [this, schema = warehouse::SchemaOf(columns),
            bytes = std::vector<std::string>(columns.size())](Cells& cells) mutable {
      if (!session_.NextRow(cells)) return false;
      for (std::size_t i = 0; i < schema.size(); ++i) {
        auto& cell = cells.at(i);
        if (cell && schema[i].type.kind == Kind::kBinary) cell = bytes[i] = FromHex(*cell);
      }
      return true;
    };
  }

  const Environment& environment_;
  Product product_;
  std::optional<Staging> staging_;
  const sqldb::Dialect& dialect_;
  Session session_;
};

}  // namespace

std::unique_ptr<warehouse::Link> OpenLink(const ConnectionConfig& config, Product product,
                                          const std::optional<Staging>& staging, const sqldb::Dialect& dialect,
                                          const std::stop_token& stop) {
  return std::make_unique<RelativeLink>(config, product, staging, dialect, stop);
}

}  // namespace millrace::greenplum
