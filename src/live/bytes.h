#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::live {

// Copies bytes, and spares a few of them the call of a function.
[[gnu::always_inline]] inline void CopyBytes(std::string_view bytes, char* to) {
  const char* from = bytes.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  const std::size_t size = bytes.size();
  if (size > 16) {
    std::memcpy(to, from, size);
  } else if (size >= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size >= 4) {
    std::memcpy(to, from, 4);
    std::memcpy(to + size - 4, from + size - 4, 4);
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

// The count of leading bytes that two texts share. Keys are short, so this beats a call of memcmp.
inline std::size_t SharedSize(std::string_view a, std::string_view b) {
  const std::size_t most = std::min(a.size(), b.size());
  std::size_t size = 0;
  while (size < most && a[size] == b[size]) ++size;
  return size;
}

// Whether `a` sorts before `b`, as bytes.
inline bool IsLess(std::string_view a, std::string_view b) {
  const std::size_t shared = SharedSize(a, b);
  if (shared == b.size()) return false;
  return shared == a.size() || static_cast<unsigned char>(a[shared]) < static_cast<unsigned char>(b[shared]);
}

// A buffer for the many short appends by which state is built. Unlike those of std::string, they compile to a few
// instructions.
class Bytes {
 public:
  // So many bytes past the end may be read.
  static constexpr std::size_t kSlackBytes = 16;

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  char* data() { return room_.data(); }
  const char* data() const { return room_.data(); }
  std::string_view view() const { return {room_.data(), size_}; }
  std::string Text() const { return std::string(view()); }

  // Keeps only the first `size` bytes.
  void Truncate(std::size_t size = 0) { size_ = size; }
  // Adds `count` bytes, which the caller then sets.
  [[gnu::always_inline]] char* Extend(std::size_t count) {
    const std::size_t start = size_;
    if (start + count + kSlackBytes > room_.size()) Grow(start + count);
    size_ = start + count;
    return room_.data() + start;
  }
  [[gnu::always_inline]] void Add(char byte) { *Extend(1) = byte; }
  [[gnu::always_inline]] void Add(std::string_view bytes) { CopyBytes(bytes, Extend(bytes.size())); }
  [[gnu::always_inline]] void AddVarint(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7U) Add(static_cast<char>(number | 0x80U));
    Add(static_cast<char>(number));
  }

 private:
  [[gnu::noinline]] void Grow(std::size_t size) {
    room_.resize(std::max({2 * room_.size(), size + kSlackBytes, std::size_t{64}}));
  }

  std::vector<char> room_;
  std::size_t size_ = 0;
};

// Reads what AddVarint has added, and moves `at` past it.
[[gnu::always_inline]] inline std::uint64_t ReadVarint(const char*& at) {
  if (static_cast<unsigned char>(*at) < 0x80) return static_cast<unsigned char>(*at++);
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*at++);
    number |= static_cast<std::uint64_t>(byte & 0x7FU) << shift;
    if (byte < 0x80) return number;
  }
}

}  // namespace millrace::live
