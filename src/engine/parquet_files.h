#pragma once

#include <string>
#include <vector>

#include "engine/session.h"
#include "engine/signed_zeros.h"
#include "sdk/evaluator.h"

namespace millrace::duck {

// These implement Evaluator::WriteParquet and WriteParquetFiles. `select` gives rows from SignedZeros::WithStandIns.
std::int64_t CopyToFile(Session& session, const std::string& select, const Schema& schema, const std::string& url,
                        SignedZeros& zeros);
std::vector<WrittenFile> CopyToFiles(Session& session, const std::string& select, const Schema& schema,
                                     const ParquetFiles& files, bool is_one_file, SignedZeros& zeros);

// Whether the inputs are small enough for the rows to go into one file. Only then do all threads write them in their
// order. `scanned_rows` is what the sources expect to give.
bool FitsOneFile(const Rel& rows, std::int64_t scanned_rows);

}  // namespace millrace::duck
