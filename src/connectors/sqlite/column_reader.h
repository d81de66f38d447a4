#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/batch.h"
#include "base/calendar.h"
#include "connectors/sqlite/type_map.h"

namespace millrace::sqlite {

// Reads the values of one column, whose type a survey has found.
class ColumnReader {
 public:
  explicit ColumnReader(ColumnSurvey survey) : survey_(std::move(survey)) {}

  // Sets a row of `out` to the statement's current value. Returns false for one that cannot be read. Throws GuessFailed
  // for a value that would have given the column another type.
  bool Read(const Statement& from, int column, Vector& out, std::size_t row);

 private:
  bool ReadUsualText(std::string_view text, Vector& out, std::size_t row) const;

  ColumnSurvey survey_;
  // By its length, the latest date or time that the survey has passed. One that differs only in digits would pass too.
  std::array<std::string, 40> passed_;
  std::string buffer_;
  TimeZone utc_;
};

}  // namespace millrace::sqlite
