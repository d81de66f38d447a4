#include "connectors/athena/link.h"

#include "base/ordinals.h"
#include "base/text.h"
#include "connectors/trino/dialect.h"
#include "connectors/trino/type_map.h"
#include "load/keyed_rows.h"
#include "sql/query_text.h"
#include "warehouse/warehouse.h"

namespace millrace::athena {
namespace {

using warehouse::RemoteColumn;
using warehouse::RemoteColumns;
using Pointer = nlohmann::json::json_pointer;

// Athena takes 262,144.
constexpr std::size_t kStatementBytes = 250'000;

// Results are text, in which only JSON keeps a nested value whole.
RemoteColumn AthenaColumn(const std::string& name, const std::string& declared) {
  RemoteColumn remote = trino::ColumnOf(name, declared);
  if (remote.column.type.IsNested()) {
    remote.column.type = {Kind::kJson};
    remote.reading = "json_format(CAST({} AS json))";
  }
  return remote;
}

// A SELECT's rows, page by page. Its first row is the columns' names.
class Results {
 public:
  Results(const Api& api, const std::string& sql, const RemoteColumns& columns, std::stop_token stop)
      : api_(api),
        stop_(std::move(stop)),
        id_(api.Run(sql, stop_)),
        columns_(warehouse::SchemaOf(columns)),
        bytes_(columns.size()) {
    Turn("");
  }

  const nlohmann::json& page() const { return page_; }

  bool Next(warehouse::TextLink::Cells& cells) {
    const Pointer rows("/ResultSet/Rows");
    do {
      while (!page_.contains(rows) || next_ == page_[rows].size()) {
        if (page_.value("NextToken", "").empty()) return false;
        Turn(page_["NextToken"]);
      }
      ++next_;
    } while (std::exchange(is_at_header_, false));
    cells.clear();
    for (const auto& cell : page_[rows][next_ - 1]["Data"]) {
      const std::size_t place = cells.size();
      std::optional<std::string_view>& text = cells.emplace_back();
      if (!cell.contains("VarCharValue")) continue;
      text = cell["VarCharValue"].get_ref<const std::string&>();
      if (place < columns_.size() && columns_[place].type.kind == Kind::kBinary) text = bytes_[place] = FromHex(*text);
    }
    return true;
  }

 private:
  void Turn(const std::string& token) {
    page_ = api_.Page(id_, token, stop_);
    next_ = 0;
  }

  const Api& api_;
  std::stop_token stop_;
  std::string id_;
  Schema columns_;
  std::vector<std::string> bytes_;
  nlohmann::json page_;
  std::size_t next_ = 0;
  bool is_at_header_ = true;
};

void SpellAll(const Batch& batch, Vector& out) {
  for (std::size_t row = 0; row < batch.row_count; ++row)
    batch.columns[0].IsNull(row) ? out.SetNull(row) : out.SetText(row, warehouse::Spelled(batch.columns[0], row));
}

std::string FromText(const std::string& name, const RemoteColumn& remote) {
  const Kind kind = remote.column.type.kind;
  if (kind == Kind::kBinary) return fmt::format("from_hex({})", name);
  const bool is_nested = kind == Kind::kJson && !remote.declared.starts_with("varchar");
  return fmt::format("CAST({} AS {})", is_nested ? fmt::format("json_parse({})", name) : name, remote.declared);
}

class AthenaLink final : public warehouse::TextLink {
 public:
  AthenaLink(const Api& api, const Environment& environment, std::stop_token stop)
      : api_(api), environment_(environment), stop_(std::move(stop)) {}

  void Execute(const std::string& sql) override { api_.Run(sql, stop_); }
  std::vector<BaseTable> Tables(const warehouse::TableFilter& filter) override {
    return trino::ListTables(*this, api_.database(), filter);
  }

  RemoteColumns Find(const TableName& table) override {
    RemoteColumns columns;
    for (const auto& row : Query(trino::ColumnsSql(table, api_.database())))
      columns.emplace_back(AthenaColumn(row.at(0), row.at(1))).Heed(row.at(2));
    return columns;
  }

  RemoteColumns Describe(const std::string& sql) override {
    RemoteColumns columns;
    const Results results(api_, sql, {}, stop_);
    for (const auto& column :
         results.page().value(Pointer("/ResultSet/ResultSetMetadata/ColumnInfo"), nlohmann::json::array())) {
      std::string type = column.value("Type", "varchar");
      if (type == "decimal") type += fmt::format("({},{})", column.value("Precision", 0), column.value("Scale", 0));
      if (type.starts_with("timestamp")) type.insert(std::string_view("timestamp").size(), "(6)");
      columns.push_back(AthenaColumn(column.value("Name", ""), type));
    }
    return columns;
  }

  void Upload(const TableName& table, const RemoteColumns& columns, RowStream& rows) override {
    warehouse::InsertAsText(*this, InsertInto(table, columns), kStatementBytes, rows,
                            [&](std::size_t place, const Vector& values, std::size_t row) {
                              return trino::CellLiteral(values, row, columns[place].declared);
                            });
  }

  // The file holds text, since a table over plain files would cut times to milliseconds.
  std::int64_t UploadMany(const TableName& table, const RemoteColumns& columns, const Rel& unchecked,
                          Evaluator& evaluator) override {
    std::vector<ColumnConstraint> constraints;
    for (const warehouse::RemoteColumn& column : columns) constraints.push_back(column.AsConstraint());
    const auto row_count = std::make_shared<std::atomic<std::int64_t>>(0);
    const Rel rows = Enforced(unchecked, constraints, evaluator, row_count);
    std::vector<NamedExpr> texts;
    std::vector<std::string> definitions;
    std::vector<std::string> items;
    for (const Expr& value : ValuesOf(rows)) {
      const std::string name = fmt::format("c{}", texts.size() + 1);
      items.push_back(FromText(name, columns[texts.size()]));
      definitions.push_back(name + " string");
      texts.push_back({name, evaluator.Apply({value}, {Kind::kText}, SpellAll)});
    }
    const PendingFile file(environment_.DownloadFolder() / ("." + RandomName()));
    evaluator.WriteParquet(rows.Select(texts), file.path());
    const TableName files{table.schema, table.name + "_files"};
    const net::S3Address folder = api_.DataFolder() / files.name / "";
    const net::S3Client s3 = api_.S3(stop_);
    s3.Upload(folder / "rows.parquet", file.path());
    const auto tidy_up = [&] {
      s3.StoppedBy({}).Delete(folder / "rows.parquet");
      api_.Run("DROP TABLE IF EXISTS " + DdlTable(files), {});
    };
    try {
      Execute(fmt::format("CREATE EXTERNAL TABLE {} ({}) STORED AS PARQUET LOCATION {}", DdlTable(files),
                          Join(definitions), QuoteText(folder.Text())));
      Fill(table, columns, items, files.Sql());
      RequireMicroseconds(table, columns, files.Sql());
    } catch (const Error&) {
      tidy_up();
      throw;
    }
    tidy_up();
    return *row_count;
  }

 private:
  // Inserts `items` of the table `files` into a stage. A new table's stage has its partitions, and nobody reads it yet,
  // so it can take them a few at a time.
  void Fill(const TableName& stage, const RemoteColumns& columns, const std::vector<std::string>& items,
            const std::string& files) {
    const std::string insert = fmt::format("{} SELECT {} FROM ", InsertInto(stage, columns), Join(items));
    std::vector<std::string> order;
    try {
      return Execute(insert + files);
    } catch (const TooManyPartitions&) {
      order = Pick(items, PartitionColumns(stage, columns));
      if (order.empty()) throw;
    }
    const std::string ranked =
        fmt::format("(SELECT *, dense_rank() OVER (ORDER BY {}) AS place FROM {}) r", Join(order), files);
    const std::int64_t last = std::stoll(Query("SELECT max(place) FROM " + ranked).at(0).at(0));
    for (std::int64_t done = 0, step = (last + 1) / 2; done < last;) {
      try {
        Execute(fmt::format("{}{} WHERE place > {} AND place <= {}", insert, ranked, done, done + step));
        done += step;
      } catch (const TooManyPartitions&) {
        if (step == 1) throw;
        step /= 2;
      }
    }
  }

  // The ordinals of the columns that the table's partitions are made from.
  std::vector<std::size_t> PartitionColumns(const TableName& table, const RemoteColumns& columns) {
    std::string definition;
    for (const auto& row : Query("SHOW CREATE TABLE " + DdlTable(table))) definition += row.at(0) + "\n";
    const std::string clause = definition.substr(std::min(definition.rfind("PARTITIONED BY"), definition.size()));
    std::vector<std::size_t> ordinals;
    int depth = 0;
    for (std::string_view token : SqlTokens(clause, Lexicon::kMysql)) {
      depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
      if (token == ")" && depth == 0) break;
      if (token.size() > 2 && token.starts_with('`')) token = token.substr(1, token.size() - 2);
      if (const auto ordinal = FindColumn(warehouse::SchemaOf(columns), token); ordinal && depth > 0)
        ordinals.push_back(*ordinal);
    }
    return ordinals;
  }

  // Athena calls a column timestamp(6) also where, as in its engine version 2, it stores only milliseconds.
  void RequireMicroseconds(const TableName& stage, const RemoteColumns& columns, const std::string& files) {
    std::vector<std::string> names;
    std::vector<std::string> lost;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const Column& column = columns[i].column;
      if (column.type.kind != Kind::kTimestamp && column.type.kind != Kind::kTimestampTz) continue;
      names.push_back(column.name);
      lost.push_back(
          fmt::format("(SELECT count(*) FROM {0} WHERE c{1} LIKE '%.______' AND c{1} NOT LIKE '%000') - (SELECT "
                      "count(*) FROM {2} WHERE {3} <> date_trunc('millisecond', {3}))",
                      files, i + 1, stage.Sql(), QuoteName(column.name)));
    }
    if (lost.empty()) return;
    const std::vector<std::string> counts = Query("SELECT " + Join(lost)).at(0);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (std::stoll(counts.at(i)) <= 0) continue;
      throw Error::BadValue(
          "athena.drops_microseconds",
          "Athena keeps only milliseconds in column {column}, and {count, plural, one {# value has} other "
          "{# values have}} more. Round them first, or cast the column to text.",
          Excerpt(names[i]), std::stoll(counts[i]));
    }
  }

  static std::string InsertInto(const TableName& table, const RemoteColumns& columns) {
    return fmt::format("INSERT INTO {} ({})", table.Sql(), QuoteNames(ColumnNames(warehouse::SchemaOf(columns))));
  }

  Cursor Start(const std::string& sql, const RemoteColumns& columns) override {
    return
        [results = std::make_shared<Results>(api_, sql, columns, stop_)](Cells& cells) { return results->Next(cells); };
  }

  const Api& api_;
  const Environment& environment_;
  std::stop_token stop_;
};

}  // namespace

std::string DdlName(std::string_view name) { return Enclose(name, '`'); }
std::string DdlTable(const TableName& table) {
  return (table.schema.empty() ? "" : DdlName(table.schema) + ".") + DdlName(table.name);
}

std::unique_ptr<warehouse::Link> OpenLink(const Api& api, const Environment& environment, const std::stop_token& stop) {
  return std::make_unique<AthenaLink>(api, environment, stop);
}

}  // namespace millrace::athena
