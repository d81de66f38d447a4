#include <algorithm>

#include "base/ordinals.h"
#include "base/spelling.h"
#include "base/text.h"
#include "node_support/columns.h"
#include "node_support/join_keys.h"
#include "node_support/row_tests.h"
#include "sdk/node_type.h"
#include "settings/duration_setting.h"

namespace millrace::assert_node {
namespace {

constexpr std::int64_t kMostExamples = 3;

constexpr Setting<OneOrMore<ColumnName>> kUnique{
    .key = "unique",
    .help = "No two rows are equal in all of these columns. As in SQL, a row with NULL in one passes."};
constexpr Setting<OneOrMore<ColumnName>> kNotNull{
    .key = "not_null", .help = "None of these columns is ever NULL.", .ui = {.title = "Never NULL"}};

constexpr Setting<NodeName> kReferenced{.key = "input", .help = "The node that has every key.", .required = true};
constexpr Setting<Keys> kKeys{
    .key = "keys",
    .help = "Columns that must be equal: `[name]`, or `{own_name: other_name}`. A row with NULL in one passes.",
    .required = true,
    .ui = {.help = "A row with NULL in one of these passes.", .widget = Widget::kKeyPairs}};
constexpr Setting<std::vector<Record<kReferenced, kKeys>>> kReferences{
    .key = "references", .help = "Each row has a match in each of these nodes."};

constexpr Setting<std::int64_t> kMin{.key = "min", .help = "The fewest rows.", .ui = {.title = "At least"}};
constexpr Setting<std::int64_t> kMax{.key = "max", .help = "The most rows.", .ui = {.title = "At most"}};
constexpr Setting<Record<kMin, kMax>> kRows{
    .key = "rows", .help = "The count of rows is within these bounds.", .ui = {.title = "Row count"}};

constexpr Setting<Duration> kWithin{.key = "within",
                                    .help = "How long before the run's time that may be.",
                                    .required = true,
                                    .ui = {.usual = {"1 hour", "1 day", "7 days"}}};
constexpr Setting<Record<kColumn, kWithin>> kFresh{
    .key = "fresh", .help = "The latest date or time in a column is recent.", .ui = {.title = "Freshness"}};
constexpr Setting<std::string> kTotal{
    .key = "total",
    .help = "A condition over aggregates of all rows, such as `sum(debit) = sum(credit)`. NULL does not pass.",
    .ui = {.title = "Condition on totals", .widget = Widget::kSql}};

// The checks that say something about all of the rows, and so nothing about some of them.
constexpr std::array kChecksOfAllRows{kUnique.key, kRows.key, kFresh.key, kTotal.key};
// The checks that a sample may fail although all rows pass.
constexpr std::array kChecksOfTotals{kRows.key, kFresh.key, kTotal.key};

using Complaint = std::function<Message(const Batch& offenders)>;

Rel WithoutLast(const Rel& rows) {
  return rows.Select(Pick(rows.Columns(), OrdinalsFrom(0, rows.schema().size() - 1)));
}

// Has the runner fail, before any row goes on, if there are `offenders`. These are few, and none is NULL in its last
// column.
void Forbid(TransformContext& node, std::string_view setting, const Rel& offenders, const Complaint& complaint) {
  if (node.IsSampled() && std::ranges::count(kChecksOfTotals, setting) > 0) return;
  const auto fail = [=, id = node.id()](const Batch& batch, Vector& /*out*/) {
    throw Error(Error(ErrorKind::kBadValue, complaint(batch)).InNode(id).About(std::string(setting)));
  };
  const std::vector<Expr> values = ValuesOf(offenders);
  node.Stage(offenders.Where(
                 Usually(IsNull(values.back()), Boolean(false), node.trees().Apply(values, {Kind::kBoolean}, fail))),
             Message("assert.stage_check", "'{check}' is checked before anything is written", std::string(setting)));
}

// The same for any number of offenders. `complaint` gets their count, and the values of the first few.
void ForbidAll(TransformContext& node, std::string_view setting, const Rel& offenders,
               const std::function<Message(std::int64_t count, const std::string& examples)>& complaint) {
  const Rel first = With(offenders, {Windowed("count", {}, {})}).Sorted().First(kMostExamples);
  Forbid(node, setting, first, [complaint, schema = offenders.schema()](const Batch& batch) {
    std::vector<std::string> examples;
    examples.reserve(batch.row_count);
    for (std::size_t row = 0; row < batch.row_count; ++row)
      examples.push_back(DescribeValues(schema, batch, row, OrdinalsFrom(0, schema.size())));
    return complaint(batch.columns.back().Get<std::int64_t>(0), Join(examples, "; "));
  });
}

void CheckUnique(TransformContext& node, const Rel& rows) {
  std::vector<NamedExpr> keys;
  std::vector<Expr> tests;
  for (const ColumnName& name : node.Get(kUnique)) {
    const auto [own_name, value] = PickColumn(node, rows, name);
    AddColumn(node, keys, {own_name, Unpadded(Operand(node, rows, value))}, name.place);
    tests.push_back(IsNotNull(value));
  }
  if (keys.empty()) return;
  const Rel counted = rows.Where(AllOf(tests)).Aggregate(keys, {{"#rows", CountAll()}});
  const Rel repeated = counted.Where(Compare(counted.At(keys.size()), ">", IntegerLiteral(1)));
  ForbidAll(node, kUnique.key, WithoutLast(repeated), [](std::int64_t count, const std::string& examples) {
    return Message("assert.not_unique",
                   "{count, plural, one {# key is} other {# keys are}} in several rows, such as {examples}.", count,
                   examples);
  });
}

// One statement serves all columns. It reports the first that has a NULL, which is also the first NULL of its rows.
void CheckNotNull(TransformContext& node, const Rel& rows) {
  std::vector<std::string> names;
  std::vector<Expr> ordinals;
  for (const ColumnName& name : node.Get(kNotNull)) {
    const NamedExpr column = PickColumn(node, rows, name);
    ordinals.push_back(If(IsNull(column.value), IntegerLiteral(std::ssize(names))));
    names.push_back(column.name);
  }
  if (names.empty()) return;
  std::vector<std::size_t> shown = PrimaryKey(rows.schema());
  if (shown.empty()) shown = OrdinalsFrom(0, std::min<std::size_t>(rows.schema().size(), kMostExamples));
  std::vector<NamedExpr> columns = Pick(rows.Columns(), shown);
  ordinals.push_back(IntegerLiteral(-1));
  columns.insert(columns.begin(), {"#column", Call("coalesce", ordinals, {Kind::kInteger})});
  const Rel marked = rows.Select(columns);
  const Rel offenders = marked.Where(Compare(marked.At(0), ">=", IntegerLiteral(0)));
  const Rel first = With(offenders, {Windowed("count", {offenders.At(0)}, {})}).Sorted().First(kMostExamples);
  Forbid(node, kNotNull.key, first, [names, schema = offenders.schema()](const Batch& batch) {
    const auto ordinal = batch.columns[0].Get<std::int64_t>(0);
    std::vector<std::string> examples;
    for (std::size_t row = 0; row < batch.row_count && batch.columns[0].Get<std::int64_t>(row) == ordinal; ++row)
      examples.push_back(DescribeValues(schema, batch, row, OrdinalsFrom(1, schema.size() - 1)));
    return Message("assert.has_null", "{column} is NULL in {rows}, such as {examples}.", Excerpt(names.at(ordinal)),
                   CountOfRows(batch.columns.back().Get<std::int64_t>(0)), Join(examples, "; "));
  });
}

void CheckReference(TransformContext& node, const Rel& rows, const Settings& reference) {
  const NodeName name = reference.Get(kReferenced);
  if (node.IsIncremental(name)) node.Report(name.place, OnlyNewRowsToMatch(name.text));
  if (reference.Get(kKeys).empty()) node.Refuse(reference.PlaceOf(kKeys), NoKeysToMatch());
  const Rel other = node.Input(name);
  std::vector<NamedExpr> keys;
  for (const KeyNames& key : reference.Get(kKeys)) keys.push_back(PickColumn(node, rows, key.left));
  const Rel distinct = rows.Aggregate(keys, {});

  std::vector<NamedExpr> columns;
  std::vector<Expr> conditions;
  std::vector<Expr> are_given;
  for (const KeyNames& key : reference.Get(kKeys)) {
    const NamedExpr own{keys[columns.size()].name, distinct.At(columns.size())};
    const auto [a, b] = ComparableKeys(node, distinct, own, other, PickColumn(node, other, key.right));
    conditions.push_back(Compare(OnSide(a, Side::kLeft), "=", OnSide(b, Side::kRight)));
    columns.push_back({own.name, OnSide(own.value, Side::kLeft)});
    are_given.push_back(IsNotNull(own.value));
  }
  columns.push_back({"#match", conditions[0]->arguments[1]});
  const Rel joined = Rel::Join(distinct.Where(AllOf(are_given)), other, JoinKind::kLeft, AllOf(conditions), columns);
  const Rel missing = WithoutLast(joined.Where(IsNull(joined.At(keys.size()))));
  ForbidAll(node, kReferences.key, missing, [table = name.text](std::int64_t count, const std::string& examples) {
    return Message("assert.no_reference",
                   "{count, plural, one {# key is} other {# keys are}} not in node '{table}', such as {examples}.",
                   count, table, examples);
  });
}

void CheckCount(TransformContext& node, const Rel& rows) {
  const auto bounds = node.Get(kRows);
  const std::int64_t least = bounds.Get(kMin);
  const std::int64_t most = bounds.Has(kMax) ? bounds.Get(kMax) : kAllRows;
  if (least > most || (!bounds.Has(kMin) && !bounds.Has(kMax)))
    node.Report(node.PlaceOf(kRows), Message("assert.bad_bounds", "'rows' needs 'min', 'max', or both in that order."));
  const Rel counted = rows.Aggregate({}, {{"rows", CountAll()}});
  const Expr is_outside =
      AnyOf({Compare(counted.At(0), "<", IntegerLiteral(least)), Compare(counted.At(0), ">", IntegerLiteral(most))});
  Forbid(node, kRows.key, counted.Where(is_outside), [least, most](const Batch& batch) {
    const auto count = batch.columns[0].Get<std::int64_t>(0);
    return count < least ? Message("assert.too_few", "The input has {rows}, and must have at least {least, number}.",
                                   CountOfRows(count), least)
                         : Message("assert.too_many", "The input has {rows}, and must have at most {most, number}.",
                                   CountOfRows(count), most);
  });
}

void CheckFresh(TransformContext& node, const Rel& rows) {
  const auto fresh = node.Get(kFresh);
  auto [name, value] = PickColumn(node, rows, fresh.Get(kColumn));
  if (value.type().kind == Kind::kNull) value = Null({Kind::kTimestampTz});
  const Type type = value.type();
  if (!type.HasDate()) {
    node.Refuse(fresh.PlaceOf(kColumn),
                Message("assert.not_a_time", "{column} is {type}, and 'fresh' needs a date or a timestamp.",
                        Excerpt(name), DescribeType(type)));
  }
  const TimeZone& zone = node.environment().zone;
  const Micros now = ParseInstant(node.parameters().Get("now").text.value_or(""), zone).value_or(0);
  const Micros earliest = fresh.Get(kWithin).Before(now);
  // A date stands for its whole day.
  const Expr bound = type.kind == Kind::kDate ? Literal(StartOfDay(DateOf(zone.ToLocal(earliest)), type, zone))
                                              : ConvertOrFail(Literal(InstantValue(earliest)), {type.kind});
  const Rel latest = rows.Aggregate(
      {},
      {{name, Call("max", {value}, type)}, {"#bound", Call("coalesce", {bound}, bound.type())}, {"#rows", CountAll()}});
  const Rel stale = latest.Where(IsNotTrue(Compare(latest.At(0), ">=", latest.At(1))));
  Forbid(node, kFresh.key, stale, [column = name](const Batch& batch) {
    return Message("assert.stale", "The latest {column} in {rows} is {latest}, and must be {earliest} or later.",
                   Excerpt(column), CountOfRows(batch.columns[2].Get<std::int64_t>(0)),
                   batch.columns[0].IsNull(0) ? "NULL" : TextOf(batch.columns[0], 0), TextOf(batch.columns[1], 0));
  });
}

// The offset after the quoted text or the brackets that start at `start`.
std::size_t EndOfGroup(std::string_view text, std::size_t start) {
  if (text[start] != '(') return std::min(text.find(text[start], start + 1), text.size() - 1) + 1;
  std::size_t end = start + 1;
  for (int depth = 1; depth > 0 && end < text.size(); ++end) {
    if (text[end] == '\'' || text[end] == '"') end = EndOfGroup(text, end) - 1;
    depth += static_cast<int>(text[end] == '(') - static_cast<int>(text[end] == ')');
  }
  return end;
}

// The outermost calls of functions in a condition, each with its FILTER. A query inside it has rows of its own.
std::vector<std::string> CallsIn(const std::string& condition) {
  const std::string folded = FoldCase(condition);
  std::vector<std::string> calls;
  if (folded.size() != condition.size() || folded.find("select") != std::string::npos) return calls;
  std::size_t last_start = 0;
  for (std::size_t at = 0; at < folded.size();) {
    const std::size_t word_end = folded.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_", at);
    const std::size_t bracket = folded.find_first_not_of(" \t\n", word_end);
    if (bracket == std::string::npos) break;
    const std::string word = folded.substr(at, word_end - at);
    if (folded[bracket] != '(' || IsOneOf(word, {"", "and", "or", "not", "in", "between", "when", "then", "else"})) {
      at = folded[at] == '\'' || folded[at] == '"' ? EndOfGroup(folded, at) : std::max(word_end, at + 1);
      continue;
    }
    if (word == "filter" && !calls.empty()) {
      calls.pop_back();
    } else {
      last_start = at;
    }
    at = EndOfGroup(folded, bracket);
    calls.push_back(condition.substr(last_start, at - last_start));
  }
  return calls;
}

void CheckTotal(TransformContext& node, const Rel& rows) {
  const std::string condition = node.Get(kTotal);
  Rel operands = WithOperands(node, rows, condition);
  const auto query = [&](const std::vector<std::string>& shown) {
    std::string sql = "SELECT (" + condition + "\n) AS holds, ";
    for (const std::string& value : shown) sql += value + "\n, ";
    return node.trees().Query(
        sql + "count(*) AS row_count FROM input", node.parameters(), [&](const std::string& table) {
          if (table != "input")
            RefuseSetting("total", Message("assert.reads_table", "'total' reads no table but the input."));
          return operands;
        });
  };
  Rel judged = node.At(node.PlaceOf(kTotal), [&] {
    try {
      return query({});
    } catch (const Error& error) {
      if (error.message().English().find("GROUP BY clause") == std::string::npos) throw;
      throw Error::Invalid(
          "assert.not_aggregated",
          "In 'total', each column must be inside an aggregate such as sum(). A validate node checks single rows.");
    }
  });
  if (judged.schema().size() != 2 || judged.schema()[0].type.kind != Kind::kBoolean)
    node.Refuse(node.PlaceOf(kTotal), Message("assert.not_a_condition", "'total' must give true or false."));
  std::vector<std::string> calls = CallsIn(condition);
  try {
    judged = query(calls);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    calls.clear();  // What looked like a call was none, so the message goes without values.
  }
  Schema named = judged.schema();
  for (std::size_t i = 0; i < calls.size(); ++i) named[i + 1].name = calls[i];
  Forbid(node, kTotal.key, judged.Where(IsNotTrue(judged.At(0))), [condition, named](const Batch& batch) {
    Message message = Message(
        "assert.wrong_total", "Over {rows}, this is {unknown, select, yes {NULL} other {false}}: {condition}",
        CountOfRows(batch.columns.back().Get<std::int64_t>(0)), batch.columns[0].IsNull(0), Printable(condition));
    if (named.size() == 2) return message;
    return message.Then(Message("assert.total_values", "(with {values})",
                                DescribeValues(named, batch, 0, OrdinalsFrom(1, named.size() - 2))));
  });
}

void CheckSettings(TransformContext& node) {
  bool has_check = !node.Get(kNotNull).empty() || !node.Get(kReferences).empty();
  for (const std::string_view key : kChecksOfAllRows) {
    const Document* check = node.Find(key);
    has_check = has_check || check != nullptr;
    if (check == nullptr || !node.IsIncremental(node.Get(kInput))) continue;
    node.Report(check->place, Message("assert.only_new_rows",
                                      "'{check}' would see only the new rows of an incremental input. Load the rows "
                                      "first, and check the loaded table in another flow.",
                                      std::string(key)));
  }
  if (!has_check)
    node.Report(node.place(), Message("assert.no_check",
                                      "Give a check: 'unique', 'not_null', 'references', 'rows', 'fresh' or 'total'."));
}

Rel Lower(TransformContext& node) {
  CheckSettings(node);
  Rel rows = node.Input();
  node.Stage(rows, Message("assert.stage_rows", "the rows that go on must be those that were checked"));
  CheckNotNull(node, rows);
  CheckUnique(node, rows);
  for (const Settings& reference : node.Get(kReferences)) CheckReference(node, rows, reference);
  if (node.IsSampled() && (node.Has(kRows) || node.Has(kFresh) || node.Has(kTotal))) {
    node.Warn(
        Message("assert.sampled",
                "A sample cannot show whether 'rows', 'fresh' and 'total' hold. Preview all rows to check them."));
  }
  if (node.Has(kRows)) CheckCount(node, rows);
  if (node.Has(kFresh)) CheckFresh(node, rows);
  if (node.Has(kTotal)) CheckTotal(node, rows);
  return rows;
}

void Describe(const Settings& node, NodeTraits& traits) {
  const auto is_given = [&](std::string_view key) { return node.Find(key) != nullptr; };
  if (!node.Has(kReferences) && std::ranges::none_of(kChecksOfAllRows, is_given)) traits.row_use = RowUse::kRowByRow;
}

}  // namespace

NodeType Declare(const Registry& /*registry*/) {
  return {
      .name = "assert",
      .position = 205,
      .icon = "checks",
      .summary =
          "Passes its rows on, and fails the run before anything is written unless every check holds. It runs even if "
          "it feeds no output.",
      .settings = {kInput, kUnique, kNotNull, kReferences, kRows, kFresh, kTotal},
      .example = "{type: assert, input: orders, unique: [id], not_null: [amount], rows: {min: 1}}",
      .lower = Lower,
      .traits = {.checks_rows = true, .consulted_setting = kReferences.key},
      .describe = Describe};
}

}  // namespace millrace::assert_node
