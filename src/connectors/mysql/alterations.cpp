#include "connectors/mysql/alterations.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "sdk/widening.h"

namespace millrace::mysql {
namespace {

// gh-ost calls its copy _NAME_gho. pt-online-schema-change calls it _NAME_new, with more underscores if that is taken.
bool IsToolsCopy(const TableName& copy, const TableName& table) {
  const std::size_t start = copy.name.rfind(table.name + "_new");
  const bool is_percona = start != std::string::npos && start > 0 && copy.name.find_first_not_of('_') >= start &&
                          copy.name.ends_with("_new");
  return copy.schema == table.schema && (is_percona || copy.name == "_" + table.name + "_gho");
}

}  // namespace

void Alterations::Read(const LogFile& file) {
  if (std::exchange(read_to_[file.number], file.size) >= file.size) return;
  BinlogDecoder decoder({}, {.file = file.number, .offset = kFirstOffset}, folds_names_, [] {});
  decoder.on_statement = [&](const LoggedStatement& statement) {
    const bool defines =
        statement.Is("alter") || statement.Is("create") || statement.Is("rename") || statement.Is("drop");
    if (defines && (folds_names_ || statement.HasNameWith(table_.name.name)))
      statements_.emplace(Place(file.number, decoder.position().offset), statement);
  };
  NoReceiver none;
  ReadLogFile(config_, stop_, file, decoder, none);
}

void Alterations::ReadFrom(const Place& start) {
  for (const LogFile& file : ListLogFiles(config_, stop_)) {
    if (file.number >= start.first) Read(file);
  }
}

std::optional<Alterations::Swap> Alterations::SwapAt(const Place& place, const LoggedStatement& statement) {
  const std::optional<TableName> copy = statement.RenamesTo(table_.name);
  if (!copy || !IsToolsCopy(*copy, table_.name)) return std::nullopt;
  const auto find_creation = [&] {
    return std::find_if(std::make_reverse_iterator(statements_.lower_bound(place)), statements_.rend(),
                        [&](const auto& entry) { return entry.second.Creates(*copy); });
  };
  const std::vector<LogFile> files = ListLogFiles(config_, stop_);
  for (const LogFile& file : std::views::reverse(files)) {
    if (file.number > place.first) continue;
    Read(file);
    const auto creation = find_creation();
    if (creation != statements_.rend() && creation->first.first >= file.number) break;
  }
  const auto creation = find_creation();
  Swap swap;
  if (creation == statements_.rend()) return swap;
  swap.is_known = copy->name.ends_with("_gho");
  for (auto entry = creation.base(); entry != statements_.lower_bound(place); ++entry) {
    if (const auto alteration = entry->second.AlterationOf(*copy)) swap.alterations.push_back(*alteration);
    swap.is_known = swap.is_known || entry->second.CreatesCopyingTrigger(*copy);
  }
  return swap;
}

std::map<std::string, std::string> Alterations::RenamesSince(const BinlogPosition& start) {
  ReadFrom({start.file, start.offset});
  std::map<std::string, std::string> renames;
  const auto follow = [&](const TableAlteration& alteration) {
    for (const ColumnChange& change : alteration.columns) {
      for (auto& entry : renames) {
        if (EqualsIgnoringCase(entry.second, change.from)) entry.second = change.to;
      }
      if (change.from != change.to) renames.emplace(change.from, change.to);
    }
  };
  for (auto entry = statements_.lower_bound({start.file, start.offset}); entry != statements_.end(); ++entry) {
    if (const auto alteration = entry->second.AlterationOf(table_.name)) follow(*alteration);
    std::ranges::for_each(SwapAt(entry->first, entry->second).value_or(Swap()).alterations, follow);
  }
  return renames;
}

// Each type must hold the one before it. Outside a strict mode NOT NULL replaces NULLs, and AUTO_INCREMENT always
// replaces zeros, unless the column had it before, as is likely where its type grows.
bool Alterations::KeepsRows(const TableAlteration& alteration, bool is_strict) {
  const TableShape& shape = table_.shape;
  const auto present_name = [&](const std::string& name) {
    const auto renamed = table_.new_names.find(name);
    return renamed == table_.new_names.end() ? name : renamed->second;
  };
  const auto keeps_values = [&](const ColumnChange& change) {
    const std::string name = present_name(change.to);
    const auto now = std::ranges::find_if(
        shape.columns, [&](const TableShape::Part& column) { return EqualsIgnoringCase(column.name, name); });
    if (now == shape.columns.end() || !EqualsIgnoringCase(present_name(change.from), name)) return false;
    if (change.type.empty()) return true;
    const auto old = table_.old_types.find(now->name);
    const bool is_widened = old != table_.old_types.end();
    const std::string before =
        std::exchange(types_.try_emplace(now->name, is_widened ? old->second : now->type).first->second, change.type);
    const bool is_key = shape.is_key_unique && std::ranges::count(shape.key, now->name) > 0;
    return WideningOf(before, change.type) >= Widening::kConverted &&
           WideningOf(change.type, now->type) == Widening::kPlain && (!change.is_not_null || is_strict || is_key) &&
           (!change.fills_itself || is_widened);
  };
  return alteration.keeps_rows && std::ranges::all_of(alteration.columns, keeps_values);
}

// A tool may first drop the table or rename it away, and then rename its copy in the next statement about the table.
// It copies with INSERT IGNORE, so a new constraint may have kept rows out.
LoggedStatement::Effect Alterations::Reconsider(const LoggedStatement& statement, const BinlogPosition& position,
                                                LoggedStatement::Effect effect) {
  using Verdict = LoggedStatement::Effect;
  const Place place(position.file, position.offset);
  if (effect == Verdict::kUnknown) {
    const auto alteration = statement.AlterationOf(table_.name);
    return alteration && KeepsRows(*alteration, statement.is_strict) ? Verdict::kAlters : effect;
  }
  if (const std::optional<Swap> swap = SwapAt(place, statement)) {
    const auto keeps_rows = [&](const TableAlteration& it) { return !it.adds_constraint && KeepsRows(it, false); };
    return swap->is_known && std::ranges::all_of(swap->alterations, keeps_rows) ? Verdict::kAlters : Verdict::kSwaps;
  }
  if (statement.RenamesTo(table_.name)) return effect;
  ReadFrom(place);
  const auto next = std::find_if(statements_.upper_bound(place), statements_.end(), [&](const auto& entry) {
    return entry.second.EffectOn(table_.name) != Verdict::kNone || entry.second.Creates(table_.name);
  });
  return next != statements_.end() && SwapAt(next->first, next->second) ? Verdict::kAlters : effect;
}

}  // namespace millrace::mysql
