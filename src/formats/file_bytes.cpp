#include "formats/file_bytes.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

namespace millrace {

// One library's stream of compressed members.
class Decompressor {
 public:
  enum class Step : std::uint8_t { kGoesOn, kMemberEnded, kDamaged, kWindowTooLarge };

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Takes some of `in` and fills some of `out`, and leaves the rest of each. Neither has more than 4 GB.
  virtual Step Run(std::string_view& in, std::span<char>& out) = 0;
};

namespace {

class Gunzip final : public Decompressor {
 public:
  Gunzip() { Start(); }

  Step Run(std::string_view& in, std::span<char>& out) override {
    stream_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(in.data()));
    stream_.avail_in = in.size();
    stream_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    stream_.avail_out = out.size();
    // Left to read the header itself, the library forgets it where the input ends within it.
    int status = has_header_ ? ISAL_DECOMP_OK : isal_read_gzip_header(&stream_, &header_);
    has_header_ = status == ISAL_DECOMP_OK;
    if (has_header_) status = isal_inflate(&stream_);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status != ISAL_DECOMP_OK && status != ISAL_END_INPUT) return Step::kDamaged;
    if (stream_.block_state != ISAL_BLOCK_FINISH) return Step::kGoesOn;
    Start();
    return Step::kMemberEnded;
  }

 private:
  void Start() {
    isal_inflate_init(&stream_);
    stream_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    isal_gzip_header_init(&header_);
    has_header_ = false;
  }

  inflate_state stream_{};
  isal_gzip_header header_{};
  bool has_header_ = false;
};

class Bunzip final : public Decompressor {
 public:
  Bunzip() { Start(); }
  ~Bunzip() override { BZ2_bzDecompressEnd(&stream_); }

  Step Run(std::string_view& in, std::span<char>& out) override {
    stream_.next_in = const_cast<char*>(in.data());
    stream_.avail_in = in.size();
    stream_.next_out = out.data();
    stream_.avail_out = out.size();
    const int status = BZ2_bzDecompress(&stream_);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status != BZ_STREAM_END) return status == BZ_OK ? Step::kGoesOn : Step::kDamaged;
    BZ2_bzDecompressEnd(&stream_);
    Start();
    return Step::kMemberEnded;
  }

 private:
  void Start() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  bz_stream stream_{};
};

class Unzstd final : public Decompressor {
 public:
  Unzstd() {
    if (!stream_) throw std::bad_alloc();
  }

  Step Run(std::string_view& in, std::span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(stream_.get(), &to, &from);
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) return Step::kWindowTooLarge;
    if (ZSTD_isError(status) != 0) return Step::kDamaged;
    return status == 0 ? Step::kMemberEnded : Step::kGoesOn;
  }

 private:
  std::unique_ptr<ZSTD_DStream, decltype(&ZSTD_freeDStream)> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
};

}  // namespace

FileBytes::FileBytes(const InputFile& input, Content content) : input_(input), file_(input.Open()), content_(content) {
  constexpr std::uint64_t kPackedBytes = 256 << 10;
  if (content == Content::kGzip) decompressor_ = std::make_unique<Gunzip>();
  if (content == Content::kBzip2) decompressor_ = std::make_unique<Bunzip>();
  if (content == Content::kZstd) decompressor_ = std::make_unique<Unzstd>();
  if (decompressor_) packed_.resize(std::min(kPackedBytes, input.size()));
}

FileBytes::~FileBytes() = default;

std::size_t FileBytes::Read(std::span<char> buffer) {
  const std::size_t count = decompressor_ ? Unpack(buffer) : file_.ReadAt(offset_, buffer);
  if (!decompressor_) offset_ += count;
  if (count < buffer.size()) input_.RequireUnchanged(file_);
  return count;
}

std::size_t FileBytes::Unpack(std::span<char> buffer) {
  using Step = Decompressor::Step;
  std::span<char> room = buffer;
  while (!room.empty()) {
    if (unread_.empty()) {
      unread_ = {packed_.data(), file_.ReadAt(offset_, packed_)};
      offset_ += unread_.size();
      if (unread_.empty() && !is_in_member_) break;
    }
    const std::size_t before = unread_.size() + room.size();
    const Step step = decompressor_->Run(unread_, room);
    if (step == Step::kWindowTooLarge) {
      input_.Fail(
          Message("input_file.zstd_window",
                  "Unpacking the file takes more memory than the limit of 128 MB. Compress it with a smaller window."));
    }
    is_in_member_ = step == Step::kGoesOn;
    if (step == Step::kDamaged || (is_in_member_ && unread_.size() + room.size() == before)) {
      input_.Fail(Message("input_file.bad_gzip", "The {method} file is damaged or cut short. Copy it again.",
                          CompressionName(content_)));
    }
  }
  return buffer.size() - room.size();
}

}  // namespace millrace
