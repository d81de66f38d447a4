#include "warehouse/link.h"

#include <fmt/ranges.h>

#include <charconv>
#include <ranges>

#include "base/convert.h"
#include "base/spelling.h"
#include "base/text.h"
#include "load/table_fit.h"
#include "warehouse/checked_rows.h"

namespace millrace::warehouse {
namespace {

bool ParseCell(std::string_view text, Vector& out, std::size_t row) {
  const Kind kind = out.type().kind;
  if (kind == Kind::kBinary) {
    out.SetText(row, text);
    return true;
  }
  // A server may give more digits than tell two doubles apart.
  if (double value = 0;
      kind == Kind::kDouble && !text.empty() && std::from_chars(text.begin(), text.end(), value).ptr == text.end()) {
    out.Set(row, value);
    return true;
  }
  if (kind == Kind::kBoolean && text.size() == 1 && std::string_view("01tf").find(text[0]) != std::string_view::npos) {
    out.Set(row, text == "1" || text == "t");
    return true;
  }
  return IsUtf8(text) && ParseInto(text, out, row, {});
}

bool IsFinerThanMicroseconds(std::string_view time) {
  constexpr std::size_t kPointAndMicroseconds = 7;
  const std::size_t point = time.find('.');
  return point != std::string_view::npos &&
         time.find_first_of("123456789", point + kPointAndMicroseconds) != std::string_view::npos;
}

class CellReader final : public Reader {
 public:
  CellReader(TextLink::Cursor cursor, RemoteColumns columns)
      : cursor_(std::move(cursor)), columns_(std::move(columns)) {}

  std::size_t Read(Batch& batch, std::size_t capacity) override {
    std::size_t count = 0;
    for (; count < capacity && cursor_; ++count) {
      if (!cursor_(cells_)) {
        cursor_ = nullptr;
        break;
      }
      ++number_;
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        const auto& cell = cells_.at(i);
        if (!cell) {
          batch.columns[i].SetNull(count);
        } else if (!ParseCell(*cell, batch.columns[i], count)) {
          if (!columns_[i].needs_text.empty() && IsFinerThanMicroseconds(*cell)) throw GuessFailed();
          NoteUnreadable(batch, i, count, *cell, columns_[i].column.name, number_);
        }
      }
    }
    return count;
  }

 private:
  TextLink::Cursor cursor_;
  RemoteColumns columns_;
  TextLink::Cells cells_;
  std::int64_t number_ = 0;
};

}  // namespace

std::int64_t Link::UploadMany(const TableName& table, const RemoteColumns& columns, const Rel& rows,
                              Evaluator& evaluator) {
  CheckedRows checked(evaluator.Stream(rows), columns);
  Upload(table, columns, checked);
  return checked.row_count();
}

TextRows TextLink::Query(const std::string& sql) {
  const Cursor cursor = Start(sql, {});
  TextRows rows;
  for (Cells cells; cursor(cells);) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& cell : cells) row.emplace_back(cell.value_or(""));
  }
  return rows;
}

std::unique_ptr<Reader> TextLink::Read(const std::string& sql, const RemoteColumns& columns) {
  return std::make_unique<CellReader>(Start(sql, columns), columns);
}

std::string FilterSql(const TableFilter& filter, const std::function<std::string(std::string_view)>& quote_text,
                      std::string_view schema, std::string_view name, const std::string& own_schema) {
  std::string sql;
  if (filter.schema)
    sql += fmt::format(" AND {} = {}", schema, filter.schema->empty() ? own_schema : quote_text(*filter.schema));
  if (!filter.name_start.empty()) sql += fmt::format(" AND {} LIKE '{}%'", name, filter.name_start);
  return sql;
}

std::vector<TableName> TablesBeside(Link& link, const TableName& table, const std::string& name_start) {
  std::vector<TableName> names;
  for (const BaseTable& other : link.Tables({table.schema, name_start})) {
    const bool is_beside =
        table.schema.empty() ? other.is_visible : EqualsIgnoringCase(other.name.schema, table.schema);
    if (is_beside && other.name.name.starts_with(name_start)) names.push_back({table.schema, other.name.name});
  }
  return names;
}

std::vector<int> VersionNumbers(std::string_view version) {
  std::vector<int> numbers;
  for (const auto part : std::views::split(version, '.')) {
    int number = 0;
    const auto [end, error] = std::from_chars(part.begin(), part.end(), number);
    if (error == std::errc()) numbers.push_back(number);
    if (error != std::errc() || end != part.end()) break;
  }
  return numbers;
}

std::string Spelled(const Value& value) {
  const std::string text = value.text.value_or("");
  return value.type.kind == Kind::kTimestampTz ? text.substr(0, text.rfind('+')) : text;
}

std::string Spelled(const Vector& values, std::size_t row) {
  if (values.type().kind == Kind::kTimestampTz) return Spelled(Value::At(values, row));
  return values.type().kind == Kind::kBinary ? Hex(values.Text(row)) : TextOf(values, row);
}

void InsertAsText(Link& link, const std::string& insert, std::size_t most_bytes, RowStream& rows,
                  const std::function<std::string(std::size_t, const Vector&, std::size_t)>& literal) {
  std::string values;
  const auto send = [&] {
    if (!values.empty()) link.Execute(insert + " VALUES " + std::exchange(values, ""));
  };
  while (const Batch* batch = rows.Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      std::vector<std::string> cells;
      for (const Vector& column : batch->columns)
        cells.push_back(column.IsNull(row) ? "NULL" : literal(cells.size(), column, row));
      const std::string tuple = "(" + Join(cells) + ")";
      if (insert.size() + values.size() + tuple.size() > most_bytes) send();
      values += (values.empty() ? "" : ", ") + tuple;
    }
  }
  send();
}

}  // namespace millrace::warehouse
