#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/packed.h"
#include "live/bytes.h"

// The two forms in which state holds values. Both are stored, so a change to them needs a new version of the store.
namespace millrace::live {

// One value with its own type, so that it can still be read after its column's type has grown.
struct Cell {
  Tag tag = Tag::kNull;
  int scale = 0;
  Int128 number = 0;  // An integer, a decimal's digits, a boolean, a date, a time or a UUID.
  double real = 0;
  std::string_view text;  // For a list or a struct, its packed bytes.

  static Cell Integer(std::int64_t value) { return {.tag = Tag::kInteger, .number = value}; }
  static Cell Binary(std::string_view bytes) { return {.tag = Tag::kBinary, .text = bytes}; }
  bool IsNull() const { return tag == Tag::kNull; }
};

// The cell of a list or a struct refers to `scratch`, until that is next used.
Cell CellOf(const Vector& values, std::size_t row, Packer& scratch);
void PackCell(const Cell& cell, Packer& out);
// Returns false if the vector's type does not hold the value.
bool SetCell(const Cell& cell, Vector& out, std::size_t row, const TimeZone& zone);

// A stored row is its cells one after another, and may leave out NULLs at its end.
void AppendCell(const Cell& cell, Bytes& row);
// The same for the CellOf a value.
void AppendCellOf(const Vector& values, std::size_t index, Packer& scratch, Bytes& row);
// Fills `cells`, which then refer to `row`.
void SplitRow(std::string_view row, std::span<Cell> cells);

// Appends a part of a key. Keys sort as bytes in the order of their values, with NULL last in either direction, and no
// key starts with another. Equal numbers have one key, whatever their types.
void AppendKey(const Cell& cell, Bytes& key, bool descends = false);
std::string KeyOf(const Cell& cell, bool descends = false);
// A name that is the same for two types if their values' keys can be compared. It is empty for Kind::kNull.
std::string KeyFamily(const Type& type);
// Whether the engine finds two values of this type equal, or in order, exactly when their keys are.
bool HasExactKeys(const Type& type);

// Describes some cells of a row for a message, as in "id = 7".
std::string DescribeCells(const std::vector<std::string>& names, std::span<const Cell> cells);

}  // namespace millrace::live
