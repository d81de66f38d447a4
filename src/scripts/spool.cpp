#include "scripts/spool.h"

#include <atomic>

#include "base/text.h"
#include "load/table_fit.h"

namespace millrace::scripts {
namespace {

constexpr std::size_t kNowhere = SIZE_MAX;

class PageWriter {
 public:
  PageWriter(const Answers& answers, const Script& script, const Reconciler& reconcile,
             const std::set<std::string>& numbers)
      : answers_(answers),
        input_(script.input),
        touched_(script.touched),
        given_(touched_.empty() ? OrdinalsFrom(0, input_.size()) : touched_),
        reconcile_(reconcile),
        numbers_(numbers),
        ordinals_(answers.names.size(), kNowhere) {}

  void Add(Packed record, std::span<const Packed> rows, std::span<const Packed> origins) {
    auto item = record.Items();
    const auto row = (*item).As<std::int64_t>();
    if (!origins.empty() && origins[row].IsNull()) return;
    if (!origins.empty() && page.fields.empty()) page.fields.push_back({kOriginColumn});
    if (!touched_.empty() && slots_.empty()) AddAllColumns();
    page.multiplies_rows = page.multiplies_rows || row == previous_row_;
    previous_row_ = row;
    sources_.clear();
    for (const Packed source : rows[row].Items()) sources_.push_back(source);
    for (++item; item != nullptr; ++item) {
      Slot& slot = SlotOf((*item).As<std::int64_t>());
      ++item;
      slot.value = *item;
    }
    const std::size_t opened = page.records.Open(Tag::kList);
    if (!origins.empty()) page.records.Copy(origins[row]);
    const std::size_t first = page.fields.size() - slots_.size();
    for (std::size_t i = 0; i < slots_.size(); ++i) Put(slots_[i], page.fields[first + i]);
    page.records.Close(opened);
    ++page.record_count;
  }

  Page page;

 private:
  struct Slot {
    std::size_t column = kNowhere;  // The input's column of the same name.
    bool is_number = false;
    bool is_untouched = false;  // The interpreter has not seen that column.
    std::optional<Packed> value;
  };

  void AddAllColumns() {
    for (std::size_t column = 0; column < input_.size(); ++column) {
      if (const auto given = std::ranges::find(touched_, column); given != touched_.end()) {
        SlotOf(given - touched_.begin());
      } else {
        slots_.push_back({column, numbers_.contains(input_[column].name), true});
        page.fields.push_back({input_[column].name});
      }
    }
  }

  Slot& SlotOf(std::size_t name) {
    if (ordinals_[name] == kNowhere) {
      ordinals_[name] = slots_.size();
      slots_.push_back({name < given_.size() ? given_[name] : kNowhere, numbers_.contains(answers_.names[name])});
      page.fields.push_back({answers_.names[name]});
    }
    return slots_[ordinals_[name]];
  }

  void Put(Slot& slot, FieldSurvey& field) {
    Packer& out = page.records;
    if (!slot.value && !slot.is_untouched) return out.Put(Tag::kNull);
    const std::size_t start = out.size();
    bool is_kept = true;
    if (!slot.value || (slot.value->tag() == Tag::kKept && slot.column != kNowhere)) {
      out.Copy(sources_[slot.column]);
    } else if (slot.column == kNowhere) {
      is_kept = reconcile_(*slot.value, std::nullopt, nullptr, out);
    } else {
      is_kept = reconcile_(*slot.value, sources_[slot.column], &input_[slot.column].type, out);
    }
    if (Packer number; slot.is_number && out.At(start).tag() == Tag::kText && number.Number(out.At(start).Text())) {
      out.Truncate(start);
      out.Copy(number.At());
      is_kept = false;
    }
    field.kept_count += static_cast<int>(is_kept);
    field.values.Add(out.At(start));
    slot.value.reset();
  }

  const Answers& answers_;
  const Schema& input_;
  const std::vector<std::size_t>& touched_;
  std::vector<std::size_t> given_;
  const Reconciler& reconcile_;
  const std::set<std::string>& numbers_;
  std::vector<std::size_t> ordinals_;
  std::vector<Slot> slots_;
  std::vector<Packed> sources_;
  std::int64_t previous_row_ = -1;
};

}  // namespace

Page Page::From(const Answers& answers, std::span<const Packed> rows, const Script& script, const Reconciler& reconcile,
                const std::set<std::string>& numbers, std::span<const Packed> origins) {
  PageWriter writer(answers, script, reconcile, numbers);
  for (const Packed record : Packed::Range<false>(answers.records.bytes())) writer.Add(record, rows, origins);
  return std::move(writer.page);
}

// The file loses its name as soon as it is open, so that a killed run leaves nothing.
Spool::Spool(const Environment& environment)
    : Spool(PendingFile(environment.ScratchFolder() / ("script-" + RandomName())), environment.zone) {}

Spool::Spool(const PendingFile& file, TimeZone zone)
    : writer_(File::Create(file.path())), reader_(File::OpenToRead(file.path())), zone_(std::move(zone)) {}

void Spool::Append(const Page& page) {
  if (page.record_count == 0) return;
  Extent extent{extents_.empty() ? 0 : extents_.back().offset + extents_.back().size, page.records.size(),
                record_count_};
  for (const FieldSurvey& field : page.fields) {
    const auto [ordinal, is_new] = ordinals_.emplace(field.name, fields_.size());
    if (is_new) fields_.push_back({field.name});
    fields_[ordinal->second].values.Merge(field.values);
    fields_[ordinal->second].kept_count += field.kept_count;
    extent.fields.push_back(ordinal->second);
  }
  if (fields_.size() > kMostFields) {
    throw Error::Failed(
        "script.too_many_fields",
        "The records have more than {most, number} different fields. Put values that name themselves inside one field.",
        kMostFields);
  }
  writer_.Write(page.records.bytes());
  extents_.push_back(std::move(extent));
  record_count_ += page.record_count;
  multiplies_rows_ = multiplies_rows_ || page.multiplies_rows;
}

class Spool::RecordReader final : public Reader {
 public:
  RecordReader(const Spool& spool, Schema columns, std::atomic<std::size_t>& next_extent)
      : spool_(spool), columns_(std::move(columns)), next_extent_(next_extent) {
    for (const Column& column : columns_) is_plain_text_.push_back(column.type == Type{Kind::kText});
  }

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    std::size_t count = 0;
    // A batch points into its extent, so it ends where that does.
    for (; count < capacity && (rest_ != nullptr || (count == 0 && Load())); ++count, ++rest_) {
      ++number_;
      std::size_t field = 0;
      for (const Packed value : (*rest_).Items()) {
        if (const std::size_t column = targets_[field++]; column != kNowhere) Set(value, batch, column, count);
      }
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (fields_[i] >= field) batch.columns[i].SetNull(count);
      }
    }
    return count;
  }

  std::size_t piece() const override { return piece_; }

 private:
  bool Load() {
    piece_ = next_extent_++;
    if (piece_ >= spool_.extents_.size()) return false;
    const Extent& extent = spool_.extents_[piece_];
    bytes_.resize(extent.size);
    if (spool_.reader_.ReadAt(extent.offset, bytes_) != extent.size)
      throw Error::Failed("script.spool_unreadable", "The script's records could not be read back from disk.");
    rest_ = Packed::Range<false>(bytes_);
    number_ = extent.first_record;
    targets_.assign(extent.fields.size(), kNowhere);
    fields_.assign(columns_.size(), kNowhere);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto ordinal = spool_.ordinals_.find(columns_[i].name);
      if (ordinal == spool_.ordinals_.end()) continue;
      const auto field = std::ranges::find(extent.fields, ordinal->second);
      if (field == extent.fields.end()) continue;
      fields_[i] = field - extent.fields.begin();
      targets_[fields_[i]] = i;
    }
    return true;
  }

  void Set(Packed value, Batch& batch, std::size_t column, std::size_t row) const {
    if (value.tag() == Tag::kText && is_plain_text_[column]) return batch.columns[column].LendText(row, value.Text());
    if (!Unpack(value, batch.columns[column], row, spool_.zone_))
      NoteUnreadable(batch, column, row, TextOf(value), columns_[column].name, number_);
  }

  const Spool& spool_;
  Schema columns_;
  std::vector<bool> is_plain_text_;
  std::atomic<std::size_t>& next_extent_;
  std::size_t piece_ = 0;
  std::string bytes_;
  Packed::Range<false> rest_{""};
  std::int64_t number_ = 0;
  std::vector<std::size_t> targets_;  // For each of the extent's fields, its column.
  std::vector<std::size_t> fields_;   // For each column, its field in the extent.
};

class Spool::RecordScan final : public Scan {
 public:
  RecordScan(const Spool& spool, Schema columns) : spool_(spool), columns_(std::move(columns)) {}

  // A few extents stay on one thread, and so in their order.
  std::size_t MostReaders() const override { return 1 + (spool_.extents_.size() / 64); }
  std::unique_ptr<Reader> NewReader() override {
    return std::make_unique<RecordReader>(spool_, columns_, next_extent_);
  }

 private:
  const Spool& spool_;
  Schema columns_;
  std::atomic<std::size_t> next_extent_ = 0;
};

class Spool::Records final : public ScannedSource {
 public:
  Records(std::shared_ptr<const Spool> spool, Schema schema) : spool_(std::move(spool)), schema_(std::move(schema)) {}

  Message Describe() const override { return Message("script.records", "a script's records"); }
  const Schema& schema() const override { return schema_; }
  std::int64_t EstimateRowCount() const override { return spool_->record_count_; }
  std::unique_ptr<Scan> StartScan(const ScanRequest& request) override {
    return std::make_unique<RecordScan>(*spool_, Pick(schema_, request.columns));
  }

 private:
  std::shared_ptr<const Spool> spool_;
  Schema schema_;
};

std::unique_ptr<ScannedSource> Spool::Read(std::shared_ptr<const Spool> spool, Schema schema) {
  return std::make_unique<Records>(std::move(spool), std::move(schema));
}

}  // namespace millrace::scripts
