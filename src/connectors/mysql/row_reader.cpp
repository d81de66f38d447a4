#include "connectors/mysql/row_reader.h"

#include <charconv>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "load/table_fit.h"

namespace millrace::mysql {
namespace {

template <typename T>
bool ParseAs(std::string_view text, Vector& out, std::size_t row) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  out.Set(row, value);
  return error == std::errc() && end == text.end();
}

class RowDecoder {
 public:
  explicit RowDecoder(std::vector<ReadColumn> columns) : columns_(std::move(columns)) { texts_.reserve(kTextBytes); }

  // Frees the texts that the batch before has borrowed.
  void StartBatch() { texts_.clear(); }

  // Makes errors count rows from the next one on.
  void CountFrom(const Message& origin) {
    origin_ = origin;
    row_number_ = 0;
  }

  // Decodes one row into the batch, and returns the count of its bytes.
  std::size_t Decode(const Row& values, Batch& batch, std::size_t row) {
    std::size_t bytes = 0;
    ++row_number_;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const ReadColumn& column = columns_[i];
      const std::string_view text(values.values[column.ordinal], values.lengths[column.ordinal]);
      Vector& out = batch.columns[i];
      bytes += text.size();
      if (text.data() == nullptr) {
        out.SetNull(row);
      } else if (!LendText(text, out, row) && !Parse(text, column, out, row)) {
        NoteUnreadable(batch, i, row, text, column.name, row_number_);
        if (!origin_.empty()) batch.faults.back().message = batch.faults.back().message.Then(origin_);
      }
    }
    return bytes;
  }

 private:
  static constexpr std::size_t kTextBytes = 1 << 20;

  // Sets a text that plainly fits its column, and spares the engine a copy. Returns false for any other value.
  bool LendText(std::string_view text, Vector& out, std::size_t row) {
    const Type& type = out.type();
    if (type.kind != Kind::kText || type.IsPadded() || (type.length > 0 && std::cmp_greater(text.size(), type.length)))
      return false;
    if (texts_.size() + text.size() > kTextBytes || !IsUtf8(text)) return false;
    const std::size_t start = texts_.size();
    if (text.size() > TextSlot::kInlineBytes) text = std::string_view(texts_.append(text)).substr(start);
    out.LendText(row, text);
    return true;
  }

  static bool Parse(std::string_view text, const ReadColumn& column, Vector& out, std::size_t row) {
    const bool parses = ParseValue(text, out, row);
    if (column.is_float) out.Set(row, WidenFloat(static_cast<float>(out.Get<double>(row))));
    if (parses || out.type().kind != Kind::kTime) return parses;
    column.on_duration();
    throw GuessFailed();
  }

  std::vector<ReadColumn> columns_;
  std::int64_t row_number_ = 0;
  Message origin_;
  std::string texts_;  // Its capacity is reserved, so the texts in it never move.
};

class RowReader final : public Reader {
 public:
  RowReader(std::shared_ptr<Session> session, NextQuery next_query, std::vector<ReadColumn> columns)
      : session_(std::move(session)), next_query_(std::move(next_query)), decoder_(std::move(columns)) {}

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    constexpr std::size_t kMostBatchBytes = 8 << 20;
    decoder_.StartBatch();
    if (session_ && is_flowing_) session_->GatherInput();
    std::size_t count = 0;
    for (std::size_t bytes = 0; session_ && count < capacity && bytes < kMostBatchBytes;) {
      if (const auto row = session_->NextRow()) {
        bytes += decoder_.Decode(*row, batch, count++);
      } else if (count > 0) {
        break;  // The next query may be another piece.
      } else {
        StartQuery();
      }
    }
    is_flowing_ = count == capacity;
    return count;
  }

  std::size_t piece() const override { return piece_; }

 private:
  void StartQuery() {
    const std::optional<RowQuery> query = next_query_(*session_);
    if (!query) return session_.reset();  // Its locks must not wait for the engine.
    piece_ = query->piece;
    if (!query->origin.empty()) decoder_.CountFrom(query->origin);
    session_->Start(query->sql);
  }

  std::shared_ptr<Session> session_;
  NextQuery next_query_;
  RowDecoder decoder_;
  std::size_t piece_ = 0;
  bool is_flowing_ = false;  // True if the batch before was full.
};

// Each prefetched value is its length and then its bytes.
using ValueLength = std::uint32_t;
constexpr ValueLength kNullLength = UINT32_MAX;

class PrefetchedReader final : public Reader {
 public:
  PrefetchedReader(std::shared_ptr<const sqldb::PrefetchedRows> rows, std::size_t width,
                   std::vector<ReadColumn> columns)
      : rows_(std::move(rows)), decoder_(std::move(columns)), values_(width), lengths_(width) {}

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    if (offset_ == bytes_.size() && next_chunk_ < rows_->chunks.size()) {
      bytes_ = rows_->spool->Read(rows_->chunks[next_chunk_++].extent);
      offset_ = 0;
    }
    decoder_.StartBatch();
    std::size_t count = 0;
    while (count < capacity && offset_ < bytes_.size()) decoder_.Decode(NextRow(), batch, count++);
    return count;
  }

 private:
  Row NextRow() {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      ValueLength length = 0;
      std::memcpy(&length, &bytes_[offset_], sizeof length);
      offset_ += sizeof length;
      values_[i] = length == kNullLength ? nullptr : &bytes_[offset_];
      lengths_[i] = length == kNullLength ? 0 : length;
      offset_ += lengths_[i];
    }
    return {values_.data(), lengths_.data()};
  }

  std::shared_ptr<const sqldb::PrefetchedRows> rows_;
  RowDecoder decoder_;
  std::size_t next_chunk_ = 0;
  std::string bytes_;
  std::size_t offset_ = 0;
  std::vector<char*> values_;
  std::vector<unsigned long> lengths_;
};

}  // namespace

bool ParseValue(std::string_view text, Vector& out, std::size_t row) {
  static const TimeZone kUtc;
  const Kind kind = out.type().kind;
  if (kind == Kind::kInteger) return ParseAs<std::int64_t>(text, out, row);
  if (kind == Kind::kDouble) return ParseAs<double>(text, out, row);
  return (kind == Kind::kBinary || !IsHeldAsText(out.type()) || IsUtf8(text)) && ParseInto(text, out, row, kUtc);
}

std::unique_ptr<Reader> NewRowReader(std::shared_ptr<Session> session, NextQuery next_query,
                                     std::vector<ReadColumn> columns) {
  return std::make_unique<RowReader>(std::move(session), std::move(next_query), std::move(columns));
}

void PrefetchRows(Session& session, std::size_t width, sqldb::PrefetchedRows& rows) {
  std::string bytes;
  std::int64_t count = 0;
  while (const auto row = session.NextRow()) {
    for (std::size_t i = 0; i < width; ++i) {
      const ValueLength length = row->values[i] == nullptr ? kNullLength : static_cast<ValueLength>(row->lengths[i]);
      bytes.append(reinterpret_cast<const char*>(&length), sizeof length);
      if (length != kNullLength) bytes.append(row->values[i], length);
    }
    ++count;
    if (bytes.size() < sqldb::PrefetchedRows::kChunkBytes) continue;
    rows.Add(bytes, std::exchange(count, 0));
    bytes.clear();
  }
  rows.Add(bytes, count);
}

std::unique_ptr<Reader> NewPrefetchedReader(std::shared_ptr<const sqldb::PrefetchedRows> rows, std::size_t width,
                                            std::vector<ReadColumn> columns) {
  return std::make_unique<PrefetchedReader>(std::move(rows), width, std::move(columns));
}

}  // namespace millrace::mysql
