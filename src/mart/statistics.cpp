#include "mart/statistics.h"

#include <algorithm>
#include <charconv>
#include <compare>

#include "base/json_text.h"
#include "base/text.h"
#include "mart/delta_schema.h"
#include "mart/keys.h"

namespace millrace::mart {
namespace {

constexpr std::size_t kLongestText = 256;
constexpr Micros kMicrosPerMilli = 1000;
// Where a file's bounds go if other readers must not use them.
constexpr const char* kOwnLeast = "millraceMinValues";
constexpr const char* kOwnGreatest = "millraceMaxValues";

// Delta's bounds are in milliseconds, so ours are rounded outward.
std::string TimestampJson(const std::string& text, Kind kind, bool is_greatest) {
  const auto moment = ScanMoment(text);
  if (!moment || !IsFiniteDate(moment->date)) return "";
  const Micros time = (moment->date * kMicrosPerDay) + moment->time.value_or(0) - moment->offset.value_or(0);
  const Micros rest = ((time % kMicrosPerMilli) + kMicrosPerMilli) % kMicrosPerMilli;
  std::string spelled;
  AppendTimestamp(time - rest + (is_greatest && rest > 0 ? kMicrosPerMilli : 0), 'T', "", spelled);
  constexpr std::string_view kModel = "2026-01-02T03:04:05.000";
  if (spelled.find('T') != kModel.find('T') || spelled.starts_with("0000")) return "";
  spelled = (spelled + ".000").substr(0, kModel.size());
  return JsonText(kind == Kind::kTimestampTz ? spelled + "Z" : spelled);
}

// Empty for a bound that readers would not agree on.
std::string BoundJson(const std::optional<std::string>& bound, const Type& type, bool is_greatest) {
  if (type.kind == Kind::kStruct) return "{}";
  if (!bound) return "";
  const std::string& text = *bound;
  switch (type.kind) {
    case Kind::kInteger:
    case Kind::kDecimal:
    case Kind::kDouble: return IsJsonNumber(text) ? text : "";
    case Kind::kDate: return text.size() == 10 && ParseDate(text, {}) && text[4] == '-' ? JsonText(text) : "";
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return TimestampJson(text, type.kind, is_greatest);
    case Kind::kText: return text.size() <= kLongestText && IsUtf8(text) ? JsonText(text) : "";
    default: return "";
  }
}

// The library `deltalake` skips a file when it filters by a column that lacks the bounds that others have, and takes a
// decimal's through a double.
bool WouldMislead(const std::string& bound, const Type& type) {
  if (type.kind == Kind::kBoolean || type.kind == Kind::kBinary || type.IsNested()) return false;
  const auto number = type.kind == Kind::kDecimal ? ScanNumber(bound) : std::nullopt;
  return bound.empty() || (number && std::ssize(number->significand().digits) > kDoubleDigits);
}

// A value in a form that keeps its order. A long double holds every integer, date and time exactly.
struct Point {
  long double number = 0;
  std::string text;

  static std::optional<Point> Parse(const std::string& text, const Type& type) {
    if (type.kind == Kind::kText || type.kind == Kind::kUuid) return Point{0, text};
    if (type.HasDate()) {
      const auto time = ParseInstant(text, {});
      return time ? std::optional(Point{static_cast<long double>(*time)}) : std::nullopt;
    }
    Point point;
    const bool is_number = (type.IsExactNumber() || type.kind == Kind::kDouble) && ScanNumber(text) &&
                           std::from_chars(text.data(), text.data() + text.size(), point.number).ec == std::errc();
    return is_number ? std::optional(point) : std::nullopt;
  }

  std::partial_ordering operator<=>(const Point&) const = default;
};

// What is known of one column of one file.
struct Extent {
  std::optional<Point> least;
  std::optional<Point> greatest;
  bool has_nulls = true;
  bool has_values = true;
};

class FileView {
 public:
  FileView(const DataFile& file, const Metadata& metadata) : file_(file), metadata_(metadata) {}

  const Extent& ExtentOf(std::size_t place) {
    const auto [known, is_new] = extents_.try_emplace(place);
    const Column& column = metadata_.schema[place];
    const bool is_partition = std::ranges::count(metadata_.partition_columns, column.name) > 0;
    if (is_new) known->second = is_partition ? OfPartition(column) : OfStatistics(column);
    return known->second;
  }

  const Placement& placement() const { return file_.tags.placement(); }
  bool HasGroups() const { return file_.tags.HasGroups(); }

 private:
  Extent OfPartition(const Column& column) const {
    const std::string text = Json::Parse(file_.partition_values)[column.name].TextOr("");
    const auto point = Point::Parse(text, column.type);
    return {point, point, text.empty(), !text.empty()};
  }

  Extent OfStatistics(const Column& column) {
    Extent extent;
    const Kind kind = column.type.kind;
    if (column.type.IsNested() || kind == Kind::kJson) return extent;
    if (statistics_.IsNull()) statistics_ = Json::Parse(file_.statistics);
    if (const Json nulls = statistics_["nullCount"][column.name]; nulls.IsInteger()) {
      extent.has_nulls = nulls.Integer() != 0;
      extent.has_values = nulls.Integer() != statistics_["numRecords"].IntegerOr(-1);
    }
    // Other writers round fractions, and pass over NaN.
    const bool is_ours = file_.IsOurs();
    if (!is_ours && (kind == Kind::kDecimal || kind == Kind::kDouble)) return extent;
    const auto bound = [&](const char* usual, const char* own) {
      const Json value = statistics_[statistics_[own].IsNull() ? usual : own][column.name];
      return value.IsNull() ? std::nullopt : Point::Parse(value.IsText() ? value.Text() : value.Dump(), column.type);
    };
    extent.least = bound("minValues", kOwnLeast);
    extent.greatest = bound("maxValues", kOwnGreatest);
    if (is_ours || kind == Kind::kInteger || kind == Kind::kDate) return extent;
    // They also cut times to the millisecond, and texts to some length.
    if (extent.greatest)
      *extent.greatest = {extent.greatest->number + (column.type.HasDate() ? kMicrosPerMilli : 0),
                          extent.greatest->text + "\xFF"};
    if (extent.least && column.type.HasDate()) extent.least->number -= kMicrosPerMilli;
    return extent;
  }

  const DataFile& file_;
  const Metadata& metadata_;
  Json statistics_;
  std::map<std::size_t, Extent> extents_;
};

// A predicate, with its values parsed once for all files.
class Test {
 public:
  Test(const Predicate& predicate, const Metadata& metadata) : predicate_(predicate), metadata_(metadata) {
    for (const Predicate& part : predicate.parts) parts_.emplace_back(part, metadata);
    if (predicate.op == Predicate::Op::kCompare) {
      const Type& type = metadata.schema[predicate.column].type;
      const std::string text = predicate.value.text.value_or("");
      // A text with any amount of padding lies between the bare text and the same with the byte after the space.
      const std::string bare(type.IsPadded() ? WithoutPadding(text) : std::string_view(text));
      lowest_ = Point::Parse(bare, type);
      highest_ = type.IsPadded() ? Point::Parse(bare + "!", type) : lowest_;
    }
    shard_ = ShardOf(predicate.op == Predicate::Op::kAll ? predicate.parts : std::vector{predicate});
  }

  bool MayMatch(FileView& file) const {
    if (shard_ && file.placement().shard.value_or(*shard_) != *shard_) return false;
    const auto may_match = [&](const Test& part) { return part.MayMatch(file); };
    switch (predicate_.op) {
      case Predicate::Op::kAll: return std::ranges::all_of(parts_, may_match);
      case Predicate::Op::kAny: return std::ranges::any_of(parts_, may_match);
      case Predicate::Op::kIsNull: return file.ExtentOf(predicate_.column).has_nulls;
      case Predicate::Op::kIsNotNull: return file.ExtentOf(predicate_.column).has_values;
      case Predicate::Op::kCompare: break;
    }
    return MayHaveLabel(file) && MayReach(file.ExtentOf(predicate_.column));
  }

 private:
  // Nothing for padded text, whose labels and shards go by a padding that the test's value may lack.
  std::optional<std::string> KeyOf(const Predicate& test) const {
    if (test.op != Predicate::Op::kCompare || test.comparison != "=" || !test.value.text) return std::nullopt;
    if (metadata_.schema[test.column].type.IsPadded()) return std::nullopt;
    return KeyText(test.value.type.kind, *test.value.text);
  }

  // If the tests give the whole of the table's key.
  std::optional<std::int64_t> ShardOf(const std::vector<Predicate>& tests) const {
    const Properties& properties = metadata_.properties;
    if (properties.shard_count == 0) return std::nullopt;
    ShardHash hash;
    for (const std::string& name : properties.shard_key) {
      const auto found = std::ranges::find_if(
          tests, [&](const Predicate& test) { return KeyOf(test) && metadata_.schema[test.column].name == name; });
      if (found == tests.end()) return std::nullopt;
      hash.Add(KeyOf(*found));
    }
    return hash.Among(properties.shard_count);
  }

  // For the values that have no bounds.
  bool MayHaveLabel(FileView& file) const {
    const Column& column = metadata_.schema[predicate_.column];
    const auto key =
        column.type.kind == Kind::kText || column.type.kind == Kind::kBoolean ? KeyOf(predicate_) : std::nullopt;
    if (!key || !file.HasGroups()) return true;
    const Labels& groups = file.placement().groups;
    const auto label = groups.find(column.name);
    return label == groups.end() || label->second == key;
  }

  bool MayReach(const Extent& extent) const {
    if (!extent.has_values || !lowest_ || !highest_) return extent.has_values;
    const std::string& comparison = predicate_.comparison;
    // Two fractions that differ may have become one point.
    const bool is_exact =
        metadata_.schema[predicate_.column].type.kind != Kind::kDecimal && predicate_.value.type.kind != Kind::kDecimal;
    const bool is_strict = comparison.size() == 1 && comparison != "=" && is_exact;
    const bool lies_above = extent.least && (is_strict ? *extent.least >= *highest_ : *extent.least > *highest_);
    const bool lies_below = extent.greatest && (is_strict ? *extent.greatest <= *lowest_ : *extent.greatest < *lowest_);
    if (comparison == "=") return !lies_above && !lies_below;
    if (comparison == "<" || comparison == "<=") return !lies_above;
    return !comparison.starts_with('>') || !lies_below;
  }

  const Predicate& predicate_;
  const Metadata& metadata_;
  std::vector<Test> parts_;
  std::optional<Point> lowest_;  // The range of the stored values that equal the predicate's.
  std::optional<Point> highest_;
  std::optional<std::int64_t> shard_;
};

}  // namespace

std::string StatisticsJson(const WrittenFile& file, const Schema& schema) {
  JsonObject least;
  JsonObject greatest;
  JsonObject nulls;
  bool would_mislead = false;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    const ColumnStatistics& column = file.columns.at(i);
    const Type type = StoredType(schema[i].type);
    const std::string low = BoundJson(column.least, type, false);
    const std::string high = BoundJson(column.greatest, type, true);
    if (!low.empty() && !high.empty()) {
      least.Raw(schema[i].name, low);
      greatest.Raw(schema[i].name, high);
    }
    if (column.null_count != file.row_count)
      would_mislead = would_mislead || WouldMislead(low, type) || WouldMislead(high, type);
    if (column.null_count && !type.IsNested()) nulls.Number(schema[i].name, *column.null_count);
  }
  JsonObject statistics;
  statistics.Number("numRecords", file.row_count).Raw(would_mislead ? kOwnLeast : "minValues", least.Dump());
  statistics.Raw(would_mislead ? kOwnGreatest : "maxValues", greatest.Dump());
  return statistics.Raw("nullCount", nulls.Dump()).Dump();
}

std::vector<DataFile> Prune(const std::vector<DataFile>& files, const Predicate& filter, const Metadata& metadata) {
  if (filter.IsAlways()) return files;
  const Test test(filter, metadata);
  std::vector<DataFile> kept;
  for (const DataFile& file : files) {
    if (FileView view(file, metadata); test.MayMatch(view)) kept.push_back(file);
  }
  return kept;
}

}  // namespace millrace::mart
