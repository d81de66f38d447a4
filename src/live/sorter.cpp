#include "live/sorter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/number.h"

namespace millrace::live {
namespace {

constexpr std::size_t kRunBytes = std::size_t{8} << 20U;
constexpr std::size_t kChunkBytes = std::size_t{32} << 10U;
constexpr std::size_t kPrefetchedItems = 12;

struct SortedEntry {
  std::string_view key;
  std::string_view value;

  const char* end() const { return value.data() + value.size(); }
};

[[gnu::always_inline]] inline SortedEntry EntryAt(const char* at) {
  const std::size_t key_size = ReadVarint(at);
  const std::size_t value_size = ReadVarint(at);
  return {{at, key_size}, {at + key_size, value_size}};
}

// The first 16 bytes of a key, filled up with zeros, as a number. So many bytes must be readable at the key's start.
[[gnu::always_inline]] inline Uint128 StartOfKey(std::string_view key) {
  std::array<std::uint64_t, 2> words{};
  std::memcpy(words.data(), key.data(), sizeof words);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  const Uint128 bits = (Uint128{__builtin_bswap64(words[0])} << 64U) | __builtin_bswap64(words[1]);
  return key.size() >= sizeof words ? bits : bits & ~(~Uint128{0} >> (8 * key.size()));
}

}  // namespace

class Sorter::MemoryPass final : public Entries {
 public:
  explicit MemoryPass(const Sorter& sorter) : sorter_(sorter) { Next(); }

  void Next() override {
    has_ended_ = next_ == sorter_.items_.size();
    if (has_ended_) return;
    const SortedEntry entry = EntryAt(sorter_.bytes_.data() + sorter_.items_[next_++].offset);
    key_ = entry.key;
    value_ = entry.value;
  }

 private:
  const Sorter& sorter_;
  std::size_t next_ = 0;
};

class Sorter::RunPass final : public Entries {
 public:
  RunPass(const File& file, Run run) : file_(file), run_(run) { Next(); }

  void Next() override {
    has_ended_ = next_ == chunk_.size() && run_.start == run_.end;
    if (has_ended_) return;
    if (next_ == chunk_.size()) Load();
    const SortedEntry entry = EntryAt(chunk_.data() + next_);
    key_ = entry.key;
    value_ = entry.value;
    next_ = entry.end() - chunk_.data();
  }

 private:
  [[gnu::noinline]] void Load() {
    std::uint64_t size = 0;
    run_.start += file_.ReadAt(run_.start, {reinterpret_cast<char*>(&size), sizeof size});
    chunk_.Truncate();
    run_.start += file_.ReadAt(run_.start, {chunk_.Extend(size), size});
    next_ = 0;
  }

  const File& file_;
  Run run_;
  Bytes chunk_;
  std::size_t next_ = 0;
};

class Sorter::MergePass final : public Entries {
 public:
  MergePass(const File& file, const std::vector<Run>& runs) {
    passes_.reserve(runs.size());
    for (const Run& run : runs) {
      RunPass& pass = passes_.emplace_back(file, run);
      heap_.push_back({StartOfKey(pass.key()), &pass});
    }
    std::ranges::sort(heap_, ComesFirst);
    Show();
  }

  [[gnu::flatten]] void Next() override {
    Head head = heap_[0];
    head.pass->Next();
    if (head.pass->HasEnded()) {
      head = heap_.back();
      heap_.pop_back();
    } else {
      head.start = StartOfKey(head.pass->key());
    }
    std::size_t at = 0;
    for (std::size_t child = 1; child < heap_.size(); at = child, child = (2 * at) + 1) {
      if (child + 1 < heap_.size() && ComesFirst(heap_[child + 1], heap_[child])) ++child;
      if (ComesFirst(head, heap_[child])) break;
      heap_[at] = heap_[child];
    }
    if (!heap_.empty()) heap_[at] = head;
    Show();
  }

 private:
  // A run, with the start of its next key.
  struct Head {
    Uint128 start = 0;
    RunPass* pass = nullptr;
  };

  static bool ComesFirst(const Head& a, const Head& b) {
    if (a.start != b.start) return a.start < b.start;
    const int order = a.pass->key().compare(b.pass->key());
    return order != 0 ? order < 0 : a.pass < b.pass;
  }

  void Show() {
    has_ended_ = heap_.empty();
    if (has_ended_) return;
    key_ = heap_[0].pass->key();
    value_ = heap_[0].pass->value();
  }

  std::vector<RunPass> passes_;  // In the order of the runs.
  std::vector<Head> heap_;
};

void Sorter::Add(std::string_view key, std::string_view value) {
  const std::size_t offset = bytes_.size();
  bytes_.AddVarint(key.size());
  bytes_.AddVarint(value.size());
  char* const at = bytes_.Extend(key.size() + value.size());
  CopyBytes(key, at);
  CopyBytes(value, at + key.size());
  items_.push_back({.offset = offset});
  ++count_;
  if (bytes_.size() + (items_.size() * sizeof(Item)) >= kRunBytes) Spill();
}

bool Sorter::ComesFirstByTail(const Item& a, const Item& b) const {
  const int order = EntryAt(bytes_.data() + a.offset).key.compare(EntryAt(bytes_.data() + b.offset).key);
  return order != 0 ? order < 0 : a.offset < b.offset;
}

// Many items are first dealt out by the leading bits in which they differ, which leaves short ranges to compare.
void Sorter::Sort(std::span<Item> items, std::vector<Item>& spare) const {
  constexpr std::size_t kFewItems = 200;
  constexpr int kDigitBits = 11;
  const auto start_of = [](const Item& item) { return (Uint128{item.high} << 64U) | item.low; };
  const auto comes_first = [&](const Item& a, const Item& b) {
    return start_of(a) != start_of(b) ? start_of(a) < start_of(b) : ComesFirstByTail(a, b);
  };
  if (std::ranges::is_sorted(items, comes_first)) return;
  Uint128 differing = 0;
  for (const Item& item : items) differing |= start_of(item) ^ start_of(items[0]);
  if (items.size() < kFewItems || differing == 0) return static_cast<void>(std::ranges::sort(items, comes_first));

  const auto high = static_cast<std::uint64_t>(differing >> 64U);
  const int width = high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<std::uint64_t>(differing));
  const auto digit_of = [&, shift = std::max(width - kDigitBits, 0)](const Item& item) {
    return static_cast<std::size_t>(start_of(item) >> shift) % (1U << kDigitBits);
  };
  std::vector<std::size_t> ends((1U << kDigitBits) + 1);
  for (const Item& item : items) ++ends[digit_of(item) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  spare.assign(items.begin(), items.end());
  for (const Item& item : spare) items[ends[digit_of(item)]++] = item;
  for (std::size_t start = 0; const std::size_t end : ends) {
    if (end > start + 1) Sort(items.subspan(start, end - start), spare);
    start = end;
  }
}

void Sorter::Sort() {
  for (Item& item : items_) {
    const Uint128 start = StartOfKey(EntryAt(bytes_.data() + item.offset).key);
    item.high = static_cast<std::uint64_t>(start >> 64U);
    item.low = static_cast<std::uint64_t>(start);
  }
  Sort(items_, spare_);
}

void Sorter::Spill() {
  if (items_.empty()) return;
  if (!writer_) {
    const PendingFile file(folder_ / ("changes-" + RandomName()));
    writer_.emplace(File::Create(file.path()));
    reader_.emplace(File::OpenToRead(file.path()));
  }
  File& file = *writer_;
  Sort();
  const std::uint64_t start = runs_.empty() ? 0 : runs_.back().end;
  // Entries that come in order make one run, which needs no merging.
  if (runs_.empty() || EntryAt(bytes_.data() + items_[0].offset).key < last_key_) runs_.push_back({start, start});
  Bytes chunk;
  chunk.Extend(sizeof(std::uint64_t));
  for (std::size_t ahead = kPrefetchedItems; const Item& item : items_) {
    if (ahead < items_.size()) __builtin_prefetch(bytes_.data() + items_[ahead++].offset);
    const char* at = bytes_.data() + item.offset;
    chunk.Add({at, EntryAt(at).end()});
    if (chunk.size() < kChunkBytes && &item != &items_.back()) continue;
    const std::uint64_t size = chunk.size() - sizeof size;
    std::memcpy(chunk.data(), &size, sizeof size);
    file.Write(chunk.view());
    runs_.back().end += chunk.size();
    chunk.Truncate(sizeof size);
  }
  last_key_ = EntryAt(bytes_.data() + items_.back().offset).key;
  bytes_.Truncate();
  items_.clear();
}

void Sorter::Finish() {
  runs_.empty() ? Sort() : Spill();
  spare_ = std::vector<Item>();
  if (runs_.empty()) return;
  bytes_ = {};
  items_.shrink_to_fit();
}

std::unique_ptr<Entries> Sorter::Read() const {
  if (!reader_) return std::make_unique<MemoryPass>(*this);
  if (runs_.size() == 1) return std::make_unique<RunPass>(*reader_, runs_[0]);
  return std::make_unique<MergePass>(*reader_, runs_);
}

}  // namespace millrace::live
