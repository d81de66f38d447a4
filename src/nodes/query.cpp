#include <regex>
#include <set>

#include "base/text.h"
#include "node_support/columns.h"
#include "sdk/node_type.h"
#include "sql/query_text.h"

namespace millrace::query_node {
namespace {

constexpr Setting<std::vector<NodeName>> kInputs{
    .key = "inputs", .help = "The nodes that the query reads.", .required = true, .least = 1};
constexpr Setting<QuerySql> kQuery{
    .key = "query",
    .help = "One SELECT in DuckDB's dialect, with node ids for tables and `$name` for a parameter.",
    .required = true};

std::vector<std::string> WordsOf(const std::string& sql) {
  std::vector<std::string> words;
  for (const std::string_view token : SqlTokens(sql, Lexicon::kPostgres))
    std::erase(words.emplace_back(FoldCase(token)), '"');
  return words;
}

int CountReads(const std::vector<std::string>& words, const std::string& input) {
  int count = 0;
  for (std::size_t i = 0; i < words.size(); ++i)
    count += static_cast<int>(words[i] == FoldCase(input) && (i + 1 == words.size() || words[i + 1] != "."));
  return count;
}

// Whether the engine reads the input once and to its end, and the order in which its rows come does not matter.
bool CanStream(const std::string& sql, const std::string& input) {
  const std::vector<std::string> words = WordsOf(sql);
  const auto needs_stage = [](const std::string& word) {
    return IsOneOf(word, {"any_value",
                          "arbitrary",
                          "array_agg",
                          "describe",
                          "distinct",
                          "exists",
                          "fetch",
                          "first",
                          "group_concat",
                          "json_group_array",
                          "json_group_object",
                          "last",
                          "limit",
                          "list",
                          "listagg",
                          "offset",
                          "over",
                          "pivot",
                          "pivot_wider",
                          "positional",
                          "sample",
                          "string_agg",
                          "summarize",
                          "tablesample",
                          "with"});
  };
  return CountReads(words, input) == 1 && std::ranges::none_of(words, needs_stage);
}

Rel Table(TransformContext& node, const std::string& name) {
  const std::vector<NodeName> inputs = node.Get(kInputs);
  std::vector<std::string> ids;
  ids.reserve(inputs.size());
  for (const NodeName& input : inputs) ids.push_back(input.text);
  const auto index = FindName(ids, name);
  if (!index)
    RefuseSetting("query",
                  Message("query.not_an_input", "The query reads {table}, which is not among 'inputs'.", Excerpt(name))
                      .Then(Suggestion(name, ids)));
  const Rel rows = node.Input(inputs[*index]);
  // The engine may read a table several times, for a join with itself or a subquery.
  if (node.FollowsChanges(inputs[*index]) || !CanStream(node.Get(kQuery).text, name))
    node.Stage(rows, Message("query.stage_reason", "a query reads it"));
  return WithOperands(node, rows, node.Get(kQuery).text);
}

// The words of the clauses that look at several rows, and the engine's functions that do, each between spaces.
constexpr std::string_view kSpanningWords =
    " describe distinct except fetch group having intersect join limit offset over pivot positional qualify sample "
    "show "
    "summarize tablesample union with ";
constexpr std::string_view kAggregateFunctions =
    " any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_max_nulls_last "
    "arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg bit_and bit_or bit_xor bitstring_agg bool_and "
    "bool_or corr count count_if count_star countif covar_pop covar_samp entropy favg first fsum geomean "
    "geometric_mean "
    "group_concat histogram histogram_exact json_group_array json_group_object json_group_structure kahan_sum kurtosis "
    "kurtosis_pop last list listagg mad max max_by mean median min min_by mode product quantile quantile_cont "
    "quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy "
    "reservoir_quantile sem skewness stddev stddev_pop stddev_samp string_agg sum sum_no_overflow sumkahan var_pop "
    "var_samp variance wavg weighted_avg ";

// Whether the text shows that the query makes its rows from one row of its only input at a time.
bool WorksRowByRow(const std::string& sql, const std::string& input) {
  const std::vector<std::string> words = WordsOf(sql);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string next = i + 1 < words.size() ? words[i + 1] : "";
    const auto is_among = [&](std::string_view all) {
      return all.find(" " + words[i] + " ") != std::string_view::npos;
    };
    if (is_among(kSpanningWords) || (next == "(" && is_among(kAggregateFunctions))) return false;
    if ((words[i] == "select" || words[i] == "from") && i > 0 && words[i - 1] == "(") return false;
  }
  return CountReads(words, input) == 1;
}

void Describe(const Settings& node, NodeTraits& traits) {
  const std::vector<NodeName> inputs = node.Get(kInputs);
  if (inputs.size() == 1 && WorksRowByRow(node.Get(kQuery).text, inputs[0].text)) traits.row_use = RowUse::kRowByRow;
}

void WarnOfPartialResults(TransformContext& node) {
  const auto is_incremental = [&](const NodeName& input) { return node.IsIncremental(input); };
  if (std::ranges::none_of(node.Get(kInputs), is_incremental)) return;
  constexpr std::size_t kEndingBytes = 200;
  const std::string text = FoldCase(node.Get(kQuery).text);
  const std::regex last_limit(R"(\b(limit\s+[\w$]+(\s+offset\s+[\w$]+)?|rows?\s+only)\s*;?\s*$)");
  if (std::regex_search(text.substr(text.size() - std::min(text.size(), kEndingBytes)), last_limit)) {
    return node.Report(
        node.PlaceOf(kQuery),
        Message("query.limit_with_cursor",
                "The cursor would move past the new rows that the query's LIMIT cuts off, so no run would load them. "
                "Read the input whole, or load the rows first and query that table in another flow."));
  }
  const std::set<std::string> spanning{"avg", "count", "group", "limit", "max", "min", "over", "sum"};
  for (const auto& statement : QueryText::SplitScript(node.Get(kQuery).text, Lexicon::kPostgres)) {
    if (std::ranges::none_of(statement.words, [&](const std::string& word) { return spanning.contains(word); }))
      continue;
    node.Warn(Message("query.partial_totals",
                      "The query sees only the new rows of an incremental input, so its totals, ranks and limits are "
                      "those of one run. Load the rows first, and query the loaded table."));
  }
}

Rel Lower(TransformContext& node) {
  WarnOfPartialResults(node);
  try {
    const Rel rows = node.trees().Query(node.Get(kQuery).text, node.parameters(),
                                        [&](const std::string& name) { return Table(node, name); });
    std::vector<NamedExpr> columns;
    for (const auto& [name, value] : rows.Columns())
      AddColumn(node, columns, {name, WithOrigin(value, true, {})}, node.PlaceOf(kQuery));
    return rows.Select(columns);
  } catch (Error& error) {
    if (error.kind() == ErrorKind::kInvalid) error.About("query");
    throw;
  }
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  return {
      .name = "query",
      .position = 210,
      .title = "SQL transform",
      .icon = "sql",
      .summary = "Runs SQL over other nodes' rows, with DuckDB's own meaning. It reaches no file or connection.",
      .settings = {kInputs, kQuery},
      .example =
          R"({type: query, inputs: [orders], query: "select *, sum(amount) over (order by day) as so_far from orders"})",
      .lower = Lower,
      .describe = Describe};
}

}  // namespace millrace::query_node
