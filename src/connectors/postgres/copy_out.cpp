#include "connectors/postgres/copy_out.h"

#include <utility>

namespace millrace::postgres {
namespace {

class CopyReader final : public Reader {
 public:
  CopyReader(std::unique_ptr<Session> session, NextQuery next_query, std::vector<WireColumn> columns,
             std::atomic<bool>& guess_failed)
      : session_(std::move(session)),
        next_query_(std::move(next_query)),
        decoder_(std::move(columns)),
        guess_failed_(guess_failed) {
    gathered_.reserve(kGatheredBytes);
  }

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    constexpr std::size_t kMostBatchBytes = 8 << 20;
    gathered_.clear();
    kept_.clear();
    std::size_t count = 0;
    for (std::size_t bytes = 0; session_ && count < capacity && bytes < kMostBatchBytes;) {
      if (auto row = is_copying_ ? session_->NextCopyRow() : std::nullopt) {
        bytes += row->bytes().size();
        count += static_cast<int>(Decode(Hold(std::move(*row)), batch, count));
        continue;
      }
      is_copying_ = false;
      if (count > 0) break;  // The next query may be another piece.
      StartQuery();
    }
    return count;
  }

  std::size_t piece() const override { return piece_; }

 private:
  static constexpr std::size_t kGatheredBytes = 1 << 20;

  void StartQuery() {
    const auto query = next_query_(*session_);
    if (!query) return session_.reset();  // Its locks must not wait for the engine.
    piece_ = query->piece;
    session_->Execute(query->CopySql());
    decoder_.Restart(query->first_block);
    is_copying_ = true;
  }

  // Keeps the row's bytes until the next batch, since this batch's texts point into them. A copy costs less than
  // thousands of libpq's blocks held at once.
  std::string_view Hold(CopyRow row) {
    const std::string_view bytes = row.bytes();
    const std::size_t start = gathered_.size();
    if (start + bytes.size() > kGatheredBytes) return kept_.emplace_back(std::move(row)).bytes();
    return std::string_view(gathered_.append(bytes)).substr(start);
  }

  bool Decode(std::string_view message, Batch& batch, std::size_t row) {
    try {
      return decoder_.Decode(message, batch, row);
    } catch (const GuessFailed&) {
      guess_failed_ = true;
      throw;
    }
  }

  std::unique_ptr<Session> session_;
  NextQuery next_query_;
  std::size_t piece_ = 0;
  bool is_copying_ = false;
  CopyDecoder decoder_;
  std::string gathered_;  // Its capacity is reserved, so the rows in it never move.
  std::vector<CopyRow> kept_;
  std::atomic<bool>& guess_failed_;
};

// The rows of one chunk, with those of their fields.
std::string RowsOfChunk(const sqldb::PrefetchedRows& rows, std::size_t chunk, const std::vector<std::size_t>& fields,
                        std::size_t field_count) {
  std::string bytes = rows.spool->Read(rows.chunks[chunk].extent);
  if (fields == OrdinalsFrom(0, field_count)) return bytes;
  FieldSplitter splitter;
  ByteWriter picked;
  for (ByteReader in(bytes); in.size() > 0;) {
    splitter.Split(in);
    splitter.Pick(fields, picked);
  }
  return std::string(picked.bytes());
}

class PrefetchedReader final : public Reader {
 public:
  PrefetchedReader(std::shared_ptr<const sqldb::PrefetchedRows> rows, std::vector<std::size_t> fields,
                   std::size_t field_count, std::vector<WireColumn> columns, std::atomic<bool>& guess_failed)
      : rows_(std::move(rows)),
        fields_(std::move(fields)),
        field_count_(field_count),
        decoder_(std::move(columns)),
        guess_failed_(guess_failed) {}

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    if (rest_.size() == 0 && next_chunk_ < rows_->chunks.size()) {
      bytes_ = RowsOfChunk(*rows_, next_chunk_++, fields_, field_count_);
      rest_ = ByteReader(bytes_);
    }
    std::size_t count = 0;
    try {
      while (count < capacity && rest_.size() > 0) decoder_.DecodeRow(rest_, batch, count++);
    } catch (const GuessFailed&) {
      guess_failed_ = true;
      throw;
    }
    return count;
  }

 private:
  std::shared_ptr<const sqldb::PrefetchedRows> rows_;
  std::vector<std::size_t> fields_;
  std::size_t field_count_;
  CopyDecoder decoder_;
  std::size_t next_chunk_ = 0;
  std::string bytes_;  // The latest batch's texts point into this chunk.
  ByteReader rest_{{}};
  std::atomic<bool>& guess_failed_;
};

}  // namespace

std::string CopyQuery::CopySql() const {
  return fmt::format("COPY {} TO STDOUT (FORMAT binary)", is_table ? sql : "(" + sql + ")");
}

void ReadRawRows(Session& session, const TakeRawRows& take) {
  std::string rows;
  std::int64_t count = 0;
  bool has_header = false;
  while (const std::optional<CopyRow> message = session.NextCopyRow()) {
    std::string_view row = message->bytes();
    if (!std::exchange(has_header, true)) {
      if (!row.starts_with(kCopyHeader)) FailOnBadBytes();
      row.remove_prefix(kCopyHeader.size());
    }
    if (row.size() <= kCopyTrailer.size()) continue;
    rows += row;
    ++count;
    if (rows.size() < sqldb::PrefetchedRows::kChunkBytes) continue;
    take(rows, std::exchange(count, 0));
    rows.clear();
  }
  take(rows, count);
}

void ReadRawRows(const sqldb::PrefetchedRows& rows, const std::vector<std::size_t>& fields, std::size_t field_count,
                 const TakeRawRows& take) {
  for (std::size_t i = 0; i < rows.chunks.size(); ++i)
    take(RowsOfChunk(rows, i, fields, field_count), rows.chunks[i].row_count);
}

std::unique_ptr<Reader> NewPrefetchedReader(std::shared_ptr<const sqldb::PrefetchedRows> rows,
                                            std::vector<std::size_t> fields, std::size_t field_count,
                                            std::vector<WireColumn> columns, std::atomic<bool>& guess_failed) {
  return std::make_unique<PrefetchedReader>(std::move(rows), std::move(fields), field_count, std::move(columns),
                                            guess_failed);
}

std::unique_ptr<Reader> NewCopyReader(std::unique_ptr<Session> session, NextQuery next_query,
                                      std::vector<WireColumn> columns, std::atomic<bool>& guess_failed) {
  return std::make_unique<CopyReader>(std::move(session), std::move(next_query), std::move(columns), guess_failed);
}

}  // namespace millrace::postgres
