#include <algorithm>
#include <map>

#include "audit/audit.h"
#include "audit/has_word.h"
#include "base/text.h"
#include "load/keyed_rows.h"
#include "load/one_per_key.h"
#include "sql/statements.h"

namespace millrace::audit {
namespace {

constexpr std::int64_t kMostFollowed = 10'000;
constexpr int kMostUnstagedNodes = 12;

// How many rows each followed row has become, by its number in the input.
using RowCounts = std::map<std::string, std::int64_t>;

const Type& TagType() {
  static const Type type = Type::List({Kind::kInteger});
  return type;
}

Expr TagOf(const Rel& rows) { return rows.At(rows.schema().size() - 1); }

// Gives trees a last column: the numbers of the followed rows that each row comes from.
class Tagger {
 public:
  Tagger(const Rel& input, const Rel& tagged) { known_.emplace(input.identity(), tagged); }

  // `rows` with the column of numbers. Gives nothing if no followed row can reach these rows, or its way there cannot
  // be seen.
  std::optional<Rel> Tag(const Rel& rows) {
    if (const auto known = known_.find(rows.identity()); known != known_.end()) return known->second;
    if (rows->op == Rel::Op::kQuery ||
        std::ranges::none_of(rows->inputs, [&](const Rel& input) { return Tag(input).has_value(); }))
      return known_[rows.identity()] = std::nullopt;
    std::vector<Rel> inputs;
    for (const Rel& input : rows->inputs) {
      const auto tagged = Tag(input);
      inputs.push_back(tagged ? *tagged : With(input, {Null(TagType())}));
    }
    return known_[rows.identity()] = Over(rows, std::move(inputs));
  }

 private:
  static Rel Over(const Rel& rows, std::vector<Rel> inputs) {
    if (rows->op == Rel::Op::kNamed) return inputs[0];
    Rel::Node node = *rows.identity();
    const Expr tag = TagOf(inputs[0]);
    std::size_t ordinal = node.schema.size();
    const auto add = [&](const Expr& value) {
      node.expressions.insert(node.expressions.begin() + static_cast<std::ptrdiff_t>(ordinal), value);
    };
    if (node.op == Rel::Op::kSpread) ordinal -= node.count;
    if (node.op == Rel::Op::kProject || node.op == Rel::Op::kSpread) add(tag);
    if (node.op == Rel::Op::kAggregate)
      add(Verbatim({"list_distinct(flatten(list(", ") FILTER (", " IS NOT NULL)))"}, {tag, tag}, TagType()));
    if (node.op == Rel::Op::kJoin && OnlyFilters(node.join)) {
      add(OnSide(tag, Side::kLeft));
    } else if (node.op == Rel::Op::kJoin) {
      add(Verbatim({"list_distinct(list_concat(", ", ", "))"},
                   {OnSide(tag, Side::kLeft), OnSide(TagOf(inputs[1]), Side::kRight)}, TagType()));
    }
    node.schema.insert(node.schema.begin() + static_cast<std::ptrdiff_t>(ordinal), inputs[0].schema().back());
    node.inputs = std::move(inputs);
    const Rel tagged(std::move(node));
    std::vector<NamedExpr> columns = tagged.Columns();
    const auto own = columns.begin() + static_cast<std::ptrdiff_t>(ordinal);
    std::rotate(own, own + 1, columns.end());
    return tagged.Select(columns);
  }

  std::map<const Rel::Node*, std::optional<Rel>> known_;
};

std::string SettingText(const Document& value, bool is_nested);

std::vector<std::string> TextsOf(const Document& list) {
  std::vector<std::string> texts;
  for (const Document& item : list.items) texts.push_back(SettingText(item, list.items.size() > 1));
  return texts;
}

// A comparison as SQL would spell it, such as `region in ('EU', 'US')`.
std::string ComparisonText(const Document& comparison) {
  std::string op = comparison.TextAt("op");
  std::ranges::replace(op, '_', ' ');
  std::string start = comparison.TextAt("column") + " " + (op == "not null" ? "is not null" : op);
  const Document* value = comparison.Find("value");
  if (value == nullptr) return start;
  const auto spelled = [](const Document& one) {
    return one.form == Document::Form::kText && !one.text.starts_with('$') ? QuoteText(one.text) : one.text;
  };
  if (value->IsScalar()) return start + " " + spelled(*value);
  std::vector<std::string> values;
  for (const Document& item : value->items) values.push_back(spelled(item));
  return start + " " + (op == "between" ? Join(values, " and ") : "(" + Join(values) + ")");
}

// A setting in words. A condition with several parts is put in brackets where it `is_nested` in another.
std::string SettingText(const Document& value, bool is_nested) {
  if (value.IsScalar()) return value.text;
  if (value.form == Document::Form::kList) return Join(TextsOf(value));
  if (value.Find("op") != nullptr) return ComparisonText(value);
  if (value.Find("left") != nullptr && value.Find("right") != nullptr)
    return value.TextAt("left") + " = " + value.TextAt("right");
  for (const auto& [key, word] : {std::pair("all", " and "), std::pair("any", " or ")}) {
    const Document* parts = value.Find(key);
    if (parts == nullptr || parts->form != Document::Form::kList) continue;
    const std::string text = Join(TextsOf(*parts), word);
    return is_nested && parts->items.size() > 1 ? "(" + text + ")" : text;
  }
  std::vector<std::string> entries;
  for (const Document& item : value.items) entries.push_back(item.key + ": " + SettingText(item, true));
  return Join(entries);
}

// The settings by which a node chooses or repeats rows.
std::string ConditionOf(const FlowNode& node) {
  std::vector<std::string> parts;
  std::vector<std::string_view> keys = node.traits.row_settings;
  keys.push_back(kOnError.key);
  for (const std::string_view key : keys) {
    const Document* setting = node.settings->Find(key);
    if (setting != nullptr) parts.push_back(fmt::format("{}: {}", key, SettingText(*setting, false)));
  }
  return Join(parts, "; ");
}

Expr Matching(Evaluation& evaluation, const Rel& rows, const std::string& condition) {
  const auto convert = [](const Expr& value, const Type& type) { return ConvertOrFail(value, type); };
  const auto operand = [&](std::size_t /*input*/, std::size_t column) {
    const Expr value = rows.At(column);
    return value.type().kind == Kind::kNumeric ? convert(value, {Kind::kDouble}) : value;
  };
  Expr test = evaluation.engine().Compile(condition, {{&rows.schema()}, operand, convert, evaluation.parameters()});
  if (test.type().kind != Kind::kBoolean)
    throw Error::Invalid("why.not_a_condition", "Give a condition, such as id = 42.");
  return test;
}

// Follows the matching rows of one input through the nodes after it.
class RowFollower {
 public:
  RowFollower(Evaluation& evaluation, const Plan::Input& input, const Expr& test)
      : evaluation_(evaluation),
        engine_(evaluation.engine()),
        input_(input),
        tagged_(With(input.unfiltered, {If(test, Verbatim({"[", "]"}, {RowNumber()}, TagType()))})),
        tagger_(input.unfiltered, tagged_) {
    engine_.Stage(tagged_);
  }

  Json Follow() {
    const Rel matched = tagged_.Where(IsNotNull(TagOf(tagged_)));
    const std::int64_t count = CountRows(engine_, matched);
    if (count > kMostFollowed) {
      throw Error::Invalid(
          "why.too_many_rows",
          "{rows} of node '{node}' match, and at most {most, number} can be followed. Narrow the condition.",
          CountOfRows(count), input_.node, kMostFollowed);
    }
    Json rows = Json::array();
    for (const auto& row : FetchAll(engine_, matched.First(5)))
      rows.push_back(RowJson(input_.unfiltered.schema(), row));
    Json steps = Json::array();
    const Flow& flow = evaluation_.flow();
    for (const FlowNode* node : flow.Upstream(flow.Ids())) {
      const RowCounts before = node->id == input_.node ? CountsIn(tagged_) : Arriving(*node);
      if (!before.empty() && evaluation_.plan().rows.contains(node->id)) steps.push_back(Step(*node, before));
    }
    return {{"node", input_.node}, {"matched", count}, {"rows", rows}, {"behind_cursor", 0}, {"steps", steps}};
  }

 private:
  RowCounts CountsIn(const Rel& tagged) const {
    const Rel numbers = tagged.Unnest({}, {{"number", TagOf(tagged)}});
    RowCounts counts;
    for (const auto& row : FetchAll(engine_, numbers.Aggregate(numbers.Columns(), {{"rows", CountAll()}}))) {
      if (const auto& number = row[0].text) counts[*number] = std::stoll(row[1].text.value_or("0"));
    }
    return counts;
  }

  RowCounts Arriving(const FlowNode& node) {
    RowCounts all;
    for (const NodeName& input : node.inputs) {
      for (const auto& [number, count] : counts_[input.text]) all[number] += count;
    }
    return all;
  }

  // A write leaves the choice by `latest_by` to its target, so its tree does not show it.
  Rel Loaded(const FlowNode& node, const Rel& rows) const {
    const auto& outputs = evaluation_.plan().outputs;
    const auto output = std::ranges::find(outputs, node.id, &Plan::Output::node);
    if (output == outputs.end() || output->write.columns.keys.empty()) return rows;
    return KeepLatest(engine_, rows, rows.schema(), output->write);
  }

  // Whether the node only computes columns from the rows of its one input.
  bool KeepsEveryRow(const FlowNode& node) const {
    const auto& trees = evaluation_.plan().rows;
    if (node.inputs.size() != 1 || node.LoadsTable() || !trees.contains(node.inputs[0].text)) return false;
    const Rel::Node* input = trees.at(node.inputs[0].text).identity();
    const Rel::Node* step = trees.at(node.id).identity();
    while (step != input && (step->op == Rel::Op::kNamed || step->op == Rel::Op::kProject))
      step = step->inputs[0].identity();
    return step == input;
  }

  // Rows are staged where several nodes read them and now and then in a chain, so that no query repeats much work.
  RowCounts CountsAfter(const FlowNode& node, const Rel& tagged, const RowCounts& before) {
    const bool keeps_every_row = KeepsEveryRow(node);
    int& unstaged = unstaged_counts_[node.id];
    for (const NodeName& input : node.inputs) unstaged = std::max(unstaged, unstaged_counts_[input.text] + 1);
    const bool is_shared = evaluation_.plan().IsStaged(evaluation_.plan().rows.at(node.id));
    if (is_shared || (unstaged >= kMostUnstagedNodes && !keeps_every_row)) {
      engine_.Stage(tagged);
      unstaged = 0;
    }
    return keeps_every_row ? before : CountsIn(Loaded(node, tagged));
  }

  Json Step(const FlowNode& node, const RowCounts& before) {
    const auto tagged = tagger_.Tag(evaluation_.plan().rows.at(node.id));
    RowCounts& after = counts_[node.id] = tagged ? CountsAfter(node, *tagged, before) : RowCounts();
    std::int64_t dropped = 0;
    std::int64_t multiplied = 0;
    std::int64_t became = 0;
    for (const auto& [number, count] : before) {
      const auto found = after.find(number);
      const std::int64_t now = found == after.end() ? 0 : found->second;
      dropped += tagged && now == 0 ? 1 : 0;
      multiplied += now > count ? 1 : 0;
      became += now;
    }
    return {{"node", node.id},
            {"type", node.type->name},
            {"followed", tagged.has_value()},
            {"arrived", before.size()},
            {"dropped", dropped},
            {"multiplied", multiplied},
            {"became", became},
            {"condition", ConditionOf(node)}};
  }

  Evaluation& evaluation_;
  Engine& engine_;
  const Plan::Input& input_;
  Rel tagged_;
  Tagger tagger_;
  std::map<std::string, RowCounts> counts_;
  std::map<std::string, int> unstaged_counts_;  // For each node, the longest path to it from staged rows.
};

Json FollowInputs(Evaluation& evaluation, const Plan& plan, const std::string& condition, const std::string& only) {
  Json inputs = Json::array();
  // An input that has the columns that the condition names is the one whose mistake is worth telling.
  Message mistake("why.no_input", "There is no such input.");
  std::ptrdiff_t most_named = -1;
  for (const Plan::Input& input : plan.inputs) {
    const FlowNode& node = evaluation.flow().Node(input.node);
    if (!only.empty() && node.origin != only && node.id != only) continue;
    std::optional<Expr> test;
    try {
      test = Matching(evaluation, input.unfiltered, condition);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      const std::ptrdiff_t named = std::ranges::count_if(input.unfiltered.schema(), [&](const Column& column) {
        return HasWord(FoldCase(condition), FoldCase(column.name));
      });
      if (named > most_named)
        mistake = Message("why.mistake_at_node", "For node '{node}': {mistake}", input.node, error.message());
      most_named = std::max(most_named, named);
    }
    if (test) inputs.push_back(RowFollower(evaluation, input, *test).Follow());
  }
  if (inputs.empty()) throw Error::Invalid("why.fits_no_input", "The condition fits no input. {mistake}", mistake);
  return inputs;
}

// How many of the rows that pass the input's own filter the next run would not read.
void CountBehindCursor(Evaluation& evaluation, const std::string& condition, Json& input) {
  const std::string node = input["node"];
  if (input["steps"].empty() || evaluation.flow().IncrementalInputs(node).empty()) return;
  evaluation.Run({.targets = {node}}, [&](const Plan& plan) {
    const auto own = std::ranges::find(plan.inputs, node, &Plan::Input::node);
    if (own == plan.inputs.end() || !own->is_incremental) return;
    Engine& engine = evaluation.engine();
    const Rel& due = own->filtered;
    const std::int64_t read =
        CountRows(engine, due) == 0 ? 0 : CountRows(engine, due.Where(Matching(evaluation, due, condition)));
    input["behind_cursor"] = input["steps"][0]["became"].get<std::int64_t>() - read;
  });
}

}  // namespace

Json Why(Evaluation& evaluation, const std::string& condition, const std::string& only_input) {
  if (!only_input.empty()) evaluation.flow().Node(evaluation.flow().Copies(only_input)[0]);
  const PlanRequest request{.targets = evaluation.flow().Ids(), .intent = Intent::kInspect};
  ThrowIfAny(evaluation.Check(request).problems);
  Json inputs;
  evaluation.Run(request, [&](const Plan& plan) { inputs = FollowInputs(evaluation, plan, condition, only_input); });
  std::map<std::string, std::vector<std::string>> nodes;
  const auto note = [&](const char* list, bool applies, const std::string& node) {
    if (applies && std::ranges::count(nodes[list], node) == 0) nodes[list].push_back(node);
  };
  for (Json& input : inputs) {
    CountBehindCursor(evaluation, condition, input);
    note("dropped", input["behind_cursor"] > 0, input["node"]);
    for (const Json& step : input["steps"]) {
      for (const char* list : {"dropped", "multiplied"}) note(list, step[list] > 0, step["node"]);
    }
  }
  return {{"dropped_by", nodes["dropped"]}, {"multiplied_by", nodes["multiplied"]}, {"inputs", inputs}};
}

}  // namespace millrace::audit
