#pragma once

#include "formats/parquet_footer.h"
#include "sdk/evaluator.h"

// Puts right what the engine's reader makes of one column of a Parquet file.
namespace millrace {

// Whether a value from the file's raw copy holds a time that is finer than a microsecond.
Expr HasFinerTime(const ParquetField& column, const Expr& values, Evaluator& evaluator);

// The values with durations as text, such as 36:00:00.25, and with the raw copy's times as text with every digit. If
// the engine has renamed a field, they are JSON with its own name. Durations stay counts if `keeps_counts`.
Expr AsStored(const ParquetField& column, const Expr& values, bool is_raw, bool keeps_counts, Evaluator& evaluator);

// `spelled`, a type that AsStored gives for the raw copy, with its times in the types that they have in `read`.
Type WithTimes(const ParquetField& column, const Type& spelled, const Type& read);

// Whether a map in it holds something that would need one of the above, which cannot reach inside a map.
bool HasInexactMap(const ParquetField& column);

}  // namespace millrace
