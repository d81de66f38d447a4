#include "formats/text_blocks.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "formats/decoded_texts.h"

namespace millrace {

Block Block::Of(std::string text, char newline) {
  const std::size_t size = text.size();
  text.append(kSpareBytes, newline);
  return {std::move(text), size};
}

std::int64_t CountLines(std::string_view text, char newline) {
  constexpr std::size_t kStretch = 128;  // The compiler counts so many bytes at once.
  std::int64_t count = 0;
  for (; text.size() >= kStretch; text.remove_prefix(kStretch)) {
    std::uint8_t some = 0;
    for (std::size_t i = 0; i < kStretch; ++i) some += text[i] == newline ? 1 : 0;
    count += some;
  }
  return count + std::ranges::count(text, newline);
}

char NewlineOf(std::string_view start) {
  return start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos ? '\r' : '\n';
}

TextBlocks::TextBlocks(const InputFile& input, std::string encoding, std::size_t block_bytes, Content expected)
    : input_(input),
      content_(ContentOf(input)),
      bytes_(input, content_),
      encoding_(std::move(encoding)),
      block_bytes_(block_bytes) {
  if (!bytes_.is_compressed() && content_ != Content::kText && content_ != Content::kEmpty && content_ != expected)
    RefuseContent(input, content_, Message("input_file.text", "a text file of rows"));
  if (encoding_ != kUtf8) {
    AppendBytes(4, undecoded_);
    RequireMatchingMark();
    // Left to find the order itself, the library takes any U+FEFF or U+FFFE in the text for another mark.
    if (encoding_ == "UTF-16" || encoding_ == "UTF-32") encoding_ += undecoded_.starts_with('\xFF') ? "LE" : "BE";
    decoder_.emplace(encoding_, kUtf8);
  }
  Fill(kByteOrderMark.size());
  // Every other byte of such text is NUL, which is valid in most encodings.
  if (pending_.substr(0, 2).find('\0') != std::string::npos) FailToDecode("");
  if (pending_.starts_with(kByteOrderMark)) pending_.erase(0, kByteOrderMark.size());
}

// These mistakes would decode without an error, into other text.
void TextBlocks::RequireMatchingMark() const {
  const bool is_wide =
      encoding_.starts_with("UTF-16") || encoding_.starts_with("UTF-32") || encoding_.starts_with("UCS");
  const bool is_little = undecoded_.starts_with("\xFF\xFE");
  const bool is_big = undecoded_.starts_with("\xFE\xFF") || undecoded_ == std::string_view("\0\0\xFE\xFF", 4);
  const bool is_other_order = (is_little && encoding_.ends_with("BE")) || (is_big && encoding_.ends_with("LE"));
  if (undecoded_.starts_with(kByteOrderMark) || ((is_little || is_big) && (!is_wide || is_other_order))) {
    input_.Fail(Message("encoding.other_bom",
                        "The file starts with the byte-order mark of {encoding}, and 'encoding' names another.",
                        is_little || is_big ? "UTF-16" : kUtf8));
  }
  if ((encoding_ == "UTF-16" || encoding_ == "UTF-32") && !is_little && !is_big && !undecoded_.empty()) {
    input_.Fail(
        Message("encoding.missing_bom",
                "The file has no byte-order mark. If it is {encoding}, set 'encoding' to {encoding}LE or {encoding}BE.",
                encoding_));
  }
}

bool TextBlocks::AppendBytes(std::size_t count, std::string& out) {
  if (!bytes_.is_compressed())
    count = std::min<std::uint64_t>(count, input_.size() - std::min(bytes_.offset(), input_.size()) + 1);
  out.reserve(out.size() + count + Block::kSpareBytes);
  out.resize(out.size() + count);
  const std::span<char> room = std::span(out).last(count);
  const std::size_t read = bytes_.Read(room);
  out.resize(out.size() - count + read);
  return read == count;
}

// The first `behind` bytes that come of it have been given before.
void TextBlocks::Decode(std::size_t count, std::uint64_t behind) {
  const std::size_t start = pending_.size();
  has_ended_ = !AppendBytes(count, decoder_ ? undecoded_ : pending_);
  if (!decoder_) return;
  std::string_view rest = undecoded_;
  if (!decoder_->Convert(rest, pending_) || (has_ended_ && !rest.empty())) FailToDecode(pending_.erase(start, behind));
  if (has_ended_) decoder_->Finish(pending_);
  undecoded_.erase(0, undecoded_.size() - rest.size());
}

void TextBlocks::Fill(std::size_t wanted) {
  DecodedTexts* const texts = decoder_ || bytes_.is_compressed() ? input_.texts() : nullptr;
  while (pending_.size() < wanted && !has_ended_) {
    const std::size_t start = pending_.size();
    if (const auto piece =
            texts != nullptr && decoded_size_ == 0 ? texts->Find(input_.path(), given_size_) : std::nullopt) {
      pending_.reserve(start + piece->text.size() + Block::kSpareBytes);
      pending_ += piece->text;
      file_offset_ = piece->file_offset;
      has_ended_ = piece->is_last;
    } else {
      // The decoder starts from the file's start, also where kept pieces have given that.
      const std::uint64_t behind = given_size_ - decoded_size_;
      Decode(behind > 0 ? std::min<std::uint64_t>(behind, kBlockBytes) : wanted - start, behind);
      decoded_size_ += pending_.size() - start;
      pending_.erase(start, behind);
      file_offset_ = std::max(file_offset_, bytes_.offset());
      if (texts != nullptr)
        texts->Offer(input_.path(), given_size_, std::string_view(pending_).substr(start), file_offset_, has_ended_);
    }
    given_size_ += pending_.size() - start;
  }
}

void TextBlocks::FailToDecode(std::string_view decoded) const {
  input_.Fail(line_ + CountLines(decoded, newline_),
              Message("encoding.undecodable",
                      "This is not text in the {encoding} encoding. Set 'encoding' to the one that the file was saved "
                      "in, such as Windows-1252 (Western Europe), GBK (Chinese), Shift-JIS or UTF-16.",
                      encoding_));
}

std::string_view TextBlocks::Peek() {
  Fill(block_bytes_);
  return pending_;
}

void TextBlocks::SkipLines(std::int64_t count) {
  while (count > 0 && !Peek().empty()) {
    std::size_t done = 0;
    for (; done < pending_.size() && count > 0; ++done) {
      if (pending_[done] != newline_) continue;
      --count;
      ++line_;
    }
    pending_.erase(0, done);
  }
}

bool TextBlocks::Next(const Cut& cut, const Message& advice, Block& block) {
  std::size_t size = 0;
  for (std::size_t wanted = block_bytes_;; wanted = std::min(wanted * 4, kMostRecordBytes)) {
    Fill(wanted);
    size = cut(pending_, has_ended_);
    if (size > 0 || has_ended_) break;
    if (wanted == kMostRecordBytes)
      input_.Fail(line_, Message("input_file.row_too_long", "The row is longer than the limit of {limit} MB.",
                                 kMostRecordBytes >> 20)
                             .Then(advice));
  }
  if (size == 0) return false;
  if (const std::string_view text(pending_.data(), size); !IsUtf8(text)) {
    std::size_t start = 0;
    while (IsUtf8(text.substr(start, text.find(newline_, start) - start))) start = text.find(newline_, start) + 1;
    FailToDecode(text.substr(0, start));
  }
  std::string rest = pending_.substr(size);
  pending_.resize(size);
  block = Block::Of(std::exchange(pending_, std::move(rest)), newline_);
  block.line = line_;
  line_ += CountLines(block.text(), newline_);
  return true;
}

double TextBlocks::progress() const {
  return has_ended_ ? 1 : std::min(1.0, static_cast<double>(file_offset_) / static_cast<double>(input_.size()));
}

}  // namespace millrace
