#include "sqldb/lookalikes.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "base/text.h"
#include "load/keyed_rows.h"

namespace millrace::sqldb {
namespace {

std::uint64_t HashOfBytes(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

std::uint64_t HashOfNumber(Int128 number) {
  return HashOfBytes({reinterpret_cast<const char*>(&number), sizeof number});
}

std::uint64_t HashOfText(std::string_view text, std::string& buffer) {
  buffer = text.substr(0, text.find_last_not_of(' ') + 1);
  bool is_ascii = true;
  for (char& c : buffer) {
    is_ascii = is_ascii && static_cast<unsigned char>(c) < 0x80;
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return is_ascii ? HashOfBytes(buffer) : HashOfBytes(FoldCase(buffer));
}

std::uint64_t HashOfPart(const Vector& values, std::size_t row, std::string& buffer) {
  const Kind kind = values.type().kind;
  if (kind == Kind::kInteger || kind == Kind::kDecimal) return HashOfNumber(values.Exact(row));
  if (kind == Kind::kUuid) return HashOfNumber(values.Get<Int128>(row));
  if (kind == Kind::kDate) return HashOfNumber(values.Get<Days>(row));
  if (values.type().HasDate()) return HashOfNumber(values.Get<Micros>(row));
  return kind == Kind::kText ? HashOfText(values.Text(row), buffer)
                             : HashOfBytes(KeyText(kind, values, row).value_or(""));
}

// Calls `take` with the hash of each key that has no NULL and with its row's number, for as long as that returns true.
template <typename Take>
bool VisitKeys(const Rel& rows, Evaluator& evaluator, const Take& take) {
  std::string buffer;
  const auto stream = evaluator.Stream(rows);
  while (const Batch* batch = stream->Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      std::uint64_t hash = 0;
      bool has_null = false;
      for (std::size_t i = 0; i + 1 < batch->columns.size() && !has_null; ++i) {
        has_null = batch->columns[i].IsNull(row);
        if (!has_null) hash = (hash * 31) + HashOfPart(batch->columns[i], row, buffer);
      }
      if (!has_null && !take(hash, batch->columns.back().Get<std::int64_t>(row))) return false;
    }
  }
  return true;
}

// A Bloom filter that has all bits of a hash in one word.
class SeenHashes {
 public:
  explicit SeenHashes(std::int64_t count)
      : words_(std::bit_ceil(std::clamp<std::size_t>(static_cast<std::size_t>(count) / 3, 1, kMostWords))) {}

  // Returns true if the hash has been added before, and rarely for another.
  bool Add(std::uint64_t hash) {
    std::uint64_t bits = 0;
    for (const int shift : {40, 46, 52, 58}) bits |= std::uint64_t{1} << ((hash >> shift) % 64);
    std::uint64_t& word = words_[hash & (words_.size() - 1)];
    return (std::exchange(word, word | bits) & bits) == bits;
  }

 private:
  static constexpr std::size_t kMostWords = 8 << 20;
  std::vector<std::uint64_t> words_;
};

}  // namespace

// The first pass finds the hashes that may repeat, and the second the rows that have those.
std::optional<std::vector<std::int64_t>> FindLookalikes(const Rel& rows, std::int64_t row_count, Evaluator& evaluator) {
  const std::int64_t most = std::min<std::int64_t>(row_count / 8, 1'000'000);
  std::unordered_map<std::uint64_t, std::int64_t> suspects;  // The number of the first row with each hash, or 0.
  SeenHashes seen(row_count);
  const auto suspect = [&](std::uint64_t hash, std::int64_t /*number*/) {
    if (seen.Add(hash)) suspects.emplace(hash, 0);
    return std::ssize(suspects) <= most;
  };
  if (!VisitKeys(rows, evaluator, suspect)) return std::nullopt;
  constexpr std::int64_t kListed = -1;
  std::vector<std::int64_t> numbers;
  const auto list = [&](std::uint64_t hash, std::int64_t number) {
    const auto found = suspects.find(hash);
    if (found == suspects.end()) return true;
    const std::int64_t first = std::exchange(found->second, found->second == 0 ? number : kListed);
    if (first > 0) numbers.push_back(first);
    if (first != 0) numbers.push_back(number);
    return std::ssize(numbers) <= 2 * most;
  };
  if (!suspects.empty() && !VisitKeys(rows, evaluator, list)) return std::nullopt;
  return numbers;
}

}  // namespace millrace::sqldb
