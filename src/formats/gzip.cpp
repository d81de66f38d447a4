#include "formats/gzip.h"

#include <isa-l/igzip_lib.h>

#include <cstdint>

namespace millrace {
namespace {

constexpr std::size_t kBufferBytes = 256 << 10;

}  // namespace

GzipWriter::GzipWriter()
    : stream_(std::make_unique<isal_zstream>()), tables_(ISAL_DEF_LVL2_DEFAULT, '\0'), packed_(kBufferBytes, '\0') {
  isal_deflate_init(stream_.get());
  stream_->gzip_flag = IGZIP_GZIP;
  stream_->level = 2;  // The greatest level is 3, but speed matters more than the last few bytes.
  stream_->level_buf = reinterpret_cast<std::uint8_t*>(tables_.data());
  stream_->level_buf_size = tables_.size();
}

GzipWriter::~GzipWriter() = default;

void GzipWriter::Write(std::string_view bytes, bool is_last, File& out) {
  do {
    const std::string_view piece = bytes.substr(0, kBufferBytes);  // The library counts in 32 bits.
    bytes.remove_prefix(piece.size());
    stream_->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(piece.data()));
    stream_->avail_in = piece.size();
    stream_->end_of_stream = is_last && bytes.empty() ? 1 : 0;
    do {
      stream_->next_out = reinterpret_cast<std::uint8_t*>(packed_.data());
      stream_->avail_out = packed_.size();
      isal_deflate(stream_.get());
      out.Write({packed_.data(), packed_.size() - stream_->avail_out});
    } while (stream_->avail_out == 0);
  } while (!bytes.empty());
}

}  // namespace millrace
