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

std::vector<std::string> ScriptLog::Warnings() const {
  std::vector<std::string> warnings;
  warnings.reserve(complaints_.size() + 1);
  for (const auto& [level, tally] : complaints_)
    warnings.push_back(fmt::format("The script logged {}. The first: {}", Counted(tally.count, level), tally.first));
  if (skipped_calls_ > 0)
    warnings.push_back(fmt::format("Left out {}, which only a run makes.", Counted(skipped_calls_, "writing call")));
  return warnings;
}

}  // namespace millrace::scripts
