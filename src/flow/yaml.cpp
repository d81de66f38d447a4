#include "flow/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <array>
#include <map>
#include <ranges>
#include <set>
#include <sstream>

#include "base/number.h"
#include "base/text.h"
#include "flow/problem.h"

namespace millrace {
namespace {

using Form = Document::Form;

constexpr std::uint64_t kMostBytes = 16 << 20;
constexpr std::size_t kMostDepth = 100;
constexpr std::size_t kMostRepeatedBytes = 64 << 20;  // Of memory, for all that aliases stand for.

std::size_t WeightOf(const Document& value, std::size_t depth, std::size_t& deepest) {
  deepest = std::max(deepest, depth);
  std::size_t bytes = sizeof value + value.text.size() + value.key.size();
  for (const Document& item : value.items) bytes += WeightOf(item, depth + 1, deepest);
  return bytes;
}

// Paths are cut short, so that a long key above many values costs little.
void AssignPaths(Document& value, const std::string& path) {
  constexpr std::size_t kLongestPath = 300;
  value.place.path = path.substr(0, kLongestPath);
  for (Document& item : value.items) {
    const std::string& own = value.place.path;
    AssignPaths(item, value.form == Form::kList ? own : own + (own.empty() ? "" : ".") + item.key);
  }
}

class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(std::string_view source) : source_(source) {}

  Document TakeRoot() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // As a key it is a name, and the parser does not say how it was spelt.
    const std::string_view spelling = source_.substr(std::min<std::size_t>(std::max(mark.pos, 0), source_.size()), 4);
    Add({.text = EqualsIgnoringCase(spelling, "null") ? std::string(spelling) : ""}, mark, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto named = anchors_.find(anchor);
    if (named == anchors_.end()) throw YAML::ParserException(mark, "an alias cannot stand inside what it names");
    Charge(named->second, mark);
    Add(named->second, mark, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (!IsUtf8(value)) throw YAML::ParserException(mark, "the text is not UTF-8; save the file in that encoding");
    RefuseOwnTag(tag, mark);
    const bool is_text = tag == "!" || tag.ends_with(":str") || IsAtKey();
    Add(is_text ? Document{Form::kText, value} : PlainScalar(value), mark, anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(Form::kList, mark, tag, anchor);
  }
  void OnSequenceEnd() override { Close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(Form::kMap, mark, tag, anchor);
  }
  void OnMapEnd() override { Close(); }

 private:
  struct Container {
    Document value;
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Document> key;
    std::set<std::string> keys;
  };

  static void RefuseOwnTag(const std::string& tag, const YAML::Mark& mark) {
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org"))
      throw YAML::ParserException(mark, "a value that starts with '!' needs quotes");
  }

  static void LimitDepth(std::size_t depth, const YAML::Mark& mark) {
    if (depth > kMostDepth)
      throw YAML::ParserException(mark, fmt::format("it is nested more than the limit of {} deep", kMostDepth));
  }

  bool IsAtKey() const { return !open_.empty() && open_.back().value.form == Form::kMap && !open_.back().key; }

  void Charge(const Document& copied, const YAML::Mark& mark) {
    std::size_t deepest = 0;
    repeated_bytes_ += WeightOf(copied, open_.size(), deepest);
    LimitDepth(deepest, mark);
    if (repeated_bytes_ > kMostRepeatedBytes) {
      throw YAML::ParserException(
          mark, fmt::format("its aliases stand for more than the limit of {} MB", kMostRepeatedBytes >> 20));
    }
  }

  void Open(Form form, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor) {
    RefuseOwnTag(tag, mark);
    open_.push_back({{form}, mark, anchor});
    LimitDepth(open_.size(), mark);
  }

  void Close() {
    Container closed = std::move(open_.back());
    open_.pop_back();
    Add(std::move(closed.value), closed.mark, closed.anchor);
  }

  void Add(Document value, const YAML::Mark& mark, YAML::anchor_t anchor) {
    value.place.line = mark.line + 1;
    if (anchor != YAML::NullAnchor) {
      Charge(value, mark);
      anchors_[anchor] = value;
    }
    if (open_.empty()) {
      root_ = std::move(value);
      return;
    }
    Container& parent = open_.back();
    if (IsAtKey()) {
      if (!value.IsScalar())
        throw YAML::ParserException(mark, "a key must be a name; inside {...}, put quotes around ${name}");
      if (!parent.keys.insert(value.text).second)
        throw YAML::ParserException(mark, fmt::format("the key {} is repeated", Excerpt(value.text)));
      parent.key = std::move(value);
      return;
    }
    if (parent.key) {
      value.key = std::move(parent.key->text);
      value.place.line = parent.key->place.line;
      parent.key.reset();
    }
    parent.value.items.push_back(std::move(value));
  }

  std::string_view source_;
  Document root_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Document> anchors_;
  std::size_t repeated_bytes_ = 0;
};

// Editors, web pages and input methods leave these, and the parser may only stumble over one a line later.
std::string HintFor(std::string_view source, int line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kStrays{{
      {"\u00A0", "a no-break space; type a plain one"},
      {"\u3000", "a full-width space; type a plain one"},
      {"：", "a full-width colon; type ':' and a space"},
      {"，", "a full-width comma; type ','"},
      {"“", "curly quotes; type straight ones"},
      {"„", "curly quotes; type straight ones"},
      {"```", "a Markdown fence; remove it"},
  }};
  std::string hint;
  int number = 0;
  for (const auto part : std::views::split(source, '\n')) {
    if (number > line) break;
    const std::string_view text(part.begin(), part.end());
    if (++number < line || Trim(text).starts_with('#')) continue;
    if (text.find_first_not_of(' ') == text.find('\t') && !Trim(text).empty()) hint = " Indent with spaces, not tabs.";
    for (const auto& [stray, advice] : kStrays) {
      if (text.find(stray) != std::string_view::npos) hint = fmt::format(" Line {} has {}.", number, advice);
    }
  }
  return hint;
}

}  // namespace

Document PlainScalar(std::string_view text) {
  const auto is = [&](std::string_view lower, std::string_view title, std::string_view upper) {
    return text == lower || text == title || text == upper;
  };
  if (is("true", "True", "TRUE")) return {Form::kBoolean, "true"};
  if (is("false", "False", "FALSE")) return {Form::kBoolean, "false"};
  if (is(".nan", ".NaN", ".NAN")) return {Form::kNumber, "NaN"};
  if (is(".inf", ".Inf", ".INF") || is("+.inf", "+.Inf", "+.INF")) return {Form::kNumber, "Infinity"};
  if (is("-.inf", "-.Inf", "-.INF")) return {Form::kNumber, "-Infinity"};
  const auto number = ScanNumber(text);
  const bool is_number = number && (number->whole.size() <= 1 || number->whole.front() != '0');
  return {is_number ? Form::kNumber : Form::kText, std::string(text)};
}

Document ReadYaml(const Path& path, const std::string& shown) { return ParseYaml(ReadYamlText(path), shown); }

std::string ReadYamlText(const Path& path) { return ReadFile(path, kMostBytes); }

Document ParseYaml(std::string source, const std::string& shown) {
  // YAML takes a carriage return alone for a line end, and the parser does not.
  if (source.find('\n') == std::string::npos) std::ranges::replace(source, '\r', '\n');
  std::istringstream stream(source);
  try {
    YAML::Parser parser(stream);
    Builder builder(source);
    parser.HandleNextDocument(builder);
    Document root = builder.TakeRoot();
    if (parser.HandleNextDocument(builder)) {
      if (const Document more = builder.TakeRoot(); more.form != Form::kNull || parser.HandleNextDocument(builder)) {
        throw Problems({{"The file goes on after the end of its one YAML document. Check the indentation and brackets.",
                         shown, more.place.line}});
      }
    }
    AssignPaths(root, "");
    return root;
  } catch (const YAML::Exception& error) {
    const std::string message =
        fmt::format("This is not valid YAML: {}.{}", Printable(error.msg), HintFor(source, error.mark.line));
    throw Problems({{message, shown, error.mark.line + 1}});
  }
}

}  // namespace millrace
