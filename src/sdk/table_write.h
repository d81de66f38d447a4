#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sdk/bad_rows.h"
#include "sdk/guard.h"
#include "sdk/parameters.h"
#include "sdk/stored_cursor.h"
#include "sql/rel.h"

// A write to a table, as one value.
namespace millrace {

enum class Existing : std::uint8_t { kKeep, kTruncate, kRebuild };
inline std::vector<std::string> Choices(Existing /*tag*/) { return {"keep", "truncate", "rebuild"}; }
inline TitleMap ChoiceTitles(Existing /*tag*/) { return {{"truncate", "Replace"}, {"rebuild", "Rebuild table"}}; }

enum class Mode : std::uint8_t { kInsert, kUpsert, kWindow, kHistory };
inline std::vector<std::string> Choices(Mode /*tag*/) { return {"insert", "upsert", "window", "history"}; }

enum class Heirs : std::uint8_t { kKeep, kInclude };
inline std::vector<std::string> Choices(Heirs /*tag*/) { return {"keep", "include"}; }

enum class FailOrAllow : std::uint8_t { kFail, kAllow };
inline std::vector<std::string> Choices(FailOrAllow /*tag*/) { return {"fail", "allow"}; }

enum class OnDelete : std::uint8_t { kDelete, kMark };
inline std::vector<std::string> Choices(OnDelete /*tag*/) { return {"delete", "mark"}; }
inline TitleMap ChoiceTitles(OnDelete /*tag*/) {
  return {{"delete", "Delete the row"}, {"mark", "Mark it as deleted"}};
}

struct ColumnRename {
  std::string from;
  std::string to;
};

// What the settings of a write node ask for, whatever its input. Stores ask the functions below, and never the mode.
struct WriteRequest {
  std::string table;
  Existing existing = Existing::kKeep;
  Mode mode = Mode::kInsert;
  bool validates_schema = false;
  std::string table_properties;
  std::vector<std::string> pre_sql;  // The texts as they are written, each with one statement or more.
  std::vector<std::string> post_sql;
  Parameters parameters;  // The values of `$name` in `pre_sql` and `post_sql`.
  std::shared_ptr<BadRows> bad_rows;
  Guard guard;
  bool keeps_undo = false;
  Micros undo_for = 0;
  std::optional<Heirs> heirs;
  FailOrAllow on_dropped_rows = FailOrAllow::kFail;
  FailOrAllow on_lost_additions = FailOrAllow::kFail;
  OnDelete on_delete = OnDelete::kDelete;
  std::vector<std::string> key_names;  // The setting `keys`, as it is written.
  std::vector<ColumnRename> renamed;
  bool allows_missing_columns = false;  // True if a column that the source has lost gets its default.
  bool may_stay_stale = false;          // True if the user has chosen to skip the write when its inputs are empty.

  bool MatchesByKey() const { return mode == Mode::kUpsert || mode == Mode::kHistory; }
  bool DeletesRange() const { return mode == Mode::kWindow; }
  // Whether a row that its source deletes stays in the table, marked or as a version that has ended.
  bool KeepsDeleted() const { return mode == Mode::kHistory || on_delete == OnDelete::kMark; }
  bool Replaces() const { return existing != Existing::kKeep; }
  bool Rebuilds() const { return existing == Existing::kRebuild; }
  bool HasOwnSql() const { return !pre_sql.empty() || !post_sql.empty(); }
};

enum class Level : std::uint8_t { kYear, kQuarter, kMonth, kWeek, kDay };
inline std::vector<std::string> Choices(Level /*tag*/) { return {"year", "quarter", "month", "week", "day"}; }

// The first day of the period that holds `day`, and of the period after that.
Days StartOf(Days day, Level level);
Days StartOfNext(Days day, Level level);

// The days from `from`, or from the beginning of time, up to but not including `until`.
struct DayRange {
  std::optional<Days> from;
  Days until = 0;
};

// The periods that `mode: window` replaces, and how it dates a row.
struct Window {
  Expr date;                          // A row's date, over the input's columns.
  std::optional<std::size_t> column;  // The ordinal of the input's column, if the date is just that column's.
  Days from = 0;
  Days until = 0;                     // The first day past the window.
  std::optional<Days> retained_from;  // Rows before this day are deleted too.
  Level level = Level::kYear;

  // The days whose rows a load deletes: those of the window, and those that are no longer retained.
  std::vector<DayRange> RemovedRanges() const;
  // The ordinals of the input's columns that the date depends on.
  std::vector<std::size_t> UsedColumns() const;
  // The date or timestamp of a row that the table holds. `stored` gives its value for the input's column at an ordinal.
  Expr TimeOf(const std::function<Expr(std::size_t)>& stored, OnError on_error = OnError::kFail) const;
  // Whether a date or timestamp lies in the window, and whether it lies in one of the RemovedRanges.
  Expr Covers(const Expr& time, const TimeZone& zone) const;
  Expr Removes(const Expr& time, const TimeZone& zone) const;
};

// The labels of a batch of the mart, by name. A label's value may be NULL.
using Labels = std::map<std::string, std::optional<std::string>>;

// How the mart spreads a load over files, and what it notes of them. What is unset stays as the table has it.
struct FileLayout {
  std::string prefix;
  Labels meta;
  std::optional<std::size_t> split_by;
  std::int64_t parts = 0;  // How many files the ranges are gathered into, or 0 for one file to each range.
  std::vector<Value> bounds;
  std::vector<std::size_t> groups;
  std::vector<std::size_t> shard_key;
  int shard_count = 0;
  std::optional<bool> is_dimension;
  std::optional<std::vector<std::size_t>> dictionary;
  std::optional<Micros> retention;
};

// The settings of `mode: history`, with columns by their ordinals. The write node adds `valid_to` and any
// surrogate key after all other columns.
struct HistorySettings {
  std::vector<std::size_t> tracked;      // A change in one of these opens a new version.
  std::vector<std::size_t> overwritten;  // A change in one of these goes into every version.
  std::size_t valid_from = 0;
  std::size_t valid_to = 0;
  std::optional<std::size_t> surrogate_key;
  bool has_own_time = false;  // True if `valid_from` has the source's time, so that a key may have several rows.
  // The column of the source's time, if each version keeps the time of its last row there.
  std::optional<std::size_t> last_seen;
  std::optional<Value> first_valid_from;
  bool closes_missing = false;  // True to end the current version of each key that the input lacks.
  // True if the rows are captured changes. Unless they have their own time, `valid_from` has that of their commit.
  bool follows_changes = false;

  // The columns that hold a version's own values.
  std::vector<std::size_t> DataColumns() const;
};

// The settings of a write that name columns of its input, by their ordinals.
struct WriteColumns {
  std::vector<std::size_t> keys;
  bool inherits_key = true;  // True if a new table takes the input's primary key where there are no `keys`.
  // True if `keys` tell the rows apart by the way in which those are computed, as an aggregate's groups do. Such keys
  // are compared exactly, whatever the table's collation, and NULL is a value like any other in them.
  bool has_derived_keys = false;
  std::optional<std::size_t> deleted_at;  // Set for `on_delete: mark`, whose rows are NULL in this column.
  std::optional<std::size_t> latest_by;
  Type latest_type;  // What the column `latest_by` is compared as, if it is numeric text.
  HistorySettings history;
  std::optional<Window> window;
  FileLayout layout;
};

// The rows that a write deletes, before it loads its own.
struct Deletes {
  std::optional<Rel> keys;  // Staged rows with one column for each of the write's keys. These are deleted first.
  bool unmatched = false;   // True to delete every row whose key is not among the upserted rows'.
  // For a write without keys: staged rows with some or all of the write's columns, by name. Each deletes one row of the
  // table that has its values.
  std::optional<Rel> rows;
  // For a write that keeps its deleted rows, in place of `keys`: staged keys that the table has, and in a last column
  // the time at which the row of each is marked, or its version ends.
  std::optional<Rel> ended;
  std::int64_t count = 0;  // How many rows `keys`, `rows` or `ended` has.
  // The rows that the source has given new keys, which are deleted and upserted: the columns of each old key, and then
  // those of the new one.
  std::optional<Rel> moved;
};

// What change capture gives a write. With `kChanges` the table has the source's other rows, so a key that it holds in
// another spelling belongs to another row: that row is neither deleted nor overwritten.
enum class Captured : std::uint8_t { kNothing, kWholeSource, kChanges };

// All that decides how some rows go into a table. It is plain data, which a store sees only whole and as a constant.
struct TableWrite {
  WriteRequest request;
  WriteColumns columns;
  Deletes deletes;
  Captured captured = Captured::kNothing;
  Micros commit_time = 0;  // When the source committed the captured changes, or else when they were read.
  // The captured keys, and in a last column the time of each one's commit. Without it, all have `commit_time`.
  std::optional<Rel> commit_times;
  // True if the write removes every row and gives the table's columns the input's types; see WithNewTypes.
  bool retypes = false;
  std::vector<std::string> widened;  // Columns that take the input's type, which is wider, where the store can do that.
  Schema unfilled;                   // Columns that the input lacks, and that a new table gets all the same.
  CursorUpdate cursors;

  // Whether the write removes every row: truncate, rebuild or --full-refresh.
  bool Empties() const { return request.Replaces() || cursors.refreshes; }
};

}  // namespace millrace
