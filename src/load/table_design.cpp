#include "load/table_design.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/text.h"
#include "load/modes.h"
#include "load/table_fit.h"
#include "sdk/bad_rows.h"
#include "sql/query_text.h"

namespace millrace {
namespace {

bool SetsItsOwnKey(const std::string& properties) {
  const auto statements = QueryText::SplitScript(properties, Lexicon::kMysql);
  return !statements.empty() && std::ranges::any_of(statements[0].words, [](const std::string& word) {
    return word == "key" || word == "partition" || word == "distributed";
  });
}

std::vector<IndexDesign> DeclaredIndexes(const Schema& schema) {
  std::map<std::string, IndexDesign> found;
  for (const Column& column : schema) {
    for (const IndexPart& part : column.indexes) {
      IndexDesign& index = found.try_emplace(part.index, part.index).first->second;
      index.parts.resize(std::max(index.parts.size(), part.count));
      if (index.parts[part.place].first.empty()) index.parts[part.place] = {column.name, part.descends};
    }
  }
  std::vector<IndexDesign> whole;
  for (const auto& [name, index] : found) {
    if (std::ranges::none_of(index.parts, [](const auto& part) { return part.first.empty(); })) whole.push_back(index);
  }
  return whole;
}

bool RepeatsKey(const Rel& rows, const std::vector<std::size_t>& key, Evaluator& evaluator) {
  evaluator.Stage(rows);
  return CountRows(evaluator, rows.Aggregate(Pick(rows.Columns(), key), {})) != CountRows(evaluator, rows);
}

std::vector<std::size_t> InheritedKey(const Rel& rows, Evaluator& evaluator, std::vector<Message>& warnings) {
  std::vector<std::size_t> key = PrimaryKey(rows.schema());
  if (key.empty() || !HasUnion(rows) || !RepeatsKey(rows, key, evaluator)) return key;
  warnings.push_back(Message("load.united_keys_repeat",
                             "The new table has no primary key, since the united inputs share values of theirs."));
  return {};
}

void CarryKey(const Schema& old, const TableWrite& write, const Rel& rows, const Message& described,
              Evaluator& evaluator, TableDesign& design) {
  const std::vector<std::string> names = Pick(ColumnNames(old), PrimaryKey(old));
  std::vector<std::size_t> key;
  for (const std::string& name : names) {
    if (const auto ordinal = FindColumn(design.columns, name)) key.push_back(*ordinal);
  }
  const std::vector<std::string> kept = Pick(ColumnNames(design.columns), key);
  const bool is_whole = key.size() == names.size();
  if (names.empty() || (is_whole && std::ranges::is_permutation(kept, design.primary_key))) return;
  const WriteColumns& columns = write.columns;
  const bool is_declined =
      !columns.keys.empty() || !design.primary_key.empty() || (!columns.window && !columns.inherits_key);
  if (!is_whole || is_declined)
    return design.losses.push_back(Message("rebuild.primary_key", "the primary key ({key})", Printable(Join(names))));
  if (std::ranges::all_of(key, [&](std::size_t ordinal) { return design.IsFilled(ordinal); }) &&
      RepeatsKey(rows, key, evaluator)) {
    Error error = Error::Failed("rebuild.key_repeats",
                                "A rebuild keeps the primary key ({key}) of {table}, and the rows repeat it. Give the "
                                "write other 'keys', or 'keys: []' for none.",
                                Printable(Join(kept)), described);
    throw Error(error.About("keys"));
  }
  design.primary_key = kept;
  for (int part = 0; const std::size_t ordinal : key) {
    design.columns[ordinal].key_part = ++part;
    design.columns[ordinal].not_null = true;
  }
}

void CarryNotNull(const Schema& old, const Rel& rows, Evaluator& evaluator, TableDesign& design) {
  for (const Column& was : old) {
    const auto ordinal = was.not_null && was.key_part == 0 ? FindColumn(design.columns, was.name) : std::nullopt;
    if (!ordinal || design.columns[*ordinal].not_null) continue;
    // A source table may have passed its NOT NULL on to the old table, and dropped it since.
    if (design.IsFilled(*ordinal) && !design.columns[*ordinal].native.system.empty()) {
      evaluator.Stage(rows);
      if (CountRows(evaluator, rows.Where(IsNull(rows.At(*ordinal)))) > 0) {
        design.losses.push_back(Message(
            "rebuild.not_null", "the NOT NULL of column {column}, where the source has NULLs", Excerpt(was.name)));
        continue;
      }
    }
    design.columns[*ordinal].not_null = true;
  }
}

}  // namespace

bool HasUnion(const Rel& rows) {
  std::set<const Rel::Node*> seen;
  for (std::vector waiting{rows.identity()}; !waiting.empty();) {
    const Rel::Node* step = waiting.back();
    waiting.pop_back();
    if (step->op == Rel::Op::kUnion) return true;
    for (const Rel& input : step->inputs) {
      if (seen.insert(input.identity()).second) waiting.push_back(input.identity());
    }
  }
  return false;
}

void WarnOfLosses(const std::vector<Message>& losses, std::vector<Message>& warnings) {
  if (losses.empty()) return;
  warnings.push_back(Message("rebuild.left_out",
                             "The rebuild left out what does not apply to the new columns: {losses}.",
                             JoinClauses(losses)));
}

TableDesign DesignTable(const TableWrite& write, const Rel& rows, const Schema& old, const Message& described,
                        Evaluator& evaluator) {
  const WriteRequest& request = write.request;
  const WriteColumns& columns = write.columns;
  TableDesign design{
      .columns = rows.schema(), .properties = request.table_properties, .indexes = DeclaredIndexes(rows.schema())};
  const std::vector<std::string> names = ColumnNames(design.columns);
  std::vector<std::size_t> key = columns.keys;
  if (columns.history.surrogate_key || columns.history.has_own_time) design.lookup = Pick(names, key);
  // A key may have very many versions, among which a load finds one by its end.
  if (columns.history.has_own_time) design.lookup.push_back(names[columns.history.valid_to]);
  if (const auto surrogate = columns.history.surrogate_key) {
    key = {*surrogate};
  } else if (KeepsVersions(write)) {
    key.push_back(columns.history.valid_from);
  } else if (key.empty() && columns.inherits_key) {
    key = InheritedKey(rows, evaluator, design.warnings);
  }
  const auto may_be_null = [&](std::size_t ordinal) { return !design.columns[ordinal].not_null; };
  if (columns.has_derived_keys && !columns.history.surrogate_key && std::ranges::any_of(columns.keys, may_be_null))
    design.lookup = Pick(names, std::exchange(key, {}));
  for (Column& column : design.columns) {
    column.not_null = column.not_null && request.bad_rows->on_error() != OnError::kSetNull;
    column.key_part = 0;
  }
  // Text keys compare exactly, whichever index they get.
  int part = 0;
  for (const std::size_t ordinal : columns.keys.empty() ? key : columns.keys) design.columns[ordinal].key_part = ++part;
  design.columns.insert(design.columns.end(), write.unfilled.begin(), write.unfilled.end());
  design.unfilled_count = write.unfilled.size();
  if (!SetsItsOwnKey(design.properties)) {
    for (const std::size_t ordinal : key) design.columns[ordinal].not_null = true;
    design.primary_key = Pick(names, key);
  }
  CarryKey(old, write, rows, described, evaluator, design);
  CarryNotNull(old, rows, evaluator, design);
  return design;
}

}  // namespace millrace
