#include "engine/engine.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

#include "base/error.h"
#include "base/scratch.h"
#include "base/text.h"
#include "engine/chunks_ahead.h"
#include "engine/compiled_expressions.h"
#include "engine/direct_stream.h"
#include "engine/flattening.h"
#include "engine/functions.h"
#include "engine/implication.h"
#include "engine/join_counts.h"
#include "engine/parquet_files.h"
#include "engine/queries_in_turn.h"
#include "engine/query_lineage.h"
#include "engine/query_mistakes.h"
#include "engine/query_split.h"
#include "engine/s3_access.h"
#include "engine/sparse_probe.h"
#include "engine/stored_reads.h"
#include "engine/syntax.h"
#include "engine/tallies.h"
#include "engine/user_query.h"

#include "sdk/bad_rows.h"
#include "sql/query_text.h"
#include "sql/row_order.h"
#include "sql/statements.h"

namespace millrace {
namespace {

class ResultStream final : public RowStream {
 public:
  ResultStream(duck::Session& session, const std::string& sql, Schema schema, Meter& meter, duck::JoinCounts& joins,
               bool may_use_thread)
      : session_(session),
        schema_(std::move(schema)),
        meter_(meter),
        joins_(joins),
        result_(session.Start(sql)),
        chunks_(session, result_, may_use_thread) {}
  ResultStream(const ResultStream&) = delete;
  ResultStream& operator=(const ResultStream&) = delete;
  ~ResultStream() override {
    chunks_.Stop();
    if (!has_ended_) session_.Abandon();
  }

  const Batch* Next() override {
    batch_.columns.clear();
    chunk_ = chunks_.Next();
    if (chunk_.get() == nullptr) {
      has_ended_ = true;
      joins_.Report();
      return nullptr;
    }
    batch_ = duck::ViewOf(chunk_.get(), schema_);
    batch_.row_count = duckdb_data_chunk_get_size(chunk_.get());
    meter_.written += static_cast<std::int64_t>(batch_.row_count);
    return &batch_;
  }

 private:
  duck::Session& session_;
  Schema schema_;
  Meter& meter_;
  duck::JoinCounts& joins_;
  duck::Result result_;
  duck::ChunksAhead chunks_;
  duck::Chunk chunk_;
  Batch batch_;
  bool has_ended_ = false;
};

// Whether the statement may choose rows by their position. A name or a text with one of these words only costs time.
bool MayChooseByPosition(const std::string& sql) {
  std::string folded = FoldCase(sql);
  std::erase_if(folded, [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
  return std::ranges::any_of(std::array{"limit", "offset", "fetch", "distincton", "distinct/*", "distinct--"},
                             [&](const char* word) { return folded.find(word) != std::string::npos; });
}

// NOLINTNEXTLINE(misc-multiple-inheritance): all are interfaces, with a default or two.
class DuckEngine final : public Engine, public QuerySplitter, private duckdb_dialect::Bindings {
 public:
  DuckEngine(const Environment& environment, const std::string& memory_limit, Meter& meter)
      : environment_(environment),
        meter_(meter),
        spill_(environment.ScratchFolder(), ScratchKind::kSpill),
        session_(Options(environment, memory_limit, spill_.path()), environment.stop) {
    session_.Execute("SET GLOBAL TimeZone = " + QuoteText(environment.zone.name()));
    session_.Execute("SET GLOBAL Calendar = 'gregorian'");           // Otherwise it follows the machine's locale.
    session_.Execute("SET GLOBAL ieee_floating_point_ops = false");  // Division by zero gives NULL.
    duck::RegisterArithmetic(session_);
    duck::RegisterFailures(session_);
    duck::RegisterSparseProbe(session_);
    if (const net::S3Options* options = S3OptionsOf(environment)) s3_.emplace(session_, *options, environment.stop);
  }

  DuckEngine(const DuckEngine&) = delete;
  DuckEngine& operator=(const DuckEngine&) = delete;
  ~DuckEngine() override {
    std::error_code error;
    std::filesystem::remove_all(OwnFolder(), error);
  }

  void Confine(const std::vector<Path>& folders) override {
    std::vector<std::string> urls(folders.begin(), folders.end());
    urls.push_back(OwnFolder());
    if (!environment_.mart.empty()) urls.push_back(environment_.mart.Url());
    std::vector<std::string> allowed;
    for (const std::string& url : urls) {
      allowed.push_back(QuoteText(url));
      allowed.push_back(QuoteText(duckdb_dialect::PatternFor(url)));  // DuckDB checks that too.
    }
    session_.Execute(fmt::format("SET allowed_directories = [{}]", Join(allowed)));
    session_.Execute("SET enable_external_access = false");
    session_.Execute("SET allowed_configs = ['disabled_optimizers']");  // DisableOptimizers changes it.
    session_.Execute("SET lock_configuration = true");
  }

  void Reset() override {
    for (const auto& [identity, stage] : staged_) session_.Execute("DROP TABLE IF EXISTS " + QuoteName(stage.table));
    staged_.clear();
    current_scans_.clear();
    joins_.Clear();
    meter_.Reset();
  }

  std::optional<std::int64_t> RowsScanned(const std::string& node) const override {
    const auto scan = current_scans_.find(node);
    if (scan == current_scans_.end() || scan->second->complete_row_count < 0) return std::nullopt;
    return scan->second->complete_row_count;
  }

  bool WasFiltered(const std::string& node) const override {
    const auto scan = current_scans_.find(node);
    return scan != current_scans_.end() && scan->second->was_filtered;
  }

  std::vector<Message> DescribePushDown(const Rel& rows) override {
    std::vector<Message> sentences;
    const duck::Narrowings narrowings = Narrow(rows);
    std::vector<std::pair<StoredTable*, Predicate>> tables(narrowings.tables.begin(), narrowings.tables.end());
    std::ranges::stable_sort(tables, {}, [](const auto& entry) { return entry.first->Name(); });
    for (const auto& [table, filter] : tables) {
      const StoredTable::Choice choice = table->Choose(filter, std::nullopt);
      sentences.push_back(
          Message("engine.opens_files",
                  "mart.{table} opens {count, number} of its {total, plural, one {# file} other {# files}}",
                  QuoteName(table->Name()), choice.file_count, choice.file_count + choice.left_out));
    }
    for (const auto& [name, narrowing] : narrowings.scans) {
      const std::string condition = scans_.at(name).source.DescribeFilter(narrowing.filter);
      if (!condition.empty())
        sentences.push_back(Message("engine.pushes_filter", "{scan}() asks its source only for rows where {condition}",
                                    name, condition));
    }
    return sentences;
  }

  Predicate PushedFilter(const Rel& rows, const Rel& scan) override { return Narrow(rows).scans[scan->text].filter; }

  std::vector<std::string> Functions() override { return duck::DescribeFunctions(session_); }
  std::optional<std::vector<QueryInputs>> TraceQuery(const Rel& query) override {
    return duck::TraceQuery(session_, query);
  }

  std::optional<SplitQuery> Split(const Rel& query) override { return splits_.Split(query); }

  const TimeZone& zone() const override { return environment_.zone; }

  std::string Sql(const Rel& rows) override {
    duck::StoredReads named(session_, *this, {}, nullptr);
    return duckdb_dialect::SelectSql(rows, named);
  }

  std::string MarkStaged(const Rel& rows) override {
    const std::string table = fmt::format("#stage {}", staged_.size() + 1);
    return staged_.emplace(rows.identity(), Staged{rows, table}).first->second.table;
  }

  Expr Compile(const std::string& text, const ExpressionScope& scope) override {
    try {
      return compiled_.Get(text, scope);
    } catch (const Error& refusal) {
      std::vector<Schema> schemas;
      schemas.reserve(scope.inputs.size());
      for (const Schema* input : scope.inputs) schemas.push_back(*input);
      duck::ThrowInUsersTerms(refusal, text, duck::ParseExpression, schemas, session_);
      throw;
    }
  }

  Rel Query(const std::string& sql, const Parameters& parameters,
            const std::function<Rel(const std::string&)>& table_named) override {
    const QueryText query = QueryText::Split(sql, Lexicon::kPostgres);
    std::vector<std::string> values;
    for (const std::string& name : query.parameters) {
      const Value& value = parameters.Get(name);
      const bool is_bare = !value.text || value.type.kind == Kind::kInteger;
      values.push_back(fmt::format("({})", is_bare ? value.text.value_or("NULL") : duckdb_dialect::LiteralSql(value)));
    }
    Rel::Node node{.op = Rel::Op::kQuery, .text = Interleave(query.pieces, values)};
    node.names = duck::TablesOfQuery(session_, node.text);
    for (const std::string& name : node.names) {
      const Rel& input = node.inputs.emplace_back(table_named(name));
      node.expressions.push_back(TableBehind(input) == nullptr
                                     ? Boolean(true)
                                     : duck::ImpliedByQuery(session_, node.text, name, input.schema(), zone()));
    }
    const std::string written = node.text;
    try {
      duck::KeepQueryExact(node, session_, *this);
      return duck::WithExactResults(Normalized(node, nullptr), node, session_, *this);
    } catch (const Error& refusal) {
      std::vector<Schema> schemas;
      schemas.reserve(node.inputs.size());
      for (const Rel& input : node.inputs) schemas.push_back(input.schema());
      duck::ThrowInUsersTerms(refusal, written, duck::ParseQuery, schemas, session_);
      throw;
    }
  }

  Rel Read(ScannedSource& source, const ReadRequest& reading) override {
    Schema schema = source.schema();
    for (Column& column : schema) {
      if (reading.bad_rows->on_error() == OnError::kSetNull) column.not_null = column.key_part > 0;
    }
    const std::string name = NewFunctionName("read");
    duck::ScanFunction& scan =
        scans_.try_emplace(name, session_, source, meter_, reading, schema, environment_.threads).first->second;
    scan.Register(name);
    current_scans_[reading.bad_rows->node()] = &scan;
    meter_.expected += source.EstimateRowCount();
    return Rel({.op = Rel::Op::kScan, .schema = schema, .text = name});
  }

  Rel ReadParquet(const std::vector<std::string>& urls, const std::function<bool(const std::string&)>& as_text,
                  const std::string& path_column) override {
    return Normalized({.op = Rel::Op::kParquet, .text = path_column, .names = urls}, as_text);
  }

  Expr Apply(const std::vector<Expr>& arguments, const Type& type,
             std::function<void(const Batch&, Vector&)> function) override {
    const std::string name = NewFunctionName("apply");
    duck::RegisterFunction(session_, name, arguments, type, std::move(function));
    return SeeingEveryRow(Call(name, arguments, type));
  }

  void WatchJoin(const Rel& join, const std::function<void(const MatchCounts&)>& report) override {
    joins_.Watch(join, report);
  }

  Path NewScratchPath() override { return OwnFolder() / RandomName(); }

  void Stage(const Rel& rows) override {
    if (StagedTable(rows)) return;
    const std::string sql = SqlToRun(rows);
    session_.Execute(fmt::format("CREATE TABLE {} AS {}", QuoteName(MarkStaged(rows)), sql));
    joins_.Report();
  }

  std::unique_ptr<RowStream> Stream(const Rel& rows) override {
    const std::string sql = SqlToRun(rows);
    const auto scan_of = [&](const Rel& scan) -> duck::ScanFunction& { return scans_.at(scan->text); };
    if (auto direct = duck::StreamDirectly(rows, is_staged_, scan_of, environment_.stop)) return direct;
    return std::make_unique<ResultStream>(session_, sql, rows.schema(), meter_, joins_, environment_.threads > 1);
  }

  std::int64_t WriteParquet(const Rel& rows, const std::string& url) override {
    const std::int64_t row_count = duck::CopyToFile(session_, SqlToWrite(rows), rows.schema(), url, zeros_);
    joins_.Report();
    return row_count;
  }

  std::vector<WrittenFile> WriteParquetFiles(const Rel& rows, const ParquetFiles& files) override {
    const bool keeps_order = files.part_columns == 0 && IsSorted(rows);
    const bool is_one_file = keeps_order && duck::FitsOneFile(rows, meter_.expected);
    const std::string sql = SqlToWrite(keeps_order && !is_one_file ? InOrder(rows) : rows);
    std::vector<WrittenFile> written = duck::CopyToFiles(session_, sql, rows.schema(), files, is_one_file, zeros_);
    joins_.Report();
    return written;
  }

 private:
  struct Staged {
    Rel rows;  // The tree is held so that no other tree gets its identity.
    std::string table;
  };

  // The mart's are the only files that the engine reaches in place. It reads other stores' files from local copies.
  static const net::S3Options* S3OptionsOf(const Environment& environment) {
    return environment.mart.empty() ? nullptr : environment.mart.store().s3_options();
  }

  static std::vector<std::pair<std::string, std::string>> Options(const Environment& environment,
                                                                  const std::string& memory_limit, const Path& spill) {
    std::vector<std::pair<std::string, std::string>> options{
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"threads", std::to_string(environment.threads)},
        {"partitioned_write_max_open_files", "256"},
        {"partitioned_write_flush_threshold", "262144"},
        {"temp_directory", spill},
        {"enable_external_file_cache", S3OptionsOf(environment) != nullptr ? "true" : "false"}};
    if (!memory_limit.empty()) options.emplace_back("memory_limit", memory_limit);
    if (S3OptionsOf(environment) != nullptr) {
      options.emplace_back("allow_unsigned_extensions", "true");  // Only DuckDB's own builds are signed.
      options.emplace_back("allow_persistent_secrets", "false");
    }
    return options;
  }

  Path OwnFolder() const { return spill_.path().string() + ".files"; }

  std::string NewFunctionName(std::string_view purpose) {
    return fmt::format("{}{}_{}", duck::kOwnPrefix, purpose, ++function_count_);
  }

  duck::Narrowings Narrow(const Rel& rows) {
    auto narrowings = duck::PushDown(rows, is_staged_);
    if (environment_.pushes_down) return narrowings;
    for (auto& [name, narrowing] : narrowings.scans) narrowing = {};
    for (auto& [table, filter] : narrowings.tables) filter = {};
    return narrowings;
  }

  // Whether some leaf of `rows` reads less because of a filter.
  bool AppliesFilter(const Rel& rows, const duck::Narrowings& narrowings) {
    if (is_staged_(rows) || rows->op == Rel::Op::kEmpty) return false;
    if (rows->op == Rel::Op::kScan)
      return !scans_.at(rows->text).source.DescribeFilter(narrowings.scans.at(rows->text).filter).empty();
    return rows->inputs.empty() ||
           std::ranges::any_of(rows->inputs, [&](const Rel& input) { return AppliesFilter(input, narrowings); });
  }

  // Writes the statement for `wanted`, and tells each scan what the statement needs of it.
  std::string SqlToRun(const Rel& wanted) {
    if (s3_) s3_->Refresh();
    const duck::Narrowings narrowings = Narrow(wanted);
    const Rel rows = joins_.Attach(wanted, [&](const Rel& join) {
      return narrowings.filtered_joins.contains(join.identity()) && AppliesFilter(join, narrowings);
    });
    for (const auto& [name, narrowing] : narrowings.scans) scans_.at(name).narrowing = narrowing;
    tallies_.Attach(rows, is_staged_);
    duck::StoredReads reads(session_, *this, narrowings.tables,
                            [&](std::unique_ptr<ScannedSource> source) { return ReadOwn(std::move(source))->text; });
    bool chooses_by_position = false;
    const auto write = [&](const Rel& part) {
      std::string sql = duckdb_dialect::SelectSql(part, reads);
      chooses_by_position = chooses_by_position || MayChooseByPosition(sql);
      return sql;
    };
    const auto run_apart = [&, row_count = meter_.expected.load()](const Rel& part) {
      const Message description("engine.earlier_nodes", "the rows of earlier nodes");
      return ReadOwn(duck::RowsOfQueries(session_, description, part.schema(), {write(part)}, row_count));
    };
    std::string sql =
        write(duck::Flattened(rows, {is_staged_, std::bind_front(&duck::Tallies::IsCounted, &tallies_),
                                     std::bind_front(&duck::Tallies::CountInstead, &tallies_), run_apart}));
    DisableOptimizers(chooses_by_position, rows.identity() != wanted.identity());
    return sql;
  }

  // Scans a source that runs statements of its own, which need the other threads.
  Rel ReadOwn(std::unique_ptr<ScannedSource> source) {
    Rel scan = Read(*own_sources_.emplace_back(std::move(source)), {std::make_shared<BadRows>("")});
    scans_.at(scan->text).thread_count = 1;
    return scan;
  }

  // DuckDB hands the range of a join's keys to the scan on the other side, even past a LIMIT or a DISTINCT ON. Those
  // would then keep other rows, and a check behind a fence would not see every row.
  // It also lifts a filter out of a join's input, so that the join would count rows that never reach it.
  void DisableOptimizers(bool chooses_by_position, bool counts_matches) {
    std::vector<std::string> disabled;
    if (chooses_by_position) disabled.emplace_back("join_filter_pushdown");
    if (counts_matches) disabled.emplace_back("filter_pullup");
    if (disabled == disabled_optimizers_) return;
    session_.Execute(fmt::format("SET GLOBAL disabled_optimizers = '{}'", Join(disabled, ",")));
    disabled_optimizers_ = disabled;
  }

  // The statement that feeds a Parquet writer, which counts its rows as written.
  std::string SqlToWrite(const Rel& rows) {
    return SqlToRun(zeros_.WithStandIns(rows.Where(Counting(*this, Boolean(true), meter_.written))));
  }

  // Completes a leaf whose columns DuckDB decides, and converts those columns to our types.
  Rel Normalized(Rel::Node leaf, const std::function<bool(const std::string&)>& as_text) {
    if (s3_) s3_->Refresh();
    Rel::Node probe = leaf;  // Binding a query needs only the columns of its inputs.
    for (Rel& input : probe.inputs) input = Rel({.schema = input.schema()});
    const std::vector<duck::RawColumn> raw = session_.Describe(duckdb_dialect::SelectSql(Rel(probe), *this));
    for (const duck::RawColumn& column : raw)
      leaf.schema.push_back({column.name, duck::Normalize(Null({}), column.type).type()});
    const Rel rows(std::move(leaf));
    std::vector<NamedExpr> columns = rows.Columns();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const bool is_too_fine = duckdb_get_type_id(raw[i].type.get()) == DUCKDB_TYPE_TIMESTAMP_NS;
      Expr& value = columns[i].value;
      value = is_too_fine && as_text && as_text(columns[i].name) ? Cast(value, {Kind::kText})
                                                                 : duck::Normalize(value, raw[i].type);
    }
    return rows.Select(columns);
  }

  std::optional<std::string> StagedTable(const Rel& rows) override {
    const auto stage = staged_.find(rows.identity());
    return stage == staged_.end() ? std::nullopt : std::optional(stage->second.table);
  }

  std::optional<std::string> TallyFunction(const Rel& rows) override { return tallies_.FunctionFor(rows); }

  std::string ConversionFunction(const Expr& conversion) override {
    std::string& name = conversions_[conversion->conversion.get()];
    if (name.empty()) {
      const std::string type = TypeName({conversion.type().kind});
      name = NewFunctionName("to_" + type.substr(0, type.find('(')));
      duck::RegisterConversion(session_, name, conversion, environment_.zone);
    }
    return name;
  }

  const Environment& environment_;
  Meter& meter_;
  ScratchName spill_;  // DuckDB makes a folder of that name if it spills, and removes it.
  std::vector<std::unique_ptr<ScannedSource>> own_sources_;
  std::map<std::string, duck::ScanFunction> scans_;  // DuckDB cannot forget a function, so these outlive the session.
  duck::Session session_;
  std::optional<duck::S3Access> s3_;  // Set if the mart is on S3.
  duck::Tallies tallies_{session_, meter_};
  duck::SignedZeros zeros_{session_, *this};
  std::map<std::string, duck::ScanFunction*> current_scans_;
  std::map<const Conversion*, std::string> conversions_;
  std::map<const Rel::Node*, Staged> staged_;
  std::function<bool(const Rel&)> is_staged_ = [this](const Rel& rows) { return staged_.contains(rows.identity()); };
  duck::JoinCounts joins_{*this, is_staged_};
  duck::CompiledExpressions compiled_{environment_, session_, *this};
  duck::QuerySplits splits_{session_, *this};
  int function_count_ = 0;
  std::vector<std::string> disabled_optimizers_;
};

}  // namespace

Message InColumnOf(const Conversion& conversion, const Message& reason) {
  if (conversion.column.empty()) return reason;
  return Message("engine.in_column", "Column {column}: {message}", Excerpt(conversion.column), reason);
}

std::unique_ptr<Engine> Engine::Open(const Environment& environment, const std::string& memory_limit, Meter& meter) {
  return std::make_unique<DuckEngine>(environment, memory_limit, meter);
}

}  // namespace millrace
