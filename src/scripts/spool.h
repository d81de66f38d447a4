#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/type_survey.h"
#include "scripts/reconcile.h"
#include "scripts/script.h"
#include "sdk/source.h"

namespace millrace::scripts {

// What a script has put into one field.
struct FieldSurvey {
  std::string name;
  TypeSurvey values;
  std::int64_t kept_count = 0;  // The count of records in which the field is as it was in the input.
};

// The field of a record that has the origin of its row.
inline constexpr const char* kOriginColumn = "#millrace origin";

// The records that a script made of one batch, with the exact values restored that its language could not hold.
struct Page {
  // `numbers` are the fields whose texts are to be read as numbers. If the rows have `origins`, the first field is
  // kOriginColumn, and the records of a row whose origin is NULL are left out. `rows` have all columns of the
  // input.
  static Page From(const Answers& answers, std::span<const Packed> rows, const Script& script,
                   const Reconciler& reconcile, const std::set<std::string>& numbers,
                   std::span<const Packed> origins = {});

  std::vector<FieldSurvey> fields;  // In the order in which they first appear.
  Packer records;                   // Each record is a list of values for the first so many `fields`.
  std::int64_t record_count = 0;
  bool multiplies_rows = false;
};

// A script's records, kept in a nameless file until their types are known.
class Spool {
 public:
  explicit Spool(const Environment& environment);

  void Append(const Page& page);

  const std::vector<FieldSurvey>& fields() const { return fields_; }
  std::int64_t record_count() const { return record_count_; }
  bool multiplies_rows() const { return multiplies_rows_; }

  // Returns a source of the fields that `schema` names. A field that no record has is NULL.
  static std::unique_ptr<ScannedSource> Read(std::shared_ptr<const Spool> spool, Schema schema);

 private:
  class Records;
  class RecordReader;
  class RecordScan;
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t size = 0;
    std::int64_t first_record = 0;
    std::vector<std::size_t> fields;
  };

  Spool(const PendingFile& file, TimeZone zone);

  File writer_;
  File reader_;
  TimeZone zone_;
  std::vector<Extent> extents_;
  std::vector<FieldSurvey> fields_;
  std::map<std::string, std::size_t> ordinals_;
  std::int64_t record_count_ = 0;
  bool multiplies_rows_ = false;
};

}  // namespace millrace::scripts
