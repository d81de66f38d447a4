#include "runner/delegation.h"

#include "load/write_plan.h"
#include "runner/loader.h"

namespace millrace {

Delegated Delegate(Evaluation& evaluation, const Plan& plan) {
  // Only the engine counts the rows between the inputs and the output.
  if (!evaluation.environment().pushes_down || evaluation.meter().counts_every_node) return {};
  if (evaluation.engine().IsCluster() || !CanStream(plan) || !plan.stages.empty()) return {};
  const Plan::Output& output = plan.outputs[0];
  if (!output.table) return {};
  auto delegation = std::make_shared<Delegation>(plan.rows.at(output.node));
  delegation->may_compute = true;
  for (const Plan::Input& input : plan.inputs) {
    if (input.unfiltered->op != Rel::Op::kScan || input.is_incremental) return {};
    const Predicate filter = evaluation.engine().PushedFilter(delegation->rows, input.unfiltered);
    delegation->inputs.push_back({input.node, input.source, input.unfiltered, filter, input.filtered});
  }
  std::string sql = output.table->DelegatedSql(WritePlan(*output.table, output.write, delegation->rows, delegation));
  return {sql.empty() ? nullptr : delegation, std::move(sql)};
}

std::vector<std::size_t> PassedColumns(const Rel& rows, const Rel& scan) {
  std::vector<std::size_t> ordinals = OrdinalsFrom(0, rows.schema().size());
  for (const Rel* step = &rows; step->identity() != scan.identity(); step = (*step)->inputs.data()) {
    if ((*step)->op == Rel::Op::kNamed) continue;
    if ((*step)->op != Rel::Op::kProject) return {};
    for (std::size_t& ordinal : ordinals) {
      const Expr& value = (*step)->expressions[ordinal];
      if (value->op != Expr::Op::kColumn) return {};
      ordinal = value->index;
    }
  }
  return scan->op == Rel::Op::kScan ? ordinals : std::vector<std::size_t>();
}

std::shared_ptr<Delegation> OfferToPass(Evaluation& evaluation, const Plan& plan, const Plan::Output& output) {
  if (!output.table || output.inputs.size() != 1 || !evaluation.environment().pushes_down) return nullptr;
  const Plan::Input& input = plan.inputs[output.inputs[0]];
  const Rel& rows = plan.rows.at(output.node);
  std::vector<std::size_t> columns = PassedColumns(rows, input.unfiltered);
  if (columns.empty() || input.staged) return nullptr;
  Meter& meter = evaluation.meter();
  for (const Rel* step = &rows; (*step)->op != Rel::Op::kScan; step = (*step)->inputs.data()) {
    if ((*step)->op == Rel::Op::kNamed && (*step)->text != input.node) meter.Equate((*step)->text, input.node);
  }
  const auto on_passed = [&meter, node = input.node](std::int64_t row_count) {
    meter.Add(node, {.rows = row_count});
    meter.read += row_count;
    meter.written += row_count;
  };
  return std::make_shared<Delegation>(
      Delegation{.rows = rows,
                 .inputs = {{input.node, input.source, input.unfiltered, {}, input.unfiltered}},
                 .node = output.node,
                 .passed_columns = std::move(columns),
                 .on_passed = on_passed});
}

}  // namespace millrace
