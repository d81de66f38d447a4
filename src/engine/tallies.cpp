#include "engine/tallies.h"

#include "base/error.h"
#include "engine/functions.h"

namespace millrace::duck {
namespace {

struct TalliedNode {
  Meter& meter;
  std::string node;
};

void DeleteTally(void* tally) { delete static_cast<Meter::Tally*>(tally); }

// A statement may compute a node twice, as in a self-join, so each call in its text counts by itself.
void BindTally(duckdb_bind_info info) {
  const auto& tallied = *static_cast<TalliedNode*>(duckdb_scalar_function_bind_get_extra_info(info));
  duckdb_scalar_function_set_bind_data(info, new Meter::Tally(tallied.meter.NewTally(tallied.node)), DeleteTally);
  duckdb_scalar_function_set_bind_data_copy(
      info, [](void* tally) -> void* { return new Meter::Tally(*static_cast<Meter::Tally*>(tally)); });
}

void CountMatches(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const Vector in = ViewOf(duckdb_data_chunk_get_vector(input, 0), {Kind::kBoolean});
  Vector out = ViewOf(output, {Kind::kBoolean});
  **static_cast<Meter::Tally*>(duckdb_scalar_function_get_bind_data(info)) +=
      CopyTruths(in, out, duckdb_data_chunk_get_size(input));
}

}  // namespace

void Tallies::Attach(const Rel& statement, const std::function<bool(const Rel&)>& is_staged) {
  steps_.clear();
  held_ = {statement};
  if (meter_.counts_every_node) Walk(statement, is_staged);
}

void Tallies::CountInstead(const Rel& step, const Rel& copy) {
  steps_.emplace(held_.emplace_back(copy).identity(), steps_.at(step.identity()));
}

void Tallies::Walk(const Rel& rows, const std::function<bool(const Rel&)>& is_staged) {
  if (is_staged(rows)) return;
  for (const Rel& input : rows->inputs) Walk(input, is_staged);
  if (rows->op != Rel::Op::kNamed) return;
  Rel step = rows->inputs[0];
  while (!is_staged(step) && (step->op == Rel::Op::kProject || step->op == Rel::Op::kSort)) step = Rel(step->inputs[0]);
  if (!is_staged(step) && step->op == Rel::Op::kScan) return;  // A scan counts its own rows.
  if (!is_staged(step) && step->op == Rel::Op::kNamed) return meter_.Equate(rows->text, step->text);
  if (const auto [placed, is_new] = steps_.emplace(step.identity(), rows->text); !is_new)
    meter_.Equate(rows->text, placed->second);
}

std::optional<std::string> Tallies::FunctionFor(const Rel& rows) {
  const auto step = steps_.find(rows.identity());
  if (step == steps_.end()) return std::nullopt;
  const auto [known, is_new] =
      functions_.emplace(step->second, fmt::format("{}tally_{}", kOwnPrefix, functions_.size()));
  if (!is_new) return known->second;
  const ScalarFunction function = NewScalarFunction(known->second, {{Kind::kBoolean}}, {Kind::kBoolean}, CountMatches);
  duckdb_scalar_function_set_extra_info(function.get(), new TalliedNode{meter_, step->second},
                                        [](void* tallied) { delete static_cast<TalliedNode*>(tallied); });
  duckdb_scalar_function_set_bind(function.get(), BindTally);
  Register(session_, function);
  return known->second;
}

}  // namespace millrace::duck
