#include "live/tracking.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/ordinals.h"
#include "base/type_text.h"
#include "live/inputs.h"
#include "live/steps.h"

namespace millrace::live {
namespace {

using How = Keeping::How;

// The same changes with just these columns.
Changes Narrowed(const Changes& changes, const Schema& schema, const Ordinals& needed) {
  const Rel all({.schema = schema});
  return FollowRowByRow(Rel({.op = Rel::Op::kProject, .schema = schema, .expressions = ValuesOf(all)}), needed,
                        changes);
}

// Computes the new rows of narrowed changes once, for several steps to read. A stage would hold them all in memory.
Changes SetAside(const Context& context, const StateName& name, Changes changes) {
  const std::shared_ptr<Sorter> rows = context.NewSorter();
  const Schema schema(changes.rows.schema().begin() + 1, changes.rows.schema().end());
  Bytes cells;
  Packer scratch;
  context.ForEachRow(changes.rows, [&](const Batch& batch, std::size_t row) {
    cells.Truncate();
    for (std::size_t i = 1; i < batch.columns.size(); ++i) AppendCellOf(batch.columns[i], row, scratch, cells);
    rows->Add(batch.columns[0].Text(row), cells.view());
  });
  rows->Finish();
  // The origins move from the first column to the last.
  changes.rows = context.Scan(name, schema, OrdinalsFrom(0, schema.size()), rows);
  changes.origin = schema.size();
  changes.has_rows = rows->count() > 0;
  if (changes.order) --*changes.order;
  for (std::size_t& place : changes.places) place -= place == kAbsent ? 0 : 1;
  return changes;
}

// Turns ordinals of a step's columns into those of its input on that side. Returns false unless it passes them all on.
bool TraceColumns(const Rel& step, Side side, std::vector<std::size_t>& ordinals) {
  for (std::size_t& ordinal : ordinals) {
    const Expr& value = step->expressions[ordinal];
    if (value->op != Expr::Op::kColumn || value->side != side) return false;
    ordinal = value->index;
  }
  return true;
}

// A script passes on one value with each record, so that holds the row's order and then its origin.
Expr WithOrderAhead(Evaluator& engine, const Expr& order, const Expr& origin) {
  return engine.Apply({order, origin}, kKeyType, [](const Batch& batch, Vector& out) {
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      Bytes both;
      AppendCell(Cell::Binary(batch.columns[0].Text(row)), both);
      AppendCell(Cell::Binary(batch.columns[1].Text(row)), both);
      out.SetText(row, both.view());
    }
  });
}

Expr PartOfBoth(Evaluator& engine, const Expr& both, std::size_t part) {
  return engine.Apply({both}, kKeyType, [part](const Batch& batch, Vector& out) {
    std::vector<Cell> cells(2);
    for (std::size_t row = 0; row < batch.row_count; ++row) {
      SplitRow(batch.columns[0].Text(row), cells);
      out.SetText(row, cells[part].text);
    }
  });
}

}  // namespace

Context& Tracking::context() {
  Evaluator& engine = engine_();
  return context_ ? *context_ : context_.emplace(host_, engine);
}

StateName Tracking::NewName(const std::string& node, const std::string& kind) {
  return {node, fmt::format("{}{}", kind, name_counts_[{node, kind}]++)};
}

// A leaf is a step of its own above `rows`, so that the trees which follow changes do not contain it.
Tracking::Step& Tracking::AddLeaf(const std::string& node, const Rel& rows, Schema schema) {
  const std::vector<Expr> values = ValuesAt(rows, OrdinalsFrom(0, schema.size()));
  const Rel leaf({.op = Rel::Op::kProject, .schema = std::move(schema), .inputs = {rows}, .expressions = values});
  Step step{.rows = leaf, .is_live = true, .name = NewName(node, "input"), .is_leaf = true};
  return steps_.emplace(leaf.identity(), std::move(step)).first->second;
}

Rel Tracking::AddInput(const std::string& node, const Rel& upserts, const cursors::KeyChanges& keys) {
  Step& step = AddLeaf(node, upserts, upserts.schema());
  step.feed = keys;
  if (keys.is_multiset || keys.may_be_whole) step.how = How::kCompared;
  return step.rows;
}

bool Tracking::Add(const std::string& node, const Rel& rows) {
  if (const auto known = steps_.find(rows.identity()); known != steps_.end()) return known->second.is_live;
  Step step{.rows = rows, .has_doubtful_key = rows->op == Rel::Op::kUnion};
  for (const Rel& input : rows->inputs) {
    step.is_live = Add(node, input) || step.is_live;
    step.has_doubtful_key = step.has_doubtful_key || StepOf(input).has_doubtful_key;
  }
  if (const auto parts = step.is_live && rows->op == Rel::Op::kQuery ? StepsOfQuery(rows) : std::nullopt) {
    step.is_live = Add(node, *parts);
    step.rows =
        Rel({.op = Rel::Op::kProject, .schema = rows.schema(), .inputs = {*parts}, .expressions = ValuesOf(*parts)});
  }
  if (step.is_live) Classify(step, node);
  return steps_.emplace(rows.identity(), std::move(step)).first->second.is_live;
}

// A query's parts may be others once its types have changed, and delivered rows cannot be read again.
std::optional<Rel> Tracking::StepsOfQuery(const Rel& query) {
  auto* const splitter = dynamic_cast<QuerySplitter*>(host_.environment.engine);
  if (splitter == nullptr || host_.keeps_matches || shapes_.contains(query.identity())) return std::nullopt;
  std::optional<SplitQuery> split = splitter->Split(query);
  if (!split) return std::nullopt;
  split_queries_.push_back(query);
  shapes_.merge(split->shapes);
  return split->rows;
}

void Tracking::Classify(Step& step, const std::string& node) {
  const Rel& rows = step.rows;
  const auto is = [&](How how, const char* kind) {
    step.how = how;
    step.name = NewName(node, kind);
  };
  step.name.node = node;
  for (std::size_t side = 0; host_.keeps_matches && rows->op == Rel::Op::kJoin && side < 2; ++side) {
    if (StepOf(rows->inputs[1 - side]).is_live || !CanKeepMatches(rows->join, side)) continue;
    step.only_side = side;
    return;
  }
  switch (rows->op) {
    case Rel::Op::kJoin: return is(How::kMatched, "join");
    case Rel::Op::kQuery: {
      const QueryShape& shape = shapes_[rows.identity()];
      if (shape.carrying_text.empty()) return is(How::kRecomputed, "query");
      return shape.partition.empty() ? is(How::kPassed, "select") : is(How::kRegrouped, "partitions");
    }
    case Rel::Op::kUnion: return is(How::kPassed, "union");
    case Rel::Op::kSort: return is(How::kPassed, "sort");
    case Rel::Op::kAggregate:
      return HasRunningValues(rows) ? is(How::kRunning, "totals") : is(How::kRegrouped, "groups");
    default: break;
  }
  if (rows->op == Rel::Op::kLimit && rows->count < kAllRows) is(How::kRanked, "limit");
  if (PartitionOf(rows)) is(How::kRegrouped, "window");
  if (std::optional<TopRows> top = TopRowsOf(rows)) {
    Step& ranked = StepOf(rows->inputs[0]);
    ranked.top = std::move(top);
    ranked.how = How::kRanked;
  }
}

void Tracking::AddStage(const Rel& rows, bool needs_all) {
  stages_.push_back(rows);
  if (!needs_all) return;
  Use(rows, AllColumns(rows));
  StepOf(rows).is_staged = true;
}

void Tracking::AddWait(const Rel& join, Wait wait) { StepOf(join).wait = std::move(wait); }

void Tracking::Use(const Rel& rows, const Ordinals& needed) {
  Step& step = StepOf(rows);
  Need(step, needed, step.use_count++ == 0);
}

void Tracking::Need(Step& step, const Ordinals& needed, bool is_first) {
  const std::size_t count = step.needed.size();
  step.needed.insert(needed.begin(), needed.end());
  if (!step.is_live || step.is_leaf || (!is_first && step.needed.size() == count)) return;
  std::vector<Ordinals> needs = InputNeeds(step.rows, step.needed);
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const Rel& input = step.rows->inputs[i];
    if (step.how != How::kPassed)
      std::erase_if(needs[i], [&](std::size_t column) { return IsPosition(input, input.At(column)); });
    is_first ? Use(input, needs[i]) : Need(StepOf(input), needs[i], false);
  }
}

// The nodes that will read these stages have not all been lowered, so any column may be needed.
void Tracking::FollowStagesSoFar() {
  for (const Rel& rows : stages_) {
    Use(rows, AllColumns(rows));
    StepOf(rows).is_staged = true;
  }
  for (const Rel& rows : std::exchange(stages_, {})) Visit(rows);
}

Rel Tracking::NewRows(const Rel& rows) {
  AddStage(rows, true);
  FollowStagesSoFar();
  return Visit(rows).Restored(rows.schema());
}

Rel Tracking::AllRows(const std::string& node, const Rel& rows) {
  Use(rows, AllColumns(rows));
  FollowStagesSoFar();
  const auto [all, has_changed] = RowsOfFile(node, rows);
  consulted_[node] = consulted_[node] || has_changed;
  return all;
}

std::pair<Rel, bool> Tracking::RowsOfFile(const std::string& node, const Rel& rows) {
  const KeptInput kept(context(), NewName(node, "rows"), Whole(rows), {});
  const bool is_reshaped = context().Renote(kept.table().name().Part("columns"), TypeJson(StructType(rows.schema())));
  return {kept.All(true).Restored(rows.schema()), is_reshaped || kept.table().HasChanged()};
}

Rel Tracking::ScriptRows(const std::string& node, const Rel& input, bool has_events) {
  const bool is_live = Add(node, input);
  Use(input, AllColumns(input));
  FollowStagesSoFar();
  Changes changes = is_live ? Visit(input) : FollowPlain(context(), NewName(node, "plain"), input);
  Schema schema = input.schema();
  if (const auto consulted = consulted_.find(node); has_events || consulted != consulted_.end()) {
    const bool repeats_all = consulted != consulted_.end() && consulted->second;
    KeptInput kept(context(), NewName(node, "events"), {input, AllColumns(input), changes}, {});
    if (has_events) {
      changes = EventsOf(context(), kept, schema, repeats_all);
      schema.insert(schema.end(), {{"#op"}, {"#before", {Kind::kBinary}}});
    } else {
      changes = repeats_all ? kept.All() : kept.Differing();
    }
  }
  script_rows_.insert_or_assign(node, changes);
  const Expr origin = changes.rows.At(changes.origin);
  changes.places.resize(schema.size());
  changes.places.push_back(changes.order ? changes.rows.schema().size() : changes.origin);
  if (changes.order)
    changes.rows = With(changes.rows, {WithOrderAhead(engine_(), changes.rows.At(*changes.order), origin)});
  schema.push_back({"#origin", kKeyType});
  return changes.Restored(schema);
}

Rel Tracking::AddRecords(const std::string& node, const Rel& records) {
  Schema schema = records.schema();
  schema.pop_back();
  Changes changes = script_rows_.at(node);
  changes.rows = records;
  changes.places = OrdinalsFrom(0, schema.size());
  changes.origin = schema.size();
  if (changes.order) {
    const Expr both = records.At(changes.origin);
    changes.rows = With(records, {PartOfBoth(engine_(), both, 0), PartOfBoth(engine_(), both, 1)});
    changes.order = schema.size() + 1;
    changes.origin = schema.size() + 2;
  }
  Step& step = AddLeaf(node, records, std::move(schema));
  step.has_doubtful_key = true;
  step.changes = std::move(changes);
  return step.rows;
}

void Tracking::Follow(const std::vector<Rel>& outputs) {
  for (const Rel& rows : outputs) Use(rows, AllColumns(rows));
  // A stage that nothing reads is computed for what it checks.
  for (const Rel& rows : std::views::reverse(stages_)) {
    if (StepOf(rows).use_count > 0) continue;
    Use(rows, {});
    StepOf(rows).is_staged = true;
  }
  for (const Rel& rows : std::exchange(stages_, {})) Visit(rows);
}

const Changes& Tracking::Visit(const Rel& rows) {
  Step& step = StepOf(rows);
  if (step.changes) return *step.changes;
  std::optional<Changes> changes;
  AsNode(step.name.node, [&] {
    Changes& own = changes.emplace(Compute(step));
    if (!own.has_rows) own.rows = Rel({.schema = own.rows.schema()});
    if (!own.has_rows || (!step.is_staged && step.use_count < 2)) return;
    own = Narrowed(own, rows.schema(), step.needed);
    if (step.is_staged) return context().engine().Stage(own.rows);
    own = SetAside(context(), step.name, own);
  });
  return step.changes.emplace(std::move(*changes));  // NOLINT(bugprone-unchecked-optional-access): set above.
}

std::vector<StepInput> Tracking::InputsOf(const Step& step) {
  std::vector<StepInput> inputs;
  for (const Ordinals& needed : InputNeeds(step.rows, step.needed)) {
    const Rel& rows = step.rows->inputs[inputs.size()];
    const StateName plain = step.name.Part(fmt::format("plain{}", inputs.size()));
    StepInput& input =
        inputs.emplace_back(rows, needed, StepOf(rows).is_live ? Visit(rows) : FollowPlain(context(), plain, rows));
    if (step.rows->op != Rel::Op::kUnion) continue;
    if (!StepOf(rows).is_live) {
      input.changes = KeptInput(context(), plain, input, {}).Differing();
    } else if (host_.is_snapshot && input.changes.has_rows) {
      // A snapshot is read one table at a time.
      input.changes = SetAside(context(), step.name, Narrowed(input.changes, rows.schema(), needed));
    }
  }
  return inputs;
}

Changes Tracking::ComputeOneSide(const Step& step, std::size_t side) {
  const Rel& rows = step.rows->inputs[side];
  StepInput input{rows, InputNeeds(step.rows, step.needed)[side], Visit(rows)};
  if (step.wait)
    input.changes = WithWaitingRows(context(), {step.name.node, kWaitingRows}, step.rows, input, *step.wait);
  return FollowOneSide(step.rows, step.needed, side, input.changes);
}

Changes Tracking::Compute(const Step& step) {
  const Rel& rows = step.rows;
  if (step.feed) return FollowFeed(context(), step.name, rows->inputs[0], *step.feed, step.needed);
  if (step.only_side) return ComputeOneSide(step, *step.only_side);
  const std::vector<StepInput> inputs = InputsOf(step);
  switch (rows->op) {
    case Rel::Op::kJoin: return FollowJoin(context(), step.name, rows, step.needed, inputs[0], inputs[1]);
    case Rel::Op::kQuery:
      if (step.how == How::kRecomputed) return FollowQuery(context(), step.name, rows, inputs);
      return FollowSimpleQuery(context(), step.name, rows, shapes_.at(rows.identity()), inputs[0]);
    case Rel::Op::kSort: return FollowSort(context(), step.name, rows, inputs[0].changes);
    case Rel::Op::kAggregate:
      return (step.how == How::kRunning ? FollowRunningValues : FollowGroups)(context(), step.name, rows, inputs[0]);
    case Rel::Op::kUnion: {
      std::vector<Changes> parts;
      std::ranges::transform(inputs, std::back_inserter(parts), &StepInput::changes);
      return FollowUnion(rows, step.needed, parts);
    }
    default: break;
  }
  if (step.top) return FollowRanks(context(), step.name, rows, step.needed, inputs[0], *step.top);
  if (step.how == How::kRanked) return FollowLimit(context(), step.name, rows, inputs[0]);
  if (step.how == How::kRegrouped) return FollowWindows(context(), step.name, rows, step.needed, inputs[0]);
  return FollowRowByRow(rows, step.needed, inputs[0].changes);
}

std::optional<cursors::KeyChanges> Tracking::LineageOf(const Rel& rows, std::vector<std::size_t> ordinals) const {
  bool is_filtered = false;
  const Step* step = &steps_.at(rows.identity());
  for (; step->how == How::kPassed && !step->is_leaf; step = &steps_.at(step->rows->inputs[0].identity())) {
    const Rel::Op op = step->rows->op;
    is_filtered = is_filtered || op == Rel::Op::kFilter;
    if (op == Rel::Op::kUnion || op == Rel::Op::kSpread || op == Rel::Op::kJoin || op == Rel::Op::kQuery)
      return std::nullopt;
    if (op == Rel::Op::kProject && !TraceColumns(step->rows, Side::kOnly, ordinals)) return std::nullopt;
  }
  if (step->how != How::kPassed || !step->feed || !std::ranges::is_permutation(ordinals, step->feed->ordinals))
    return std::nullopt;
  cursors::KeyChanges keys = *step->feed;
  for (std::size_t& ordinal : ordinals) ordinal = std::ranges::find(keys.ordinals, ordinal) - keys.ordinals.begin();
  for (Rel* tree : {&keys.upserted, &keys.deleted}) *tree = tree->Select(Pick(tree->Columns(), ordinals));
  keys.drops_rows = keys.drops_rows || is_filtered;
  return keys;
}

std::optional<Tracking::Leader> Tracking::LeaderOf(const Rel& rows, std::vector<std::size_t> key) const {
  std::vector<Rel> others;  // The sides of joins that the key does not come from.
  const Step* step = &steps_.at(rows.identity());
  while (!step->is_leaf) {
    const Rel& own = step->rows;
    const bool is_join = own->op == Rel::Op::kJoin;
    const bool is_many = own->op == Rel::Op::kUnion || own->op == Rel::Op::kSpread || own->op == Rel::Op::kQuery;
    if (!step->is_live || key.empty() || is_many || (step->how != How::kPassed && !is_join)) return std::nullopt;
    const Side side = is_join ? own->expressions[key[0]]->side : Side::kOnly;
    if ((is_join || own->op == Rel::Op::kProject) && !TraceColumns(own, side, key)) return std::nullopt;
    const std::size_t input = side == Side::kRight ? 1 : 0;
    if (is_join) others.push_back(own->inputs[1 - input]);
    step = &steps_.at(own->inputs[input].identity());
  }
  if (!step->feed || step->feed->is_multiset || !std::ranges::is_permutation(key, step->feed->ordinals))
    return std::nullopt;
  std::set<const Rel::Node*> seen;
  if (std::ranges::any_of(others, [&](const Rel& other) { return Reaches(other, step->rows, seen); }))
    return std::nullopt;
  const std::vector<std::size_t>& ordinals = step->feed->ordinals;
  for (std::size_t& part : key) part = std::ranges::find(ordinals, part) - ordinals.begin();
  return Leader{step->name.node, std::move(key)};
}

bool Tracking::Reaches(const Rel& rows, const Rel& leaf, std::set<const Rel::Node*>& seen) const {
  if (!seen.insert(rows.identity()).second) return false;
  const Step& step = steps_.at(rows.identity());
  // A script's records do not show what they were made from.
  if (step.is_leaf) return rows.identity() == leaf.identity() || !step.feed;
  return std::ranges::any_of(step.rows->inputs, [&](const Rel& input) { return Reaches(input, leaf, seen); });
}

RowChanges Tracking::ChangesOfTable(const std::string& node, const Rel& rows, RowIdentity identity) {
  const StateName name{node, "written"};
  std::vector<std::size_t> columns;
  for (const Expr& part : identity.key) {
    if (part->op == Expr::Op::kColumn) columns.push_back(part->index);
  }
  const bool are_columns = !columns.empty() && columns.size() == identity.key.size();
  const bool is_kept = context().Has(name) || (identity.needs_counts && host_.is_snapshot);
  const auto lineage = are_columns && !is_kept ? LineageOf(rows, columns) : std::nullopt;
  if (lineage) return PassRows(context(), Whole(rows), columns, *lineage);
  identity.is_unique =
      are_columns && (identity.is_unique || (!StepOf(rows).has_doubtful_key && IsUniqueBy(rows, columns)));
  return CompareRows(context(), name, Whole(rows), identity);
}

Keeping Tracking::KeepingOf(const std::string& node, const Catalog& catalog) const {
  Keeping keeping;
  for (const Step& step : std::views::values(steps_)) {
    if (step.is_live && step.name.node == node) keeping.how = std::max(keeping.how, step.how);
  }
  const std::string start = host_.state_name(node);
  for (auto entry = catalog.holdings.lower_bound(start);
       entry != catalog.holdings.end() && entry->first.starts_with(start); ++entry) {
    keeping.row_count += entry->second.row_count;
    keeping.bytes += entry->second.bytes;
    if (!entry->second.trees.empty()) keeping.how = std::max(keeping.how, How::kCompared);
  }
  return keeping;
}

}  // namespace millrace::live
