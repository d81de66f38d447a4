#include "formats/table/file_guesses.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace millrace {

void FileGuesses::Add(std::size_t file, const Grid::Facts& facts, const std::vector<ColumnGuess>& guesses) {
  const auto is_proven = [&](char mark) { return std::ranges::count(guesses, mark, &ColumnGuess::ProvenMark) > 0; };
  Key key{.dialect = facts.dialect,
          .marks = {.has_point = is_proven('.'), .has_comma = is_proven(',')},
          .suggests_comma = facts.suggests_decimal_comma || std::ranges::any_of(guesses, &ColumnGuess::HasDottedDates)};
  const std::scoped_lock lock(mutex_);
  Marks& of_dialect = marks_[key.dialect];
  of_dialect.has_point = of_dialect.has_point || key.marks.has_point;
  of_dialect.has_comma = of_dialect.has_comma || key.marks.has_comma;
  for (std::size_t i = 0; i < guesses.size(); ++i) {
    key.conventions = guesses[i].BestConventions();
    std::vector<Group>& groups = columns_[i];
    const auto found = std::ranges::find(groups, key, &Group::key);
    groups_[file].push_back(static_cast<std::uint32_t>(found - groups.begin()));
    if (found == groups.end()) {
      groups.push_back({key, guesses[i]});
    } else {
      found->guess.Merge(guesses[i]);
    }
  }
}

bool FileGuesses::TrustsPoint(const Key& key) const {
  const Marks& marks = key.marks == Marks() ? marks_.at(key.dialect) : key.marks;
  return !marks.has_comma && (marks.has_point || !key.suggests_comma);
}

// The group's guess, with the cells of the files that settle which of two conventions it has, if they all agree.
ColumnGuess FileGuesses::WithSiblings(const Group& group, const std::vector<Group>& all) {
  const Verdict own = group.guess.Judge(false);
  ColumnGuess guess = group.guess;
  const bool is_of_numbers = own.convention == Convention::kPoint;
  // Workbooks and JSON files look the same whatever their decimal mark.
  if (!own.rival || (is_of_numbers && group.key.dialect.empty())) return guess;
  std::set<Convention> shown;
  for (const Group& sibling : all) {
    if (sibling.key.dialect != group.key.dialect) continue;
    const Verdict other = sibling.guess.Judge(false);
    if (other.rival || (other.convention != own.convention && other.convention != own.rival)) continue;
    // A file whose other columns have another decimal mark is written otherwise.
    if (is_of_numbers && group.key.marks != Marks() && group.key.marks != sibling.key.marks) continue;
    shown.insert(other.convention);
    guess.Merge(sibling.guess);
  }
  return shown.size() == 1 ? guess : group.guess;
}

void FileGuesses::JudgeColumn(const std::vector<Group>& groups, Verdicts& verdicts) const {
  std::vector<ColumnGuess> guesses;
  std::vector<ColumnGuess> unified;
  for (const Group& group : groups) {
    const ColumnGuess& guess = guesses.emplace_back(WithSiblings(group, groups));
    unified.push_back(guess.Unified(TrustsPoint(group.key)));
    if (unified.size() > 1) unified[0].Merge(unified.back());
  }
  const Verdict& united = verdicts.united.emplace_back(unified.at(0).Judge(false));
  std::vector<Verdict>& of_groups = verdicts.of_groups.emplace_back();
  std::map<std::string, std::tuple<Convention, bool, bool>> of_dialects;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const Verdict& own = of_groups.emplace_back(guesses[i].JudgeAsPartOf(united, TrustsPoint(groups[i].key)));
    const std::tuple reading{own.convention, own.rival.has_value(), own.rival && own.trusts_point};
    if (united.type.kind != Kind::kText && of_dialects.emplace(groups[i].key.dialect, reading).first->second != reading)
      verdicts.dialects_disagree = true;
  }
}

Verdicts FileGuesses::Judge() const {
  Verdicts verdicts{.groups = groups_};
  for (const std::vector<Group>& groups : columns_) JudgeColumn(groups, verdicts);
  return verdicts;
}

}  // namespace millrace
