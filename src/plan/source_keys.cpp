#include "plan/source_keys.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "load/common_types.h"
#include "load/history.h"
#include "load/keyed_rows.h"
#include "load/modes.h"
#include "load/write_plan.h"
#include "plan/replaced_files.h"
#include "sdk/column_renames.h"

namespace millrace {
namespace {

using changes::LogFeed;

// Where the write's rows have these columns of the input. Empty unless all of them reach it unchanged.
std::vector<std::size_t> PassedColumns(const Pass& pass, const LogFeed& input, const BatchWrite& write,
                                       const std::vector<std::string>& names) {
  const auto rows = pass.rows.find(pass.VariantOf(input.node, pass.flow.Node(write.output->node)));
  if (rows == pass.rows.end() || !write.output->table) return {};
  std::vector<std::size_t> ordinals;
  for (const std::string& name : names) {
    const auto own = FindColumn(rows->second.schema(), name);
    const auto ordinal = own ? PassedColumn(write.all, rows->second, *own) : std::nullopt;
    if (!ordinal) return {};
    ordinals.push_back(*ordinal);
  }
  return ordinals;
}

// For each of the write's keys, its place in the input's key. Empty unless the two are one key.
std::vector<std::size_t> PartsOfKey(const Pass& pass, const LogFeed& input, const BatchWrite& write) {
  const std::vector<std::size_t> passed = PassedColumns(pass, input, write, input.shape().key);
  const TableWrite& own = write.output->write;
  if (!input.shape().is_key_unique || !own.request.MatchesByKey() ||
      !std::ranges::is_permutation(passed, own.columns.keys))
    return {};
  std::vector<std::size_t> parts;
  parts.reserve(passed.size());
  for (const std::size_t key : own.columns.keys) parts.push_back(std::ranges::find(passed, key) - passed.begin());
  return parts;
}

// What a write's table shows of the source's values, from the least to the most.
enum class Evidence : std::uint8_t {
  kNone,
  kSameWhereHeld,  // The table lacks some of the source's rows, and has the values of the others.
  kSame,
};

// `source` has the key's `key_size` columns and then the others, which the write's rows have at `ordinals`.
Evidence CompareWithTable(const Rel& source, std::size_t key_size, const std::vector<std::size_t>& ordinals,
                          const BatchWrite& write, const Rel& table, Evaluator& evaluator) {
  const TableWrite& own = write.output->write;
  Rel current = WithRenames(table, own.request);
  if (KeepsVersions(own)) {
    const auto end = FindColumn(current.schema(), write.all.schema()[own.columns.history.valid_to].name);
    if (end) current = current.Where(IsNull(current.At(*end)));
  }
  const Schema types = CommonTypes(Pick(write.all.schema(), ordinals), current.schema());
  const std::vector<std::size_t> key = OrdinalsFrom(0, key_size);
  const Rel changed = Retype(write.changed, types);
  const Rel staying = JoinByKey(evaluator, Retype(current, types), key, changed, key, JoinKind::kAnti);
  std::vector<NamedExpr> columns = source.Columns();
  for (std::size_t i = 0; i < columns.size(); ++i) columns[i].value = Retyped(columns[i].value, types[i]);
  const Rel pairs =
      JoinByKey(evaluator, source.Select(columns), key, Rel::Union({staying, changed}), key, JoinKind::kLeft);
  const Expr is_missing = IsNull(pairs.At(types.size()));
  const Expr differs =
      AllOf({Not(is_missing), AnyDiffers(evaluator, pairs, OrdinalsFrom(0, types.size()), types.size())});
  const auto any = [](const Expr& test) { return NamedExpr{"#any", Call("bool_or", {test}, {Kind::kBoolean})}; };
  const std::vector<Value> found = FetchAll(evaluator, pairs.Aggregate({}, {any(differs), any(is_missing)})).at(0);
  if (found[0].text == "true") return Evidence::kNone;
  return found[1].text == "true" ? Evidence::kSameWhereHeld : Evidence::kSame;
}

// The rows that have changed since the table was opened will come through the log, with their present values.
Evidence EvidenceOf(const Pass& pass, const LogFeed& input, const BatchWrite& write) {
  std::vector<std::string> names = input.shape().key;
  for (const std::string& name : input.rewritten) {
    if (std::ranges::count(names, name) == 0) names.push_back(name);
  }
  const std::vector<std::size_t> ordinals = PassedColumns(pass, input, write, names);
  if (ordinals.empty() || PartsOfKey(pass, input, write).empty()) return Evidence::kNone;
  const std::unique_ptr<Source> source = input.table.UnchangedRows(names);
  if (!source) return Evidence::kNone;
  Evaluator& evaluator = pass.data->Lend();
  Evidence evidence = Evidence::kNone;
  try {
    evaluator.Stage(write.changed);
    const Rel rows = source->Rows(evaluator, {std::make_shared<BadRows>("")});
    ReadTable(*write.output->table, evaluator, [&](const Rel& table) {
      evidence = CompareWithTable(rows, input.shape().key.size(), ordinals, write, table, evaluator);
    });
  } catch (const GuessFailed&) {
    return Evidence::kNone;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kUnavailable) throw;
  }
  return evidence;
}

// A row that no table has does not matter, unless its new value might let it into one.
bool HasKeptValues(const Pass& pass, const changes::Group& group, const LogFeed& input,
                   std::span<const BatchWrite> writes) {
  bool is_same_in_all = std::ranges::none_of(input.rewritten, [&](const std::string& column) {
    return std::ranges::count(input.shape().key, column) > 0 || !group.find_mention(column).empty();
  });
  for (const BatchWrite& write : writes) {
    const Evidence evidence = EvidenceOf(pass, input, write);
    if (evidence == Evidence::kSame) return true;
    is_same_in_all = is_same_in_all && evidence == Evidence::kSameWhereHeld;
  }
  return is_same_in_all && writes.size() == group.writes.size();
}

}  // namespace

void NoteMovedKeys(Pass& pass, const changes::Group& group, std::span<const BatchWrite> writes) {
  for (const changes::ChangeFeed* feed : group.inputs) {
    const auto* input = dynamic_cast<const LogFeed*>(feed);
    if (group.IsWhole() || input == nullptr || input->changes() == nullptr || !input->changes()->has_moves()) continue;
    for (const BatchWrite& write : writes) {
      const std::vector<std::size_t> parts = PartsOfKey(pass, *input, write);
      if (!parts.empty() && !write.output->write.request.KeepsDeleted())
        write.output->write.deletes.moved = input->MovedKeys(parts, pass.data->Lend());
    }
  }
}

void RequireKeptValues(Pass& pass, const changes::Group& group, std::span<const BatchWrite> writes) {
  for (changes::ChangeFeed* feed : group.inputs) {
    auto* const input = dynamic_cast<LogFeed*>(feed);
    if (input == nullptr || input->rewritten.empty() || group.IsWhole()) continue;
    if (!HasKeptValues(pass, group, *input, writes)) throw changes::Outdated(input->node, changes::kRewrittenValues);
    if (input->channel.log->HaveTablesChanged()) throw TablesChanged();  // A later rewrite would hide every row.
    input->rewritten.clear();
  }
}

}  // namespace millrace
