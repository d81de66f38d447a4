#include "plan/dependencies.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <map>
#include <span>
#include <string_view>

#include "base/clock.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/file_pattern.h"
#include "base/text.h"
#include "node_support/window_setting.h"
#include "storage/archive_path.h"
#include "storage/stores.h"

namespace millrace {
namespace {

// SQL's own ways to read the clock. Those that go without brackets are keywords.
constexpr std::array<std::string_view, 2> kDateCalls{"current_date", "today()"};
constexpr std::array<std::string_view, 10> kTimeCalls{"current_localtime()",
                                                      "current_localtimestamp()",
                                                      "current_time",
                                                      "current_timestamp",
                                                      "get_current_time()",
                                                      "get_current_timestamp()",
                                                      "localtime",
                                                      "localtimestamp",
                                                      "now()",
                                                      "transaction_timestamp()"};

// Whether `word` stands in `text` as a whole name.
bool HasWord(std::string_view text, std::string_view word) {
  const auto is_name = [&](std::size_t i) {
    return i < text.size() && (std::isalnum(static_cast<unsigned char>(text[i])) != 0 || text[i] == '_');
  };
  for (std::size_t i = text.find(word); i != std::string_view::npos; i = text.find(word, i + 1)) {
    if ((word.starts_with('$') || !is_name(i - 1)) && !is_name(i + word.size())) return true;
  }
  return false;
}

bool HasAnyWord(std::string_view text, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return HasWord(text, word); });
}

// What a node says, apart from the settings that change no row.
struct NodeTexts {
  std::string settings;  // Each value on a line.
  std::string code;      // The text of its scripts and of the code that they share.
  bool has_javascript = false;
  // The columns that it fills with just the time, and so stamps with when they were loaded.
  std::vector<std::string> stamps;
};

// The name of the column that `value` is to fill, or nothing if it is no such setting.
std::string ColumnFilledBy(const FlowNode& node, const Document& value) {
  const auto column = std::ranges::find(node.traits.computed, &value, &NodeTraits::ComputedColumn::value);
  return column == node.traits.computed.end() ? "" : column->name;
}

void Gather(const FlowNode& node, const Document& parent, NodeTexts& texts) {
  const bool is_top = &parent == node.settings;
  for (const Document& value : parent.items) {
    if (is_top &&
        (IsOneOf(value.key, {"label", "note", "sample"}) || (node.LoadsTable() && &value != node.traits.filter)))
      continue;
    const std::string folded = FoldCase(Trim(value.text));
    const bool is_time = folded == "$now" || std::ranges::count(kTimeCalls, folded) > 0;
    if (const std::string column = is_time ? ColumnFilledBy(node, value) : ""; !column.empty()) {
      texts.stamps.push_back(FoldCase(column));
    } else if (value.IsScalar()) {
      const bool is_code = value.key == kJavaScript.key || &value == node.traits.script.text;
      texts.has_javascript = texts.has_javascript || value.key == kJavaScript.key;
      const bool is_new_name = IsOneOf(value.key, {"as", "name"}) && value.text.find('$') == std::string::npos;
      if (!is_new_name) (is_code ? texts.code : texts.settings) += value.text + "\n";
    } else {
      Gather(node, value, texts);
    }
  }
}

// Whether a write has a window whose periods may follow the date.
bool WindowMoves(const Settings& write) {
  if (!write.Has(kWindow)) return false;
  const auto window = write.Get(kWindow);
  const auto is_date = [](const std::string& text) { return !text.empty() && text[0] >= '0' && text[0] <= '9'; };
  return window.Has(kWindowRetain) || !is_date(window.Get(kWindowTo)) ||
         (window.Has(kWindowFrom) && !is_date(window.Get(kWindowFrom)));
}

class DependencyFinder {
 public:
  DependencyFinder(const Parameters& parameters, const Environment& environment)
      : parameters_(parameters), environment_(environment), found_{{changes::kTimeZone, environment.zone.name()}} {}

  void Add(const FlowNode& node) {
    if (node.type == nullptr) return;
    const NodeTraits::Script& script = node.traits.script;
    NodeTexts texts;
    Gather(node, *node.settings, texts);
    const Parameters parameters = node.ParametersOver(parameters_);
    if (script.file != nullptr) texts.code += AddCode(Expanded(script.file->text, parameters));
    if (texts.has_javascript) texts.code += AddSharedCode(std::string(kSharedJavaScript));
    if (!script.shared_files.empty()) texts.code += AddSharedCode(std::string(script.shared_files));
    AddParameters(texts, parameters);
    AddClockCalls(texts);
    if (node.LoadsTable() && WindowMoves(Settings(*node.settings)))
      NoteClock(changes::kDate, "logical", parameters_.Get("today").text.value_or(""));
  }

  const changes::Dependencies& found() const { return found_; }

  // With a parameter that is missing, the node's own lowering reports the mistake.
  static std::string Expanded(const std::string& text, const Parameters& parameters) {
    return ReplaceVariables(text, [&](const std::string& name, std::size_t /*offset*/) {
      const Value* value = parameters.Find(name);
      return value == nullptr ? "" : value->text.value_or("");
    });
  }

 private:
  // Notes a dependency on a script's file, and returns the file's text.
  std::string AddCode(const std::string& name) {
    constexpr std::uint64_t kMostBytes = std::uint64_t{16} << 20;
    const Path path = environment_.workspace / name;
    std::string text;
    try {
      if (std::error_code error; std::filesystem::is_regular_file(path, error)) text = ReadFile(path, kMostBytes);
    } catch (const Error&) {
      text.clear();  // The node says why it cannot be read.
    }
    found_["file:" + name] += Digest(text).substr(0, 16);
    return text + "\n";
  }

  const std::string& AddSharedCode(const std::string& pattern) {
    const auto [known, is_new] = shared_code_.try_emplace(pattern);
    for (const Path& file : is_new ? FilePattern(environment_.workspace / pattern).Files() : std::vector<Path>())
      known->second += AddCode(file.lexically_relative(environment_.workspace).string());
    return known->second;
  }

  // The flow's logic covers the parameters that its settings name, except the built-in ones and those that a task
  // script sets.
  void AddParameters(const NodeTexts& texts, const Parameters& parameters) {
    const bool reads_all = HasWord(texts.code, "params");
    for (const std::string& name : parameters.Names()) {
      const std::string value = parameters.Get(name).text.value_or("");
      const bool is_built_in = IsOneOf(name, {"now", "today", "yesterday"});
      const bool is_in_code =
          HasWord(texts.code, "$" + name) || (reads_all && (!is_built_in || NamesMember(texts.code, name)));
      const bool is_in_settings =
          HasWord(texts.settings, "$" + name) || texts.settings.find("${" + name + "}") != std::string::npos;
      if (is_built_in && (is_in_code || is_in_settings)) {
        NoteClock(name == "now" ? changes::kTimeOfDay : changes::kDate, "logical", value);
      } else if (is_in_code || (is_in_settings && IsOverridden(name, value))) {
        found_["parameter:" + name] += Digest(value).substr(0, 16);
      }
    }
  }

  // Whether `code` names a member so, as `params.now` and `params['now']` do, and `Date.now()` does not.
  static bool NamesMember(const std::string& code, const std::string& name) {
    for (std::size_t i = code.find(name); i != std::string::npos; i = code.find(name, i + 1)) {
      const std::size_t start = i == 0 ? 0 : i - 1;
      const std::string around = code.substr(start, i - start + name.size() + 1);
      if (HasWord(around, name) && !around.ends_with('(')) return true;
    }
    return false;
  }

  bool IsOverridden(const std::string& name, const std::string& value) const {
    const Value* own = parameters_.Find(name);
    return name != "table" && (own == nullptr || own->text.value_or("") != value);
  }

  void AddClockCalls(const NodeTexts& texts) {
    const std::string sql = FoldCase(texts.settings);
    if (HasAnyWord(sql, kDateCalls))
      NoteClock(changes::kDate, "real", std::to_string(DateOf(environment_.zone.ToLocal(Now()))));
    if (HasAnyWord(sql, kTimeCalls)) NoteClock(changes::kTimeOfDay, "real", std::to_string(Now()));
    // A stamp is like any other reading of the clock once something works with it.
    stamps_.insert(stamps_.end(), texts.stamps.begin(), texts.stamps.end());
    const std::string all = sql + FoldCase(texts.code);
    if (std::ranges::any_of(stamps_, [&](const std::string& column) { return HasWord(all, column); }))
      NoteClock(changes::kTimeOfDay, "logical", parameters_.Get("now").text.value_or(""));
  }

  void NoteClock(const char* dependency, const char* clock, const std::string& value) {
    const std::string reading = fmt::format("{} {};", clock, value);
    std::string& all = found_[dependency];
    if (all.find(reading) == std::string::npos) all += reading;
  }

  const Parameters& parameters_;
  const Environment& environment_;
  changes::Dependencies found_;
  std::map<std::string, std::string> shared_code_;  // By pattern.
  std::vector<std::string> stamps_;
};

}  // namespace

changes::Dependencies DependenciesOf(const std::vector<const FlowNode*>& nodes, const Parameters& parameters,
                                     const Environment& environment) {
  DependencyFinder finder(parameters, environment);
  for (const FlowNode* node : nodes) finder.Add(*node);
  return finder.found();
}

std::string StateOfFiles(const std::vector<const FlowNode*>& nodes, const Parameters& parameters,
                         const Environment& environment) {
  std::string state;
  for (const FlowNode* node : nodes) {
    const std::string& written = node->traits.FileRead();
    const std::string pattern = DependencyFinder::Expanded(written, node->ParametersOver(parameters));
    if (pattern.empty() || IsRemotePath(pattern) || !node->traits.reads.connection.empty()) continue;
    std::vector<Path> files = FilePattern(environment.workspace / pattern).Files();
    if (const auto through = ArchivePath::Split(pattern))
      std::ranges::move(FilePattern(environment.workspace / through->archive).Files(), std::back_inserter(files));
    for (const Path& file : files) {
      std::error_code error;
      state += fmt::format("{} {} {}\n", file.string(), std::filesystem::file_size(file, error),
                           std::filesystem::last_write_time(file, error).time_since_epoch().count());
    }
  }
  return state;
}

}  // namespace millrace
