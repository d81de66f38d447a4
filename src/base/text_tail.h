#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace millrace {

// Appends many small pieces to a string, at a fraction of the cost of the string's own functions. While it lives, the
// string has spare bytes at its end and must be left alone.
class TextTail {
 public:
  explicit TextTail(std::string& text) : text_(text), next_(text.data() + text.size()), end_(next_) {}
  TextTail(const TextTail&) = delete;
  TextTail& operator=(const TextTail&) = delete;
  ~TextTail() { text_.resize(size()); }

  std::size_t size() const { return next_ - text_.data(); }
  std::string_view From(std::size_t start) const { return {text_.data() + start, next_}; }

  // Gives a place for up to `count` bytes. Those up to the pointer that is then passed to Keep are appended.
  char* Room(std::size_t count) {
    if (const std::size_t spare = end_ - next_; spare < count) [[unlikely]]
      Grow(count);
    return next_;
  }
  void Keep(char* end) { next_ = end; }

  void Put(char byte) {
    *Room(1) = byte;
    ++next_;
  }
  void Put(std::string_view piece) {
    PutUnless(piece, [](Bytes) { return Bytes{}; });
  }

  // Appends the piece and returns true, unless `is_special` holds for one of its bytes. That is called with 16 bytes at
  // a time, and gives what their comparisons give.
  template <typename Test>
  [[gnu::always_inline]] bool PutUnless(std::string_view piece, const Test& is_special) {
    const std::size_t size = piece.size();
    char* const to = Room(size);
    const char* const from = piece.data();
    Words found{};
    const auto look_at = [&](std::uint64_t low, std::uint64_t high) {
      found |= reinterpret_cast<Words>(is_special(reinterpret_cast<Bytes>(Words{low, high})));
    };
    // The pieces that are copied may overlap.
    if (size >= sizeof(Bytes)) {
      for (std::size_t done = 0; done < size; done += sizeof(Bytes))
        found |= reinterpret_cast<Words>(is_special(Copy<Bytes>(from, to, std::min(done, size - sizeof(Bytes)))));
    } else if (size >= 8) {
      look_at(Copy<std::uint64_t>(from, to, 0), Copy<std::uint64_t>(from, to, size - 8));
    } else if (size >= 4) {
      constexpr std::uint64_t kTwice = 0x100000001;
      look_at(Copy<std::uint32_t>(from, to, 0) * kTwice, Copy<std::uint32_t>(from, to, size - 4) * kTwice);
    } else if (size > 0) {
      constexpr std::uint64_t kFourTimes = 0x0001000100010001;
      const auto byte = [&](std::size_t at) -> std::uint64_t { return Copy<std::uint8_t>(from, to, at); };
      look_at((byte(0) | (byte(size / 2) << 8)) * kFourTimes, byte(size - 1) * 0x0101 * kFourTimes);
    }
    if ((found[0] | found[1]) != 0) return false;
    next_ += size;
    return true;
  }

  using Bytes [[gnu::vector_size(16)]] = unsigned char;

 private:
  using Words [[gnu::vector_size(16)]] = std::uint64_t;

  template <typename T>
  static T Copy(const char* from, char* to, std::size_t offset) {
    T value{};
    std::memcpy(&value, from + offset, sizeof value);
    std::memcpy(to + offset, &value, sizeof value);
    return value;
  }

  // The step doubles, so that few appends clear few bytes, and many seldom come here.
  [[gnu::noinline]] void Grow(std::size_t count) {
    constexpr std::size_t kLongestStep = 16 << 10;
    const std::size_t used = size();
    text_.resize(used + count + step_);
    step_ = std::clamp<std::size_t>(2 * step_, 64, kLongestStep);
    next_ = text_.data() + used;
    end_ = text_.data() + text_.size();
  }

  std::string& text_;
  char* next_;
  char* end_;
  std::size_t step_ = 0;
};

}  // namespace millrace
