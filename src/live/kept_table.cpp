#include "live/kept_table.h"

#include <algorithm>
#include <future>
#include <utility>

#include "base/ordinals.h"

namespace millrace::live {
namespace {

constexpr std::int64_t kManyRows = 100'000;
constexpr std::size_t kMostDifferenceBytes = std::size_t{48} << 20U;
constexpr std::size_t kDifferenceBytes = 200;  // Beside its rows.
// A place up to this is one byte. A later one is this byte, four bytes, and this byte again.
constexpr unsigned char kLongPlace = 0xFF;
constexpr std::size_t kLongPlaceBytes = 6;

std::string_view OriginOf(std::string_view id) {
  return id.substr(0, id.size() - (static_cast<unsigned char>(id.back()) == kLongPlace ? kLongPlaceBytes : 1));
}

std::string_view IdIn(const Entries& index) {
  const char* id_size = index.value().data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  return index.key().substr(index.key().size() - ReadVarint(id_size));
}

// Gives ids to rows that are sorted by their origins.
class NumberedRows final : public Entries {
 public:
  explicit NumberedRows(std::shared_ptr<const Sorter> rows) : sorter_(std::move(rows)), rows_(sorter_->Read()) {
    Show();
  }

  std::string_view origin() const { return rows_->key(); }
  void Next() override {
    rows_->Next();
    const bool has_same_origin =
        !rows_->HasEnded() && origin().size() == origin_size_ && SharedSize(origin(), id_.view()) == origin_size_;
    place_ = has_same_origin ? place_ + 1 : 0;
    Show();
  }

 private:
  [[gnu::always_inline]] void Show() {
    has_ended_ = rows_->HasEnded();
    if (has_ended_) return;
    id_.Truncate();
    id_.Add(rows_->key());
    origin_size_ = id_.size();
    if (place_ >= kLongPlace) {
      id_.Add(static_cast<char>(kLongPlace));
      for (const unsigned shift : {24U, 16U, 8U, 0U}) id_.Add(static_cast<char>(place_ >> shift));
    }
    id_.Add(static_cast<char>(std::min<std::uint32_t>(place_, kLongPlace)));
    key_ = id_.view();
    value_ = rows_->value();
  }

  std::shared_ptr<const Sorter> sorter_;
  std::unique_ptr<Entries> rows_;
  Bytes id_;
  std::size_t origin_size_ = 0;
  std::uint32_t place_ = 0;
};

std::unique_ptr<Entries> PassOver(const std::shared_ptr<Sorter>& sorted, const Store& store, TreeId tree) {
  if (sorted) return std::make_unique<NumberedRows>(sorted);
  return store.ReadAll(tree);
}

std::int64_t BytesOf(std::string_view row, bool has_index) {
  constexpr std::int64_t kIdBytes = 4;
  constexpr std::int64_t kIndexEntryBytes = 6;
  return std::ssize(row) + kIdBytes + (has_index ? kIndexEntryBytes : 0);
}

// Fills a holding's new trees with rows that come in the order of their ids, and sets its `bytes` and `key_count`.
class TableWriter {
 public:
  TableWriter(Store& store, Holding& holding, std::optional<IndexKeys> keys, const Environment& environment)
      : store_(&store),
        holding_(&holding),
        keys_(std::move(keys)),
        stop_(environment.stop),
        rows_(store.Write(holding.trees[0])),
        index_(store.Write(holding.trees[1])),
        entries_(environment.ScratchFolder()) {}

  void Add(const Entries& row) {
    rows_.Add(row.key(), row.value());
    bytes_ += BytesOf(row.value(), keys_.has_value());
    if (++count_ % 4096 == 0) ThrowIfStopped(stop_);
    if (!keys_) return;
    if (const auto entry = keys_->EntryOf(row.key(), row.value())) entries_.Add(*entry, keys_->ValueOf(row.key()));
  }

  void Finish() {
    rows_.Finish();
    Sync();
    entries_.Finish();
    std::int64_t key_count = 0;
    Bytes last_key;
    for (const auto entry = entries_.Read(); !entry->HasEnded(); entry->Next()) {
      index_.Add(entry->key(), entry->value());
      if (key_count > 0 && SharedSize(entry->key(), last_key.view()) == last_key.size()) continue;
      last_key.Truncate();
      last_key.Add(entry->key().substr(0, entry->key().size() - IdIn(*entry).size()));
      ++key_count;
    }
    index_.Finish();
    Sync();
    holding_->bytes = bytes_;
    holding_->key_count = key_count;
  }

 private:
  void Sync() {
    if (count_ >= kManyRows) store_->SyncAside();
  }

  Store* store_;
  Holding* holding_;
  std::optional<IndexKeys> keys_;  // Set if the table has an index.
  std::stop_token stop_;
  BlockWriter rows_;
  BlockWriter index_;
  Sorter entries_;
  std::int64_t count_ = 0;
  std::int64_t bytes_ = 0;
};

// Either entry may be null.
KeptTable::Difference DifferenceOf(const Entries* old, const Entries* fresh) {
  KeptTable::Difference difference;
  for (const Entries* entry : {old, fresh}) {
    if (entry == nullptr) continue;
    difference.id = entry->key();
    (entry == old ? difference.before : difference.after) = entry->value();
  }
  return difference;
}

// Goes through the entries under `start` of two passes, and calls `visit` where they differ, until that returns false.
template <typename Visit>
bool VisitDifferences(Entries& old, Entries& fresh, std::string_view start, const Visit& visit) {
  while (old.IsUnder(start) || fresh.IsUnder(start)) {
    int order = old.IsUnder(start) ? -1 : 1;
    if (order < 0 && fresh.IsUnder(start)) order = old.key().compare(fresh.key());
    const bool differs = order != 0 || old.value() != fresh.value();
    if (differs && !visit(DifferenceOf(order <= 0 ? &old : nullptr, order >= 0 ? &fresh : nullptr))) return false;
    if (order <= 0) old.Next();
    if (order >= 0) fresh.Next();
  }
  return true;
}

// Whether one of some sorted starts is that of `id`. The ids must rise from call to call.
bool IsReplaced(Entries& starts, std::string_view id) {
  while (!starts.HasEnded() && starts.key() < id && !id.starts_with(starts.key())) starts.Next();
  return !starts.HasEnded() && id.starts_with(starts.key());
}

// The next of some starts, or the next origin if that comes first.
std::string_view NextStart(const Entries& starts, const NumberedRows& fresh) {
  return starts.HasEnded() || (!fresh.HasEnded() && IsLess(fresh.origin(), starts.key())) ? fresh.origin()
                                                                                          : starts.key();
}

// Copies the stored rows under some starts. Returns false if those are more than `most`.
bool CopyRowsUnder(const Sorter& starts, TreeCursor& stored, std::size_t most, Sorter& rows) {
  if (std::cmp_greater(starts.count(), most)) return false;
  std::string start;
  for (const auto next = starts.Read(); !next->HasEnded();) {
    start = next->key();
    for (stored.Seek(start); stored.IsUnder(start); stored.Next()) {
      if (std::cmp_equal(rows.count(), most)) return false;
      rows.Add(stored.key(), stored.value());
    }
    while (next->IsUnder(start)) next->Next();
  }
  rows.Finish();
  return true;
}

Sorter ReplacedBy(const Context& context, const Changes& changes) {
  Sorter starts(context.host().environment.ScratchFolder());
  if (changes.replaced && !changes.is_whole) changes.replaced([&](std::string_view start) { starts.Add(start); });
  starts.Finish();
  return starts;
}

}  // namespace

void MakeSortedSet(std::vector<std::string>& texts) {
  if (!std::ranges::is_sorted(texts)) std::ranges::sort(texts);
  texts.erase(std::ranges::unique(texts).begin(), texts.end());
}

IndexKeys::IndexKeys(std::vector<std::size_t> key, std::optional<std::size_t> rank, bool skips_nulls)
    : parts_(std::move(key)), rank_(rank), skips_nulls_(skips_nulls), cells_(rank ? *rank + 1 : 0) {
  for (const std::size_t part : parts_) cells_.resize(std::max(cells_.size(), part + 1));
}

std::optional<std::string_view> IndexKeys::KeyOf(std::string_view row) {
  SplitRow(row, cells_);
  key_.Truncate();
  for (const std::size_t part : parts_) {
    if (cells_[part].IsNull() && skips_nulls_) return std::nullopt;
    AppendKey(cells_[part], key_);
  }
  return key_.view();
}

std::optional<std::string_view> IndexKeys::EntryOf(std::string_view id, std::string_view row) {
  if (!KeyOf(row)) return std::nullopt;
  if (rank_) key_.Add(cells_[*rank_].text);
  key_.Add(id);
  return key_.view();
}

std::string_view IndexKeys::ValueOf(std::string_view id) {
  value_.Truncate();
  value_.AddVarint(id.size());
  return value_.view();
}

KeptTable::KeptTable(Context& context, StateName name, Definition definition)
    : context_(context),
      name_(std::move(name)),
      definition_(std::move(definition)),
      store_(&context.store(name_)),
      holding_(&context.HoldingOf(name_, true)) {
  Type& stored = holding_->columns;
  for (const Column& column : columns()) {
    const std::size_t cell = cells_.emplace_back(std::ranges::find(stored.names, column.name) - stored.names.begin());
    if (cell == stored.names.size()) stored.names.push_back(column.name);
    stored.children.resize(stored.names.size());
    stored.children[cell] = column.type;
  }
  sources_.resize(stored.names.size(), kAbsent);
  for (std::size_t i = 0; i < cells_.size(); ++i) sources_[cells_[i]] = i;
  stored_.resize(sources_.size());
  split_.resize(cells_.size());
  const auto rank = definition_.rank ? std::optional(cells_[*definition_.rank]) : std::nullopt;
  keys_ = {Pick(cells_, definition_.key), rank, definition_.skips_null_keys};
}

std::size_t KeptTable::MostTouched() const {
  constexpr std::int64_t kLeast = 1000;
  constexpr std::int64_t kMost = 300'000;
  return std::clamp(holding_->row_count / 3, kLeast, kMost);
}

std::string_view KeptTable::Encode(const Batch& batch, std::size_t row, const std::vector<std::size_t>& places) {
  row_.Truncate();
  std::size_t size = 0;
  for (const std::size_t column : sources_) {
    const bool is_null = column == kAbsent || batch.columns[places[column]].IsNull(row);
    is_null ? AppendCell({}, row_) : AppendCellOf(batch.columns[places[column]], row, scratch_, row_);
    if (!is_null) size = row_.size();
  }
  return row_.view().substr(0, size);
}

const std::vector<Cell>& KeptTable::Split(std::string_view row) {
  SplitRow(row, stored_);
  for (std::size_t i = 0; i < cells_.size(); ++i) split_[i] = stored_[cells_[i]];
  return split_;
}

double KeptTable::RowsPerKey() const {
  if (holding_->row_count >= kManyRows) store_->AwaitWrites();
  return static_cast<double>(holding_->row_count) / static_cast<double>(std::max<std::int64_t>(holding_->key_count, 1));
}

void KeptTable::Update(const Changes& changes, const std::vector<std::size_t>& places) {
  constexpr std::int64_t kLeastToReadAside = 100;
  const Sorter replaced = ReplacedBy(context_, changes);
  const std::shared_ptr<Sorter> rows = context_.NewSorter();
  // The rows that are replaced are read while the engine computes the new ones.
  std::future<std::shared_ptr<Sorter>> earlier;
  if (changes.has_rows && replaced.count() >= kLeastToReadAside && !holding_->trees.empty()) {
    earlier = std::async(std::launch::async,
                         [&replaced, stored = ReadEarlier(), into = context_.NewSorter(), most = MostTouched()] {
                           return CopyRowsUnder(replaced, *stored, most, *into) ? into : nullptr;
                         });
  }
  if (changes.has_rows) {
    std::vector<std::size_t> wanted = places;
    wanted.push_back(changes.origin);
    const std::vector<std::size_t> in_turn = OrdinalsFrom(0, places.size());
    context_.ForEachRow(changes.rows.Select(Pick(changes.rows.Columns(), wanted)),
                        [&](const Batch& batch, std::size_t row) {
                          rows->Add(batch.columns.back().Text(row), Encode(batch, row, in_turn));
                        });
  }
  rows->Finish();
  if (earlier.valid()) replaced_rows_ = earlier.get();
  Update(rows, replaced, changes.is_whole);
}

void KeptTable::Update(const std::shared_ptr<Sorter>& rows, const Sorter& replaced, bool is_whole) {
  const bool is_new = holding_->trees.empty();
  if (is_new && !is_whole) context_.host().lose(name_.node);
  std::vector<Type> key_types;
  std::vector<std::string> key_names;
  for (const Column& column : Pick(columns(), definition_.key)) {
    key_types.push_back(column.type);
    key_names.push_back(column.name);
  }
  if (HasIndex()) key_names.emplace_back(definition_.rank ? "ranked" : "indexed");
  const bool replaces_all = is_whole || holding_->row_count == 0;
  const bool is_retyped = !key_types.empty() && context_.CompareKeyTypes(name_, key_types, replaces_all);
  const bool is_rekeyed = std::exchange(holding_->notes, key_names) != key_names;
  if (is_rekeyed && !replaces_all) context_.host().lose(name_.node);
  if (is_new || is_retyped || is_rekeyed || !Compare(rows, replaced, is_whole))
    return Rebuild(rows, replaced, is_whole);
  ApplyDifferences();
}

bool KeptTable::Compare(const std::shared_ptr<Sorter>& rows, const Sorter& replaced, bool is_whole) {
  std::size_t bytes = 0;
  const auto note = [&](Difference difference) {
    bytes += kDifferenceBytes + (difference.before ? difference.before->size() : 0) +
             (difference.after ? 2 * difference.after->size() : 0);
    differences_.push_back(std::move(difference));
    return differences_.size() <= MostTouched() && bytes <= kMostDifferenceBytes;
  };
  const std::unique_ptr<TreeCursor> old = store_->Read(holding_->trees[0]);
  const std::unique_ptr<Entries> starts = replaced.Read();
  const std::unique_ptr<Entries> known = replaced_rows_ ? replaced_rows_->Read() : nullptr;
  NumberedRows fresh(rows);
  for (std::string start; is_whole || !starts->HasEnded() || !fresh.HasEnded(); is_whole = false) {
    ThrowIfStopped(context_.host().environment.stop);
    if (!is_whole) start = NextStart(*starts, fresh);
    const bool is_known = known && !starts->HasEnded() && starts->key() == start;
    while (is_known && !known->HasEnded() && IsLess(known->key(), start)) known->Next();
    if (!is_known) old->Seek(start);
    if (!VisitDifferences(is_known ? *known : *old, fresh, start, note)) return false;
    while (starts->IsUnder(start)) starts->Next();
  }
  return true;
}

void KeptTable::ApplyDifferences() {
  if (differences_.empty()) return;
  Edits& rows = store_->EditsOf(holding_->trees[0]);
  Edits& index = store_->EditsOf(holding_->trees[1]);
  for (const auto& [id, before, after] : differences_) {
    rows.emplace_hint(rows.end(), id, after);
    holding_->row_count += static_cast<int>(after.has_value()) - static_cast<int>(before.has_value());
    holding_->bytes += (after ? BytesOf(*after, HasIndex()) : 0) - (before ? BytesOf(*before, HasIndex()) : 0);
    if (!HasIndex()) continue;
    const std::string old_entry(before ? keys_.EntryOf(id, *before).value_or("") : "");
    const std::string_view new_entry = after ? keys_.EntryOf(id, *after).value_or("") : "";
    if (new_entry == old_entry) continue;
    if (!new_entry.empty()) index[std::string(new_entry)] = keys_.ValueOf(id);
    if (!old_entry.empty()) index[old_entry] = std::nullopt;
  }
}

void KeptTable::Rebuild(const std::shared_ptr<Sorter>& rows, const Sorter& replaced, bool is_whole) {
  differences_ = {};
  is_rebuilt_ = true;
  if (!holding_->trees.empty()) former_ = holding_->trees[0];
  holding_->trees = {store_->NewTree(), store_->NewTree()};
  holding_->row_count = holding_->bytes = 0;

  holding_->key_count = 0;
  TableWriter writer(*store_, *holding_, HasIndex() ? std::optional(keys_) : std::nullopt, context_.host().environment);
  if (is_whole) {
    sorted_ = rows;
    holding_->row_count = rows->count();
    // The steps that follow go through all rows, which they read from the sorter, so a large table is written
    // meanwhile.
    const auto write = [rows, own = std::make_shared<TableWriter>(std::move(writer))] {
      for (NumberedRows row(rows); !row.HasEnded(); row.Next()) own->Add(row);
      own->Finish();
    };
    return rows->count() < kManyRows ? write() : store_->WriteAside(write);
  }
  const auto write = [&](const Entries& entry) {
    writer.Add(entry);
    ++holding_->row_count;
  };
  const std::unique_ptr<TreeCursor> old = store_->ReadAll(former_.value_or(0));
  const std::unique_ptr<Entries> starts = replaced.Read();
  for (NumberedRows fresh(rows); !fresh.HasEnded() || !old->HasEnded();) {
    if (old->HasEnded() || (!fresh.HasEnded() && fresh.origin() <= old->key())) {
      while (old->IsUnder(fresh.origin())) old->Next();
      write(fresh);
      fresh.Next();
    } else {
      if (!IsReplaced(*starts, old->key())) write(*old);
      old->Next();
    }
  }
  writer.Finish();
}

std::unique_ptr<Entries> KeptTable::ReadAll() const { return PassOver(sorted_, *store_, holding_->trees[0]); }

void KeptTable::ForEachDifference(const std::function<void(const Difference&)>& visit) const {
  for (const Difference& difference : differences_) visit(difference);
  if (!is_rebuilt_) return;
  VisitDifferences(*store_->ReadAll(former_.value_or(0)), *ReadAll(), "", [&](const Difference& difference) {
    visit(difference);
    return true;
  });
}

bool KeptTable::FindIds(const std::vector<std::string>& keys, std::size_t most, std::vector<std::string>& ids) const {
  if (is_rebuilt_) store_->AwaitWrites();
  const std::unique_ptr<TreeCursor> entries = store_->Read(holding_->trees[HasIndex() ? 1 : 0]);
  const std::size_t most_ids = ids.size() + std::max(MostTouched(), 2 * keys.size());
  for (const std::string& key : keys) {
    entries->Seek(key);
    for (std::size_t count = 0; count < most && entries->IsUnder(key); ++count, entries->Next()) {
      if (ids.size() == most_ids) return false;
      ids.emplace_back(HasIndex() ? IdIn(*entries) : entries->key());
    }
  }
  return true;
}

std::shared_ptr<Sorter> KeptTable::Fetch(std::vector<std::string>& ids) const {
  if (is_rebuilt_) store_->AwaitWrites();
  MakeSortedSet(ids);
  std::shared_ptr<Sorter> rows = context_.NewSorter();
  const std::unique_ptr<TreeCursor> entries = store_->Read(holding_->trees[0]);
  for (const std::string& id : ids) {
    if (!entries->Find(id)) context_.host().lose(name_.node);
    rows->Add(id, entries->value());
  }
  rows->Finish();
  return rows;
}

std::shared_ptr<Sorter> KeptTable::RowsLeftBy(const Changes& changes) const {
  std::shared_ptr<Sorter> rows = context_.NewSorter();
  if (changes.is_whole || holding_->row_count == 0) return rows;
  const Sorter replaced = ReplacedBy(context_, changes);
  const std::unique_ptr<Entries> starts = replaced.Read();
  for (const auto row = ReadAll(); !row->HasEnded(); row->Next()) {
    if (!IsReplaced(*starts, row->key())) rows->Add(OriginOf(row->key()), row->value());
  }
  rows->Finish();
  return rows;
}

Rel KeptTable::Scan(const std::shared_ptr<Sorter>& rows) const { return context_.Scan(name_, columns(), cells_, rows); }

Changes KeptTable::Differing() const {
  const std::shared_ptr<Sorter> rows = context_.NewSorter();
  std::vector<std::string> ids;
  for (const auto& [id, before, after] : differences_) {
    if (before) ids.push_back(id);
    if (after) rows->Add(id, *after);
  }
  rows->Finish();
  const Rel scan = is_rebuilt_ ? ScanAll() : Scan(rows);
  return {.rows = scan,
          .places = OrdinalsFrom(0, cells_.size()),
          .origin = cells_.size(),
          .has_rows = scan->op != Rel::Op::kEmpty,
          .is_whole = is_rebuilt_,
          .replaced = Naming(std::move(ids))};
}

Rel KeptTable::ScanAll() const {
  return context_.Scan(
      name_, columns(), cells_, holding_->row_count,
      [sorted = sorted_, store = store_, tree = holding_->trees[0]] { return PassOver(sorted, *store, tree); });
}

}  // namespace millrace::live
