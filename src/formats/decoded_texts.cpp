#include "formats/decoded_texts.h"

#include "base/error.h"

namespace millrace {
namespace {

constexpr std::uint64_t kStartBytes = 2 << 20;
constexpr std::uint64_t kMostBytesOfStarts = 14 << 20;  // So many stay in memory.
constexpr std::uint64_t kMostBytes = 1 << 30;

}  // namespace

void DecodedTexts::KeepWholeFiles() {
  const std::scoped_lock lock(mutex_);
  keeps_whole_files_ = true;
}

std::optional<DecodedTexts::Piece> DecodedTexts::Find(const Path& file, std::uint64_t offset) const {
  const std::scoped_lock lock(mutex_);
  const auto pieces = files_.find(file);
  if (pieces == files_.end() || !pieces->second.contains(offset)) return std::nullopt;
  const Kept& kept = pieces->second.at(offset);
  return Piece{spool_.Read(kept.extent), kept.file_offset, kept.is_last};
}

void DecodedTexts::Offer(const Path& file, std::uint64_t offset, std::string_view text, std::uint64_t file_offset,
                         bool is_last) {
  const std::scoped_lock lock(mutex_);
  const bool has_room = keeps_whole_files_ ? size_ < kMostBytes : offset < kStartBytes && size_ < kMostBytesOfStarts;
  if (is_full_ || !has_room || (text.empty() && !is_last)) return;
  std::map<std::uint64_t, Kept>& pieces = files_[file];
  const auto last = pieces.rbegin();
  if (offset != (pieces.empty() ? 0 : last->first + last->second.extent.size)) return;
  try {
    pieces.insert({offset, {spool_.Append(text), file_offset, is_last}});
    size_ += text.size();
  } catch (const Error&) {
    is_full_ = true;  // The text is then decoded again.
  }
}

}  // namespace millrace
