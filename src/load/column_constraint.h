#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "sdk/bad_rows.h"
#include "sdk/evaluator.h"
#include "sdk/table.h"

// Admission: which rows a table takes, and in which types.
namespace millrace {

// `rows` with each column converted exactly to its constraint's type, and bad values dealt with as `bad_rows` says.
// Under `on_error: fail`, objections and NOT NULL are left for the writer to raise, which spares a pass.
Rel Admit(const Rel& rows, const std::vector<ColumnConstraint>& constraints, const std::shared_ptr<BadRows>& bad_rows,
          TreeBuilder& trees, const std::string& setting = "");

// For the writer of admitted rows: throws for a NULL or an objection that Admit has left to it.
void RequireTaken(const ColumnConstraint& constraint, const std::string& column, const Vector& values, std::size_t row,
                  std::int64_t number);

// For a writer that does not look at the values: the admitted `rows`, which throw as RequireTaken does while they are
// read. `row_count`, which may be null, gains each row that passes.
Rel Enforced(const Rel& rows, const std::vector<ColumnConstraint>& constraints, Evaluator& evaluator,
             const std::shared_ptr<std::atomic<std::int64_t>>& row_count = nullptr);

// The message for a row whose key is NULL in that column. Rows count from 1.
Message NullKey(const std::string& column, std::int64_t row);

// The message for a value that an objection refuses. Rows count from 1.
Message Refusal(const std::string& column, std::int64_t row, std::string_view value, const Message& objection);

}  // namespace millrace
