#include "formats/json/source.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/decoded_texts.h"
#include "formats/json/reader.h"
#include "formats/json/usual_records.h"
#include "formats/table/threads.h"
#include "node_support/columns.h"

namespace millrace::json {
namespace {

using Form = Document::Form;

class RecordSource final : public ScannedSource {
 public:
  RecordSource(const NodeContext& node, const InputFiles& files, const Hints& hints)
      : settings_(node),
        environment_(node.environment()),
        description_(DescribeFiles(files)),
        has_path_(!hints.path.empty()),
        texts_(environment_) {
    set_.null_values = NullValuesOf(node);
    set_.notation = Notation::Of(node);
    set_.paths = PathColumns(node, files);
    for (const FileLocation& file : files.files) {
      ThrowIfStopped(environment_.stop);
      set_.tables.push_back({.grid = OpenGrid(InputFile(file, &texts_), hints),
                             .index = set_.tables.size(),
                             .range = RowRange::Of(node),
                             .keeps_empty_rows = true});
    }
    for (const Entry<Type>& declared : node.Get(kTypes)) {
      if (declared.value.IsNumber() || declared.value.HasDate()) spelt_.push_back(declared);
    }
    LookThrough(false);
    if (!set_.is_settled && IsOpen()) LookThrough(true);
    Judge();
  }

  Message Describe() const override { return description_; }
  const Schema& schema() const override { return set_.schema; }
  std::int64_t EstimateRowCount() const override { return estimated_rows_; }
  bool IsSettled() const override { return set_.is_settled; }
  bool IsSparse() const override { return true; }

  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    const auto is_doubtful = [&](std::size_t i) {
      return i < set_.survey.keys().size() && !set_.is_declared[i] && set_.survey.HasLongFractions(i);
    };
    if (!request.limit && !set_.is_settled && !is_measured_ && set_.HasUsualRecords() &&
        std::ranges::any_of(request.columns, is_doubtful))
      throw GuessDoubted([this] { MeasureFractions(); });
    return ScanTables(set_.tables, is_small_ ? 1 : environment_.threads,
                      [this, columns = request.columns](TablePass& pass) {
                        return NewRecordReader(set_, pass, columns, environment_.zone);
                      });
  }

  bool Settle() override {
    if (set_.is_settled) return false;
    LookThrough(true);
    Judge();
    return true;
  }

  std::vector<Message> Warnings() const override {
    const Schema fields = set_.survey.Fields();
    if (fields.empty())
      return {Message("json_file.no_keys", "There is no record with a key in {source}.", description_)};
    std::vector<Message> warnings;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const std::string& name = set_.schema[i].name;
      if (name != fields[i].name)
        warnings.push_back(Message("json_file.renamed_key", "The key {key} is read as column {column}.",
                                   Excerpt(fields[i].name), Excerpt(name)));
      const Type& type = set_.schema[i].type;
      const bool holds_records = type.kind == Kind::kList && type.children[0].kind == Kind::kStruct;
      if (holds_records && estimated_rows_ == std::ssize(set_.tables) && !has_path_ && !settings_.Has(kPickedColumns)) {
        warnings.push_back(Message(
            "json_file.one_object",
            "The file is one object, and so one row. For a row from each item of its list, set 'records' to {key}.",
            Excerpt(fields[i].name)));
      }
    }
    return warnings;
  }

 private:
  // Surveys every record, or those at the start of the first file that has any.
  void LookThrough(bool is_whole) {
    if (is_whole) texts_.KeepWholeFiles();
    set_.survey = {};
    FileGuesses files(set_.tables.size(), spelt_.size());
    std::size_t file = 0;
    const auto end_files_before = [&](std::size_t end) {
      for (; file < end; ++file) files.Add(file, set_.tables[file].grid->facts(), std::exchange(guesses_, NoGuesses()));
    };
    guesses_ = NoGuesses();
    TablePass pass(set_.tables);
    TableCursor cursor(pass);
    RecordParser parser(set_);
    double row_count = 0;
    double share = 0;  // Of the files.
    std::size_t bytes = 0;
    bool has_more = cursor.NextRun();
    for (; has_more && (is_whole || bytes < TextBlocks::kBlockBytes / 2); has_more = cursor.NextRun()) {
      ThrowIfStopped(environment_.stop);
      end_files_before(cursor.table().index);
      for (; cursor.NextRow(); ++row_count) {
        bytes += cursor.row().raw.size();
        if (const Document* record = parser.Parse(cursor.row().raw)) Add(*record, cursor);
      }
      share = (static_cast<double>(&cursor.table() - set_.tables.data()) + cursor.progress()) /
              static_cast<double>(set_.tables.size());
    }
    end_files_before(has_more ? file + 1 : set_.tables.size());
    for (std::size_t unseen = file; unseen < set_.tables.size(); ++unseen) files.AddLike(unseen, file - 1);
    if (!set_.tables.empty()) set_.verdicts = files.Judge();
    set_.is_settled = !has_more;
    is_small_ = !has_more && !is_whole;
    estimated_rows_ = static_cast<std::int64_t>(has_more ? row_count / share : row_count);
  }

  // Widens the decimals to the numbers of all usual records, which is much quicker than to survey every record. See
  // formats/table/long_fractions.h.
  void MeasureFractions() {
    texts_.KeepWholeFiles();
    TablePass pass(set_.tables);
    const Schema fields = set_.survey.Fields();
    std::vector<TypeGuess> all;
    std::mutex mutex;
    OnThreads(MostCursors(set_.tables, environment_.threads), [&] {
      UsualRecords usual(fields, set_.is_declared, true);
      std::vector<TypeGuess> lengths;
      for (TableCursor cursor(pass); cursor.NextRun(); ThrowIfStopped(environment_.stop)) {
        while (cursor.NextRow()) {
          if (usual.Scan(cursor.row().raw)) usual.Measure(lengths);
        }
      }
      const std::scoped_lock lock(mutex);
      all.resize(std::max(all.size(), lengths.size()));
      for (std::size_t i = 0; i < lengths.size(); ++i) all[i].Merge(lengths[i]);
    });
    set_.survey.WidenDecimals(all);
    is_measured_ = true;
    Judge();
  }

  std::vector<ColumnGuess> NoGuesses() const {
    std::vector<ColumnGuess> guesses;
    guesses.reserve(spelt_.size());
    for (const Entry<Type>& declared : spelt_) guesses.emplace_back(set_.notation, declared.value);
    return guesses;
  }

  void Add(const Document& record, const TableCursor& cursor) {
    if (!set_.has_objects) set_.has_objects = cursor.row().raw.starts_with('{');
    set_.survey.Add(record);
    if (set_.survey.keys().size() > kMostColumns)
      throw Error(ErrorKind::kBadValue,
                  Located(cursor.Where(),
                          TooManyColumns().Then(Message("json_file.key_is_column", "Each key of a record is one."))));
    for (std::size_t i = 0; i < spelt_.size(); ++i) {
      for (const Document& item : record.items) {
        if (!item.IsScalar() || item.form == Form::kNull || !EqualsIgnoringCase(item.key, spelt_[i].key)) continue;
        guesses_[i].Add(CellOf(item));
        spells_numbers_ = spells_numbers_ || (spelt_[i].value.IsNumber() && item.form != Form::kNumber);
      }
    }
  }

  // Whether the settings depend on records that have not been seen.
  bool IsOpen() const {
    const std::vector<std::string>& keys = set_.survey.keys();
    const auto is_missing = [&](const std::string& name) { return !FindName(keys, name) && !set_.paths.Has(name); };
    const auto has_open = [](const std::vector<Verdict>& some) { return std::ranges::any_of(some, &Verdict::is_open); };
    const bool may_differ = spells_numbers_ && set_.tables.size() > 1 && !set_.notation.decimal_mark;
    return keys.empty() || may_differ || std::ranges::any_of(settings_.Get(kTypes), is_missing, &Entry<Type>::key) ||
           std::ranges::any_of(settings_.Get(kPickedColumns), is_missing, &ColumnName::text) ||
           std::ranges::any_of(set_.verdicts.of_groups, has_open);
  }

  void Judge() {
    Schema schema = set_.survey.Fields();
    std::vector<std::string> names;
    set_.ordinals.clear();
    for (const Column& field : schema) {
      set_.ordinals[field.name] = names.size();
      const bool is_unfit = field.name.empty() || field.name.find('\0') != std::string::npos;
      names.push_back(is_unfit ? fmt::format("column_{}", names.size() + 1) : field.name);
    }
    names = NumberRepeats(std::move(names));
    for (std::size_t i = 0; i < names.size(); ++i) schema[i].name = names[i];
    if (schema.empty()) schema = ColumnsOfEmptyInput(settings_);
    const auto types = set_.paths.AppendTo(schema);
    set_.is_declared.clear();
    for (std::size_t i = 0; i < types.size(); ++i) {
      set_.is_declared.push_back(types[i].has_value());
      if (const auto& type = types[i]) schema[i] = {schema[i].name, *type};
    }
    set_.verdict_indexes.assign(types.size(), std::nullopt);
    for (std::size_t i = 0; i < spelt_.size(); ++i) {
      const auto ordinal = FindColumn(schema, spelt_[i].key);
      if (ordinal && *ordinal < types.size()) set_.verdict_indexes[*ordinal] = i;
    }
    set_.schema = std::move(schema);
  }

  Settings settings_;
  const Environment& environment_;
  Message description_;
  bool has_path_;
  DecodedTexts texts_;
  RecordSet set_;
  std::vector<Entry<Type>> spelt_;    // The declared numbers and dates, which strings may spell in several ways.
  std::vector<ColumnGuess> guesses_;  // The guesses for the file that is being surveyed.
  bool spells_numbers_ = false;       // Some declared number is given as a string.
  bool is_small_ = false;
  bool is_measured_ = false;
  std::int64_t estimated_rows_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenRecords(const NodeContext& node, const InputFiles& files, const Hints& hints) {
  return std::make_unique<RecordSource>(node, files, hints);
}

}  // namespace millrace::json
