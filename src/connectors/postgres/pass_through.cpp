#include "connectors/postgres/pass_through.h"

#include <algorithm>
#include <array>

#include "connectors/postgres/source.h"
#include "connectors/postgres/type_map.h"
#include "load/column_constraint.h"
#include "load/table_fit.h"

namespace millrace::postgres {
namespace {

// Whether the type's binary form means the same on every server. That of money, for one, depends on the locale.
bool IsPortable(Oid type) {
  // interval, timetz, inet, cidr, macaddr, macaddr8, bit, varbit, point, tsvector and the six ranges.
  constexpr auto kWithoutCodec =
      std::to_array<Oid>({1186, 1266, 869, 650, 829, 774, 1560, 1562, 600, 3614, 3904, 3906, 3908, 3910, 3912, 3926});
  return MapType(type).has_value() || std::ranges::count(kWithoutCodec, type) > 0;
}

// A narrower modifier would have the server round or cut a value.
bool TakesUnchanged(const ResultColumn& from, const BaseType& to) {
  const auto is_text = [](Oid type) { return type == kTextOid || type == kVarcharOid; };
  if (to.modifier < 0 && is_text(from.type) && is_text(to.oid)) return true;
  return from.type == to.oid && IsPortable(to.oid) && (to.modifier < 0 || to.modifier == from.modifier);
}

// `first` is the count of the rows before these.
void RefuseNullKeys(std::string_view rows, std::int64_t first, const std::vector<std::size_t>& keys,
                    const Schema& schema) {
  FieldSplitter splitter;
  for (ByteReader in(rows); in.size() > 0;) {
    splitter.Split(in);
    ++first;
    for (const std::size_t key : keys) {
      if (splitter.IsNull(key)) throw Error(ErrorKind::kBadValue, NullKey(schema[key].name, first));
    }
  }
}

}  // namespace

std::optional<Load> PassThrough(const CopyTarget& target, const std::vector<std::size_t>& keys,
                                Delegation& delegation) {
  const std::vector<std::size_t>& passed = delegation.passed_columns;
  if (passed.empty() || passed.size() != target.columns.size() || !target.TakesCopy()) return std::nullopt;
  Delegation::Input& input = delegation.inputs.at(0);
  const std::optional<RawSource> source = RawSourceOf(*input.source, passed);
  if (!source || !std::ranges::equal(source->columns, target.columns, TakesUnchanged, {}, &TableColumn::type))
    return std::nullopt;

  const Schema& schema = delegation.rows.schema();
  std::vector<std::size_t> doubtful = keys;
  std::erase_if(doubtful, [&](std::size_t key) { return schema[key].not_null && target.columns[key].not_null; });
  CopyWriter writer(target);
  writer.Write(kCopyHeader);
  std::int64_t sent = 0;
  const auto take = [&](std::string_view rows, std::int64_t count) {
    AsNode(delegation.node, [&] {
      if (!doubtful.empty()) RefuseNullKeys(rows, sent, doubtful, schema);
      writer.Write(rows);
    });
    sent += count;
    delegation.on_passed(count);
  };
  AsNode(input.node, [&] { source->read(take); });
  writer.Write(kCopyTrailer);
  Load load{.row_count = writer.Finish(sent)};
  WarnOfRowsNotTaken(sent, load);
  input.row_count = sent;
  return load;
}

}  // namespace millrace::postgres
