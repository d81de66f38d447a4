#include "connectors/postgres/copy_in.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "connectors/postgres/copy_codec.h"
#include "connectors/postgres/inner_limits.h"
#include "load/table_fit.h"

namespace millrace::postgres {
namespace {

// How a column's values travel to the server. Those of a type with no codec are sent as another, for the server to
// cast.
struct Transport {
  WireType wire;
  std::string sent_as;  // That other type, in SQL. Empty if the values are sent as the column's own type.
};

Transport TransportOf(const BaseType& target, const Type& input) {
  const auto via = [](Oid oid, const char* name) { return Transport{MapType(oid).value_or(WireType{}), name}; };
  if (target.is_array && input.kind == Kind::kText) return via(kTextOid, "text");
  if (target.is_array &&
      (input.kind == Kind::kJson || (input.kind == Kind::kList && input.children[0].kind == Kind::kList))) {
    return via(kJsonOid, "json");
  }
  if (const auto mapped = MapType(target.oid, target.modifier)) return {*mapped};
  if (target.oid == kMoneyOid) return via(kNumericOid, "numeric");
  if (target.is_array) return via(kTextArrayOid, "text[]");
  return via(kTextOid, target.is_enum ? "" : "text");
}

// Returns null where the codec's own checks are all that is needed.
Objection InnerLimits(Session& session, const Transport& transport, const BaseType& target) {
  return transport.sent_as.empty() || target.oid == kMoneyOid ? nullptr : InnerLimitsOf(session, target);
}

Transport ExactTransport(Session& session, const BaseType& target, const Type& input) {
  Transport transport = TransportOf(target, input);
  if (target.oid == kMoneyOid)
    transport.wire.limits = {kMaxPrecision,
                             std::stoi(session.AboutServer("SELECT scale(0::money::numeric)").at(0).at(0))};
  return transport;
}

// The encoder takes any number for a numeric, which spares a conversion and lets NaN through.
Type TypeSent(const Type& input, const Type& taken, Wire wire) {
  if (taken.kind == Kind::kList && input.kind == Kind::kList)
    return Type::List(TypeSent(input.children[0], taken.children[0], wire));
  return wire == Wire::kNumeric && input.IsNumber() ? input : taken;
}

// Without a length in the cast, a value that is too long is an error and is not cut.
std::string CastSql(const std::string& column, const Transport& transport, const BaseType& target) {
  if (transport.sent_as == "json")
    return fmt::format("(SELECT v FROM json_to_record(json_build_object('v', {})) AS r(v {}))", column, target.name);
  return transport.sent_as.empty() ? column : fmt::format("CAST({} AS {})", column, target.name);
}

// The server rounds an interval or a time with a zone to the column's precision, and cuts a "char" to one byte.
void RefuseChangedValues(Session& session, const std::string& stage, const TableColumn& column) {
  const BaseType& type = column.type;
  const bool is_byte = type.oid == kCharOid;
  if (!is_byte && (type.modifier < 0 || MapType(type.oid))) return;
  const std::string name = QuoteName(column.name);
  const std::string sql =
      fmt::format("SELECT {0} FROM {1} WHERE CAST({0} AS {2})::text <> CAST({0} AS {3})::text LIMIT 1", name, stage,
                  type.modified_name, is_byte ? "text" : type.name);
  for (const std::string& value : session.Column(sql)) {
    throw Error::BadValue("postgres.value_misfit", "Column {column}: {value} does not fit {type} exactly.",
                          Excerpt(column.name), Excerpt(value), type.modified_name);
  }
}

struct Copied {
  std::int64_t sent = 0;
  std::int64_t taken = 0;
};

// Frozen rows spare their first reader, and then the vacuum, writing every page again.
bool CanFreeze(const CopyTarget& target) {
  return target.is_fresh && target.table.kind == 'r' && !FactsOf(target.session).has_cursors;
}

std::string DestinationSql(const CopyTarget& target) {
  std::vector<std::string> names;
  names.reserve(target.columns.size());
  for (const TableColumn& column : target.columns) names.push_back(column.name);
  return fmt::format("{} ({})", target.table.name.Sql(), QuoteNames(names));
}

Copied Copy(CopyWriter writer, const std::vector<WireColumn>& columns,
            const std::map<std::size_t, ColumnConstraint>& inner_limits, RowStream& rows) {
  constexpr std::size_t kMessageBytes = 128 << 10;
  CopyEncoder encoder(columns);
  ByteWriter& output = encoder.output();
  while (const Batch* batch = rows.Next()) {
    for (std::size_t row = 0; row < batch->row_count; ++row) {
      encoder.Encode(*batch, row);
      for (const auto& [ordinal, constraint] : inner_limits)
        RequireTaken(constraint, columns[ordinal].name, batch->columns[ordinal], row, encoder.row_count());
      if (output.size() < kMessageBytes) continue;
      writer.Write(output.bytes());
      output.Clear();
    }
  }
  encoder.Finish();
  writer.Write(output.bytes());
  return {encoder.row_count(), writer.Finish(encoder.row_count())};
}

}  // namespace

Type TypeTaken(const TableColumn& column, const Type& input) { return TransportOf(column.type, input).wire.type; }

ColumnConstraint ConstraintOf(Session& session, const TableColumn& column, const Type& input) {
  const Transport transport = ExactTransport(session, column.type, input);
  const WireType& wire = transport.wire;
  ColumnConstraint constraint{
      TypeSent(input, wire.type, wire.wire),
      [wire, inner = InnerLimits(session, transport, column.type)](const Vector& values, std::size_t row) {
        const Message objection = ObjectionTo(wire, values, row);
        return objection.empty() && inner ? inner(values, row) : objection;
      },
      column.not_null};
  if (!column.type.is_enum) return constraint;
  const auto labels = FirstTexts(
      session.AboutServer("SELECT enumlabel FROM pg_enum WHERE enumtypid = $1", {std::to_string(column.type.oid)}));
  constraint.objection = [labels, reason = Message("postgres.unknown_label", "is not a label of the enum {type}",
                                                   column.type.name)](const Vector& values, std::size_t row) {
    return std::ranges::count(labels, values.Text(row)) > 0 ? Message() : reason;
  };
  return constraint;
}

CopyWriter::CopyWriter(Session& session, const std::string& destination, bool freezes, bool may_wait)
    : session_(session),
      sql_(fmt::format("COPY {} FROM STDIN (FORMAT binary{})", destination, freezes ? ", FREEZE" : "")),
      may_wait_(may_wait) {}

CopyWriter::CopyWriter(const CopyTarget& target)
    : CopyWriter(target.session, DestinationSql(target), CanFreeze(target), target.takes_all_rows) {}

void CopyWriter::Write(std::string_view bytes) {
  constexpr std::size_t kMostWaitingBytes = 1 << 20;
  if (!has_started_ && may_wait_ && waiting_.size() + bytes.size() <= kMostWaitingBytes) {
    waiting_ += bytes;
    return;
  }
  if (!std::exchange(has_started_, true)) session_.StartCopy(sql_);
  if (!waiting_.empty()) session_.SendCopyData(std::exchange(waiting_, {}));
  session_.SendCopyData(bytes);
}

std::int64_t CopyWriter::Finish(std::int64_t sent) {
  if (has_started_) return session_.EndCopy();
  session_.Defer(sql_, std::move(waiting_));
  return sent;
}

Load CopyIn(const CopyTarget& destination, const Rel& rows, Evaluator& evaluator) {
  Session& session = destination.session;
  const std::vector<TableColumn>& columns = destination.columns;
  std::vector<WireColumn> wires;
  std::vector<ColumnDefinition> staged;
  std::vector<std::string> casts;
  std::map<std::size_t, ColumnConstraint> inner_limits;
  bool is_direct = destination.TakesCopy();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column& input = rows.schema()[i];
    const BaseType& target = columns[i].type;
    const Transport transport = ExactTransport(session, target, input.type);
    wires.push_back({input.name, transport.wire});
    if (Objection inner = InnerLimits(session, transport, target)) inner_limits[i].objection = std::move(inner);
    staged.push_back({columns[i].name, transport.sent_as.empty() ? target.name : transport.sent_as});
    casts.push_back(CastSql("s." + QuoteName(columns[i].name), transport, target));
    is_direct = is_direct && transport.sent_as.empty();
  }
  const std::string stage = TableName{"pg_temp", "millrace_" + RandomName()}.Sql();
  if (!is_direct) session.Defer(CreateTableSql(stage, staged) + " ON COMMIT DROP");
  Copied copied = Copy(is_direct ? CopyWriter(destination) : CopyWriter(session, stage, false, true), wires,
                       inner_limits, *evaluator.Stream(rows));
  if (!is_direct) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (staged[i].type.starts_with("text")) RefuseChangedValues(session, stage, columns[i]);
    }
    copied.taken = session.Execute(fmt::format("INSERT INTO {} OVERRIDING SYSTEM VALUE SELECT {} FROM {} AS s",
                                               DestinationSql(destination), Join(casts), stage));
  }
  Load load{.row_count = copied.taken};
  WarnOfRowsNotTaken(copied.sent, load);
  return load;
}

}  // namespace millrace::postgres
