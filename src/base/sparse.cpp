#include "base/sparse.h"

#include <algorithm>
#include <utility>

namespace millrace {

bool HasSparse(const Type& type) { return IsSparse(type) || std::ranges::any_of(type.children, HasSparse); }

Type Sparse(Type structure) {
  if (IsSparse(structure)) return structure;
  structure.names.emplace_back(kNullKeysField);
  structure.children.emplace_back();
  return structure;
}

Type OwnFields(Type structure) {
  if (!IsSparse(structure)) return structure;
  structure.names.pop_back();
  structure.children.pop_back();
  return structure;
}

Type Dense(Type type) {
  type = OwnFields(std::move(type));
  for (Type& child : type.children) child = Dense(std::move(child));
  return type;
}

bool HasKey(const Vector& structs, std::size_t field, std::size_t row) {
  const Type& type = structs.type();
  if (!structs.child(field).IsNull(row) || !IsSparse(type)) return true;
  const Vector& listed = structs.child(type.names.size() - 1);
  return !listed.IsNull(row) && listed.Text(row).find('\0' + type.names[field] + '\0') != std::string_view::npos;
}

void NullKeys::Add(std::string_view name) {
  if (!is_wanted_) return;
  if (names_.empty()) names_ += '\0';
  (names_ += name) += '\0';
}

void NullKeys::Store(Vector& structs, std::size_t row) const {
  if (!is_wanted_) return;
  Vector& listed = structs.child(structs.type().names.size() - 1);
  names_.empty() ? listed.SetNull(row) : listed.SetText(row, names_);
}

}  // namespace millrace
