#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "sdk/spool.h"

namespace millrace {

// The text of an input's files that are compressed or in another encoding, kept so that it need not be decoded again.
// The start of a file is read several times, to find its dialect, header and types. Safe from any thread.
class DecodedTexts {
 public:
  struct Piece {
    std::string text;
    std::uint64_t file_offset = 0;  // How many of the file's own bytes had been read by its end.
    bool is_last = false;
  };

  explicit DecodedTexts(const Environment& environment) : spool_(environment) {}

  // From now on whole files are kept too, as far as there is room. Call it before a pass that another will follow.
  void KeepWholeFiles();

  // The file's piece that starts at `offset` in its text, if that has been kept.
  std::optional<Piece> Find(const Path& file, std::uint64_t offset) const;
  // Offers the piece at `offset`, which is kept only if it follows those that are.
  void Offer(const Path& file, std::uint64_t offset, std::string_view text, std::uint64_t file_offset, bool is_last);

 private:
  struct Kept {
    Spool::Extent extent;
    std::uint64_t file_offset = 0;
    bool is_last = false;
  };

  mutable std::mutex mutex_;
  Spool spool_;
  std::uint64_t size_ = 0;
  bool keeps_whole_files_ = false;
  bool is_full_ = false;
  std::map<Path, std::map<std::uint64_t, Kept>> files_;
};

}  // namespace millrace
