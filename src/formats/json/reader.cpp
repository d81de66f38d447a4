#include "formats/json/reader.h"

#include <algorithm>

#include "base/convert.h"
#include "base/text.h"
#include "formats/input_file.h"
#include "formats/json/usual_records.h"
#include "formats/table/text_column.h"

namespace millrace::json {
namespace {

using Form = Document::Form;

class RecordReader final : public Reader {
 public:
  RecordReader(const RecordSet& set, TablePass& pass, const std::vector<std::size_t>& ordinals, const TimeZone& zone)
      : set_(set),
        cursor_(pass),
        parser_(set),
        ordinals_(ordinals),
        zone_(zone),
        survey_(set.is_settled ? RecordSurvey() : set.survey),
        guessed_(survey_.Fields()),
        values_(set.schema.size()),
        columns_(ordinals.size()) {
    if (set.HasUsualRecords()) usual_ = std::make_unique<UsualRecords>(set.survey.Fields(), set.is_declared);
  }

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    std::size_t count = 0;
    // A batch ends with its run, which bounds its memory.
    while (count < capacity) {
      if (cursor_.NextRow()) {
        SetRow(batch, count++);
      } else if (count > 0 || !NextRun()) {
        break;
      }
    }
    if (!set_.is_settled && survey_.Fields() != guessed_) throw GuessFailed();
    return count;
  }

  std::size_t piece() const override { return cursor_.piece(); }

 private:
  // Each file has its own notation.
  bool NextRun() {
    if (!cursor_.NextRun()) return false;
    for (std::size_t i = 0; i < ordinals_.size(); ++i) {
      if (ordinals_[i] >= set_.verdict_indexes.size()) continue;
      if (const auto found = set_.verdict_indexes[ordinals_[i]])
        columns_[i].emplace(set_.verdicts.OfFile(cursor_.table().index, *found), set_.is_settled, set_.notation, zone_);
    }
    return true;
  }

  void SetRow(Batch& batch, std::size_t row) {
    if (!usual_ || !usual_->Scan(cursor_.row().raw)) return SetAnyRow(batch, row);
    for (std::size_t i = 0; i < ordinals_.size(); ++i) {
      const std::size_t field = ordinals_[i];
      if (field >= set_.verdict_indexes.size()) {
        SetFromPath(batch, i, row);
      } else if (!set_.is_declared[field]) {
        usual_->Set(field, batch.columns[i], row);
      } else {
        const UsualRecords::Token& token = usual_->ValueOf(field);
        scalar_.form = token.form;
        if (token.form != Form::kNull) scalar_.text = token.text;
        SetValue(&scalar_, batch, i, row);
      }
    }
  }

  void SetFromPath(Batch& batch, std::size_t index, std::size_t row) const {
    set_.paths.Set(cursor_.table().index, ordinals_[index] - set_.verdict_indexes.size(), batch.columns[index], row);
  }

  void SetAnyRow(Batch& batch, std::size_t row) {
    const Document* record = parser_.Parse(cursor_.row().raw);
    if (record == nullptr) {
      for (Vector& column : batch.columns) column.SetNull(row);
      batch.faults.push_back(
          {row, std::nullopt, std::string(cursor_.row().raw), Located(cursor_.Where(), parser_.flaw())});
      return;
    }
    Locate(*record);
    if (!set_.is_settled) survey_.Add(*record);
    for (std::size_t i = 0; i < ordinals_.size(); ++i) {
      if (ordinals_[i] >= set_.verdict_indexes.size()) {
        SetFromPath(batch, i, row);
      } else {
        SetValue(values_[ordinals_[i]], batch, i, row);
      }
    }
  }

  void Locate(const Document& record) {
    std::ranges::fill(values_, nullptr);
    if (recent_.size() < record.items.size()) recent_.resize(record.items.size(), SIZE_MAX);
    for (std::size_t i = 0; i < record.items.size(); ++i) {
      const Document& item = record.items[i];
      if (recent_[i] == SIZE_MAX || set_.survey.keys()[recent_[i]] != item.key) {
        const auto found = set_.Find(item.key);
        if (!found) throw GuessFailed();
        recent_[i] = *found;
      }
      values_[recent_[i]] = &item;
    }
  }

  void SetValue(const Document* value, Batch& batch, std::size_t index, std::size_t row) {
    Vector& out = batch.columns[index];
    std::optional<TextColumn>& column = columns_[index];
    if (value == nullptr || value->form == Form::kNull) return out.SetNull(row);
    const bool is_spelt = column && value->IsScalar();
    if (is_spelt ? column->Set(CellOf(*value), out, row) : SetFromDocument(value, out, row, zone_)) return;
    out.SetNull(row);
    const std::string text = DocumentText(*value);
    batch.faults.push_back(
        {row, index, text,
         cursor_.InColumn(set_.schema[ordinals_[index]].name,
                          is_spelt ? column->Explain(CellOf(*value)) : DoesNotConvert(text, out.type()))});
  }

  const RecordSet& set_;
  TableCursor cursor_;
  RecordParser parser_;
  std::unique_ptr<UsualRecords> usual_;
  Document scalar_;
  std::vector<std::size_t> ordinals_;
  const TimeZone& zone_;
  RecordSurvey survey_;  // The survey of the sample and of the records read since.
  Schema guessed_;
  std::vector<std::size_t> recent_;      // For each position in a record, the column whose key was last there.
  std::vector<const Document*> values_;  // The current record's values, by column.
  std::vector<std::optional<TextColumn>> columns_;
};

}  // namespace

const Document* RecordParser::Parse(std::string_view text) {
  Document* record = parser_.Parse(text);
  if (record == nullptr) {
    flaw_ = parser_.flaw();
    return nullptr;
  }
  if (!set_.has_objects.value_or(record->form == Form::kMap)) {
    wrapper_.items.assign(1, *record);
    wrapper_.items[0].key = "value";
    record = &wrapper_;
  } else if (record->form != Form::kMap) {
    flaw_ =
        Message("json_file.not_object", "The record {record} is not an object, as the first one is.", Excerpt(text));
    return nullptr;
  }
  if (set_.null_values.empty()) return record;
  for (Document& item : record->items) {
    if (item.IsScalar() && IsAmong(set_.null_values, item.text)) item.form = Form::kNull;
  }
  return record;
}

std::unique_ptr<Reader> NewRecordReader(const RecordSet& set, TablePass& pass, const std::vector<std::size_t>& columns,
                                        const TimeZone& zone) {
  return std::make_unique<RecordReader>(set, pass, columns, zone);
}

}  // namespace millrace::json
