#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "sdk/connector.h"
#include "sdk/evaluator.h"
#include "sqldb/dialect.h"
#include "warehouse/remote_column.h"

namespace millrace::warehouse {

using sqldb::TextRows;

// Which tables to list. A server may give more of them than this asks for.
struct TableFilter {
  std::optional<std::string> schema;  // The empty text stands for the session's own schema.
  std::string name_start;             // It has only letters, digits and underscores.
};

// One session with a warehouse, in UTC. Each statement commits by itself, unless Begin has been called.
class Link {
 public:
  virtual ~Link() = default;

  virtual void Execute(const std::string& sql) { Query(sql); }
  virtual TextRows Query(const std::string& sql) = 0;
  // Reads a query that gives these columns, each by its `reading`. The reader must end before any other use.
  virtual std::unique_ptr<Reader> Read(const std::string& sql, const RemoteColumns& columns) = 0;

  virtual std::vector<BaseTable> Tables(const TableFilter& filter) = 0;
  // The columns of a table or view. Empty if there is no such table.
  virtual RemoteColumns Find(const TableName& table) = 0;
  // The tables whose foreign keys pass a delete from this one on, itself included.
  virtual std::vector<TableName> CascadesFrom(const TableName& /*table*/) { return {}; }
  // The columns of a SELECT that has no rows.
  virtual RemoteColumns Describe(const std::string& sql) = 0;

  // Adds rows to a table. They have the columns' types, and lie within their limits.
  virtual void Upload(const TableName& table, const RemoteColumns& columns, RowStream& rows) = 0;
  // Does the same in the way that suits many rows, and returns their count. Throws for a value outside its limits.
  virtual std::int64_t UploadMany(const TableName& table, const RemoteColumns& columns, const Rel& rows,
                                  Evaluator& evaluator);

  // Begin and Commit do nothing where there are no transactions. An uncommitted transaction ends with the session.
  virtual void Begin(bool /*only_reads*/) {}
  virtual void Commit() {}

  // Whether another session's statement that holds this name is still running, as far as the server tells.
  virtual bool IsBusyWith(const std::string& /*name*/) { return false; }
};

// A link whose results come as text, with binary values as their bytes.
class TextLink : public Link {
 public:
  using Cells = std::vector<std::optional<std::string_view>>;
  // Gives a row that is valid until the next call, or false at the end.
  using Cursor = std::function<bool(Cells& cells)>;

  TextRows Query(const std::string& sql) final;
  std::unique_ptr<Reader> Read(const std::string& sql, const RemoteColumns& columns) final;

 private:
  // Starts a statement. `columns` is empty for a Query.
  virtual Cursor Start(const std::string& sql, const RemoteColumns& columns) = 0;
};

// The conditions of a query of a catalog that apply `filter`, each after AND. `schema` and `name` are the catalog's
// columns, and `own_schema` is SQL for the session's schema.
std::string FilterSql(const TableFilter& filter, const std::function<std::string(std::string_view)>& quote_text,
                      std::string_view schema, std::string_view name, const std::string& own_schema);
// The tables in the schema of `table` whose names start so.
std::vector<TableName> TablesBeside(Link& link, const TableName& table, const std::string& name_start);

// The numbers at the start of a version such as "3.3.5-6d81f75".
std::vector<int> VersionNumbers(std::string_view version);

// A value that is not NULL as servers read it: an instant in UTC with no offset, and binary as hexadecimal digits.
std::string Spelled(const Value& value);
std::string Spelled(const Vector& values, std::size_t row);

// For a warehouse that takes rows only in SQL: runs `insert` with as many of them after it as fit in `most_bytes`.
void InsertAsText(Link& link, const std::string& insert, std::size_t most_bytes, RowStream& rows,
                  const std::function<std::string(std::size_t place, const Vector& values, std::size_t row)>& literal);

}  // namespace millrace::warehouse
