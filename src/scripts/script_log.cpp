#include "scripts/script_log.h"

#include "base/text.h"

namespace millrace::scripts {

void ScriptLog::Write(const std::string& level, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  if (level == "warn" || level == "error") {
    Tally& tally = complaints_[level == "warn" ? "warning" : level];
    if (tally.count++ == 0) tally.first = Excerpt(text);
  }
  if (environment_.log) environment_.log(fmt::format("{} [{}] {}", Printable(node_), level, Printable(text)));
}

void ScriptLog::CountRounded(const std::string& column) {
  const std::scoped_lock lock(mutex_);
  ++rounded_[column];
}

std::vector<std::string> ScriptLog::Warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [column, count] : rounded_) {
    warnings.push_back(fmt::format(
        "{} {} had more digits than a JavaScript number holds. What is left alone or copied stays exact, and "
        "arithmetic and comparisons have JavaScript's 15 to 17 digits. SQL and Python compute with every digit.",
        Counted(count, "value"), column.empty() ? "from a call" : "of column " + Excerpt(column)));
  }
  for (const auto& [level, tally] : complaints_)
    warnings.push_back(fmt::format("The script logged {}. The first: {}", Counted(tally.count, level), tally.first));
  if (skipped_calls_ > 0)
    warnings.push_back(fmt::format("Left out {}, which only a run makes.", Counted(skipped_calls_, "writing call")));
  return warnings;
}

}  // namespace millrace::scripts
