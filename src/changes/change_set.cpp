#include "changes/change_set.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

namespace millrace::changes {
namespace {

constexpr std::size_t kEntryBytes = 200;     // Beside its row.
constexpr std::size_t kRowsAtOnce = 256;     // From the file, or from the source.
constexpr std::string_view kNoOrigin = "-";  // No packed row is so short.

bool LacksValues(Packed row) {
  if (row.tag() != Tag::kList) return false;
  auto value = row.Items();
  while (value != nullptr && (*value).tag() != Tag::kKept) ++value;
  return value != nullptr;
}

// `row`, with each value that it lacks taken from `other`.
Packer Completed(Packed row, Packed other) {
  Packer out;
  const std::size_t opened = out.Open(Tag::kList);
  auto others = other.Items();
  for (const Packed value : row.Items()) {
    out.Copy(value.tag() == Tag::kKept ? *others : value);
    ++others;
  }
  out.Close(opened);
  return out;
}

}  // namespace

std::string TableChanges::KeyOf(Packed row) const {
  if (!table_.shape.is_key_unique) return std::string(row.bytes());
  if (row.tag() == Tag::kStruct) return std::string(row.Find(table_.shape.key[0]).value_or(row).bytes());
  std::string key;
  for (const std::size_t ordinal : key_) {
    auto value = row.Items();
    for (std::size_t i = 0; i < ordinal; ++i) ++value;
    key += (*value).bytes();
  }
  return key;
}

TableChanges::Entry& TableChanges::EntryFor(std::string key) {
  const auto [found, is_new] = indexes_.try_emplace(std::move(key), entries_.size());
  if (!is_new) return entries_[found->second];
  Entry& entry = entries_.emplace_back();
  bytes_ += kEntryBytes + found->first.size();
  if (lookup_ && lookup_->BindBlob(1, found->first).Step()) {
    entry = {std::string(lookup_->Blob(0)), std::string(lookup_->Text(1)), lookup_->Integer(2)};
    entry.origin = lookup_->Blob(3);
    bytes_ += entry.row.size() + entry.origin.size();
  }
  if (lookup_) lookup_->Reset();
  return entry;
}

std::size_t TableChanges::Enter(Packed row, std::int64_t count, const std::string& hint, Micros time) {
  Entry& entry = EntryFor(KeyOf(row));
  bytes_ += row.bytes().size() - entry.row.size();
  entry.row = row.bytes();
  entry.hint = hint;
  entry.time = time;
  entry.count = table_.shape.is_key_unique ? count : entry.count + count;
  return &entry - entries_.data();
}

void TableChanges::Add(std::optional<Packed> before, std::optional<Packed> after, const std::string& hint,
                       Micros time) {
  ++change_count_;
  Packer completed;
  if (after && !hint.empty()) {
    if (before) after = (completed = Completed(*after, *before)).At();
    if (table_.shape.is_key_unique) {
      const Entry& earlier = EntryFor(KeyOf(before.value_or(*after)));
      if (earlier.count > 0) after = (completed = Completed(*after, Packed(earlier.row.data()))).At();
    }
  }
  const std::size_t from = before ? Enter(*before, -1, "", time) : SIZE_MAX;
  const std::size_t to = after ? Enter(*after, 1, !hint.empty() && LacksValues(*after) ? hint : "", time) : SIZE_MAX;
  if (!before || from == to || !table_.shape.is_key_unique) return;
  const std::string origin = std::exchange(entries_[from].origin, kNoOrigin);
  if (!after) return;
  entries_[to].origin = origin.empty() ? before->bytes() : origin;
  bytes_ += entries_[to].origin.size();
  has_moves_ = true;
}

bool TableChanges::CanAbsorb(const TableChanges& later) const {
  const auto is_plain = [](const TableChanges& changes) {
    return !changes.file_ && !changes.was_emptied_ && changes.alteration.kind == Alteration::Kind::kFollowed;
  };
  return is_plain(*this) && is_plain(later) &&
         std::ranges::none_of(later.indexes_, [&](const auto& entry) { return indexes_.contains(entry.first); });
}

void TableChanges::Absorb(TableChanges& later) {
  for (const auto& [key, index] : later.indexes_) indexes_.emplace(key, entries_.size() + index);
  std::ranges::move(later.entries_, std::back_inserter(entries_));
  change_count_ += later.change_count_;
  bytes_ += later.bytes_;
  has_moves_ = has_moves_ || later.has_moves_;
}

std::vector<Micros> TableChanges::CommitTimes() const {
  std::vector<Micros> times;
  for (Progress at; const Entry* entry = EntryAt(at); ++at.next)  // NOLINT(readability-implicit-bool-conversion)
    times.insert(times.end(), std::abs(entry->count), entry->time);
  return times;
}

void TableChanges::Empty() {
  entries_.clear();
  indexes_.clear();
  lookup_.reset();
  file_.reset();
  bytes_ = 0;
  ++change_count_;
  was_emptied_ = true;
}

void TableChanges::Spill() {
  if (entries_.empty()) return;
  if (!file_) {
    const PendingFile path(folder_ / ("changes-" + RandomName()));
    file_ =
        std::make_unique<sqlite::Database>(path.path(), sqlite::Database::Access::kWrite,
                                           Message("changes.spill_file", "The file that holds a large transaction"));
    file_->Execute(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000; BEGIN;"
        "CREATE TABLE changes (key BLOB UNIQUE, row BLOB, hint TEXT, count INTEGER, origin BLOB)");
    lookup_.emplace(file_->Prepare("SELECT row, hint, count, origin FROM changes WHERE key = ?"));
  }
  Flush();
}

void TableChanges::Flush() {
  sqlite::Statement store = file_->Prepare("REPLACE INTO changes VALUES (?, ?, ?, ?, ?)");
  std::vector<const std::string*> keys(entries_.size());
  for (const auto& [key, index] : indexes_) keys[index] = &key;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    store.BindBlob(1, *keys[i]).BindBlob(2, entry.row).Bind(3, entry.hint).Bind(4, entry.count);
    store.BindBlob(5, entry.origin).Run();
  }
  entries_.clear();
  indexes_.clear();
  bytes_ = 0;
}

std::vector<TableChanges::Entry> TableChanges::PageAfter(std::int64_t rowid, const char* condition) const {
  constexpr std::size_t kPageBytes = 8 << 20;
  const std::scoped_lock lock(file_mutex_);
  std::vector<Entry> page;
  sqlite::Statement row = file_->Prepare(
      fmt::format("SELECT row, hint, count, rowid, origin FROM changes WHERE rowid > ? AND {} ORDER BY rowid",
                  condition),
      rowid);
  for (std::size_t bytes = 0; bytes < kPageBytes && page.size() < kRowsAtOnce && row.Step();
       bytes += page.back().row.size())
    page.push_back({std::string(row.Blob(0)), std::string(row.Text(1)), row.Integer(2), row.Integer(3), 0,
                    std::string(row.Blob(4))});
  return page;
}

// A row that is not found has gone since, and a later change says so.
void TableChanges::Fill(LoggedTable& table, const std::vector<Entry*>& entries) {
  std::vector<std::string> hints;
  for (Entry* entry : entries) {
    hints.push_back(std::exchange(entry->hint, ""));
    entry->count = -entry->count;
  }
  table.Reread(hints, [&](std::size_t index, Packed present) {
    Entry& entry = *entries.at(index);
    entry.row = Completed(Packed(entry.row.data()), present).bytes();
    entry.count = std::abs(entry.count);
  });
}

void TableChanges::Complete(LoggedTable& table) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  std::vector<Entry*> lacking;
  for (std::size_t i = 0; !file_ && i < entries_.size(); ++i) {
    if (entries_[i].count > 0 && !entries_[i].hint.empty()) lacking.push_back(&entries_[i]);
    if (lacking.empty() || (lacking.size() < kRowsAtOnce && i + 1 < entries_.size())) continue;
    Fill(table, lacking);
    for (const Entry* entry : std::exchange(lacking, {})) bytes_ += entry->row.size();
    if (bytes_ > kMostBytes) Spill();
  }
  if (!file_) return;
  Flush();
  sqlite::Statement store = file_->Prepare("UPDATE changes SET row = ?, count = ?, hint = '' WHERE rowid = ?");
  const char* condition = "count > 0 AND hint <> ''";
  for (auto page = PageAfter(0, condition); !page.empty(); page = PageAfter(page.back().rowid, condition)) {
    lacking.clear();
    for (Entry& entry : page) lacking.push_back(&entry);
    Fill(table, lacking);
    for (const Entry& entry : page) store.BindBlob(1, entry.row).Bind(2, entry.count).Bind(3, entry.rowid).Run();
  }
}

const TableChanges::Entry* TableChanges::EntryAt(Progress& at) const {
  if (file_ && at.next == at.page.size() && !at.has_ended) {
    at = {PageAfter(at.page.empty() ? 0 : at.page.back().rowid, "true")};
    at.has_ended = at.page.empty();
  }
  const std::vector<Entry>& entries = file_ ? at.page : entries_;
  return at.next < entries.size() ? &entries[at.next] : nullptr;
}

NextRow TableChanges::Rows(Which which) const {
  return [this, which, at = Progress()]() mutable -> std::optional<Packed> {
    for (; const Entry* entry = EntryAt(at); ++at.next, at.given = 0) {
      const bool wants_moved = which == Which::kMovedFrom || which == Which::kMovedTo;
      if (wants_moved && entry->origin.size() <= kNoOrigin.size()) continue;
      const bool is_wanted = which == Which::kAll || (entry->count > 0) == (which != Which::kGone);
      if (is_wanted && at.given++ < std::abs(entry->count))
        return Packed((which == Which::kMovedFrom ? entry->origin : entry->row).data());
    }
    return std::nullopt;
  };
}

}  // namespace millrace::changes
