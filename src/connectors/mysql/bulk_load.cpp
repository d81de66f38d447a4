#include "connectors/mysql/bulk_load.h"

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "connectors/mysql/column_constraints.h"
#include "connectors/mysql/dialect.h"
#include "load/table_fit.h"
#include "sdk/evaluator.h"

namespace millrace::mysql {
namespace {

// Appends a value that is not held as text, and so needs no escapes.
void AppendPlain(const Vector& values, std::size_t row, std::string& out) {
  switch (values.type().kind) {
    case Kind::kBoolean: out += values.Get<bool>(row) ? '1' : '0'; break;
    case Kind::kTimestampTz: AppendTimestamp(values.Get<Micros>(row), ' ', "", out); break;
    default: AppendText(values, row, out);
  }
}

void AppendField(const Vector& values, std::size_t row, std::string& out) {
  if (values.IsNull(row)) return static_cast<void>(out += "\\N");
  if (values.type().kind == Kind::kBinary) return static_cast<void>(out += Hex(values.Text(row)));
  if (!IsHeldAsText(values.type())) return AppendPlain(values, row, out);
  const auto needs_escape = [](char c) { return c == '\t' || c == '\n' || c == '\\' || c == '\0'; };
  const std::string_view text = values.Text(row);
  if (std::ranges::none_of(text, needs_escape)) return static_cast<void>(out += text);
  for (const char c : text) {
    if (needs_escape(c)) out += '\\';
    out += c == '\0' ? '0' : c;
  }
}

void AppendLiteral(const Vector& values, std::size_t row, std::string& out) {
  const Type& type = values.type();
  if (values.IsNull(row)) return static_cast<void>(out += "NULL");
  if (type.kind != Kind::kBinary && IsHeldAsText(type)) return AppendQuoted(values.Text(row), out);
  if (type.IsExactNumber() || type.kind == Kind::kBoolean) return AppendPlain(values, row, out);
  if (type.kind == Kind::kBinary) {
    out += "x'" + Hex(values.Text(row));
  } else {
    AppendPlain(values, row, out += '\'');
  }
  out += '\'';
}

// Binary and BIT columns go through variables, since they would take the file's text for their bytes.
std::string LoadDataSql(const std::string& table, const std::vector<TableColumn>& columns, const Schema& sent) {
  std::vector<std::string> fields;
  std::vector<std::string> assignments;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const std::string name = Dialect().Name(columns[i].name);
    const bool is_binary = sent[i].type.kind == Kind::kBinary;
    const bool is_direct = !is_binary && columns[i].base != "bit";
    fields.push_back(is_direct ? name : fmt::format("@millrace_{}", i));
    if (!is_direct)
      assignments.push_back(name +
                            (is_binary ? " = UNHEX(" + fields[i] + ")" : " = CAST(" + fields[i] + " AS UNSIGNED)"));
  }
  // Beside a SET that leaves it out, MariaDB takes a 0 in an AUTO_INCREMENT column for no value.
  for (std::size_t i = 0; i < columns.size() && !assignments.empty(); ++i) {
    if (!columns[i].fills_itself) continue;
    fields[i] = fmt::format("@millrace_{}", i);
    assignments.push_back(Dialect().Name(columns[i].name) + " = " + fields[i]);
  }
  return fmt::format("LOAD DATA LOCAL INFILE 'rows' INTO TABLE {} CHARACTER SET utf8mb4 ({}){}{}", table, Join(fields),
                     assignments.empty() ? "" : " SET ", Join(assignments));
}

// Sends rows in parts, each while the next is being encoded.
class Sender {
 public:
  Sender(Session& session, const std::string& table, const std::vector<TableColumn>& columns, const Schema& sent)
      : session_(session) {
    const std::vector<std::string> server = session.Settings("SELECT @@local_infile, @@max_allowed_packet");
    has_files_ = server[0] == "1";
    part_bytes_ = has_files_ ? 4 << 20 : std::min<std::size_t>(1 << 20, std::stoull(server[1]) / 4);
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const TableColumn& column : columns) names.push_back(column.name);
    sql_ = has_files_ ? LoadDataSql(table, columns, sent) : Dialect().InsertSql(table, names) + " VALUES ";
  }

  std::int64_t sent() const { return sent_; }

  void Add(const Batch& batch, std::size_t row) {
    if (!has_files_) part_ += part_.empty() ? "(" : ",(";
    for (const Vector& values : batch.columns) {
      (has_files_ ? AppendField : AppendLiteral)(values, row, part_);
      part_ += has_files_ ? '\t' : ',';
    }
    part_.back() = has_files_ ? '\n' : ')';
    ++sent_;
    if (part_.size() >= part_bytes_) Flush();
  }

  // Returns the count of rows that the server took.
  std::int64_t Finish() {
    Flush();
    Flush();
    return taken_;
  }

 private:
  void Flush() {
    if (under_way_.valid()) taken_ += under_way_.get();
    if (part_.empty()) return;
    std::swap(part_, leaving_);
    part_.clear();
    under_way_ = std::async(std::launch::async, [this, first_row = std::exchange(next_row_, sent_ + 1)] {
      const std::int64_t count = has_files_ ? session_.LoadData(sql_, leaving_) : session_.Execute(sql_ + leaving_);
      session_.RefuseWarnings(first_row);
      return count;
    });
  }

  Session& session_;
  bool has_files_ = false;
  std::size_t part_bytes_ = 0;
  std::string sql_;
  std::string part_;
  std::string leaving_;  // The part being sent. The two buffers are swapped, since fresh memory is slow to touch.
  std::int64_t sent_ = 0;
  std::int64_t next_row_ = 1;
  std::int64_t taken_ = 0;
  std::future<std::int64_t> under_way_;  // The last member, so that destruction waits for it first.
};

}  // namespace

Load BulkLoad(Session& session, const std::string& table, const std::vector<TableColumn>& columns, const Rel& rows,
              Evaluator& evaluator) {
  std::vector<ColumnConstraint> constraints;
  constraints.reserve(columns.size());
  for (const TableColumn& column : columns)
    constraints.push_back(ConstraintOf(column, rows.schema()[constraints.size()].type));
  Sender sender(session, table, columns, rows.schema());
  const auto stream = evaluator.Stream(rows);
  while (const Batch* batch = stream->Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      // A TIMESTAMP would take the present time for a NULL.
      for (std::size_t i = 0; i < columns.size(); ++i)
        RequireTaken(constraints[i], columns[i].name, batch->columns[i], row, sender.sent() + 1);
      sender.Add(*batch, row);
    }
  }
  Load load{.row_count = sender.Finish()};
  WarnOfRowsNotTaken(sender.sent(), load);
  return load;
}

}  // namespace millrace::mysql
