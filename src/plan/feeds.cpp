#include "plan/feeds.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>

#include "changes/group_tracking.h"
#include "changes/group_write.h"
#include "cursors/column_feed.h"
#include "cursors/folder_feed.h"
#include "plan/capturing.h"
#include "plan/cursor_needs.h"
#include "plan/fingerprint.h"
#include "plan/pass.h"
#include "plan/source_keys.h"
#include "sdk/incremental.h"

namespace millrace {
namespace {

using cursors::Cursor;

// Whether the workspace still has that flow, or `flow` that input and write.
bool OwnerExists(const cursors::Owner& owner, const Flow& flow, const Path& workspace) {
  if (owner.flow == flow.name()) return flow.HasNode(owner.input) && flow.HasNode(owner.write);
  std::error_code error;
  return std::ranges::any_of(std::array{workspace / "flows", (workspace / flow.file()).parent_path()},
                             [&](const Path& folder) {
                               return std::filesystem::exists(folder / (owner.flow + ".yaml"), error) ||
                                      std::filesystem::exists(folder / (owner.flow + ".yml"), error);
                             });
}

// The writes whose cursors decide which of the input's rows reach `target`.
std::vector<const FlowNode*> WritesBehind(const Flow& flow, const FlowNode& input, const FlowNode& target) {
  if (target.LoadsTable()) return {&target};
  const std::vector<const FlowNode*> writes = flow.WritesFedBy(target.id);
  return writes.empty() ? flow.WritesFedBy(input.id) : writes;
}

bool IsFurtherBehind(const Cursor* a, const Cursor* b) {
  if (a->is_new != b->is_new) return a->is_new;
  const auto order = cursors::Order(a->state.cursor, b->state.cursor);
  return order != 0 ? order < 0 : a->state.files.size() < b->state.files.size();
}

}  // namespace

Cursor* AddCursor(Pass& pass, cursors::CursorBook& book, const FlowNode& input, const FlowNode& write,
                  cursors::Feed& feed, const Source* source) {
  Cursor cursor{.state = {.owner = OwnerOf(pass.flow, input, write, pass.resources.parameters)}, .feed = &feed};
  cursor.is_kept = KeepsDeliveredRows(pass.flow, write);
  cursor.counts_rows = cursor.is_kept && std::ranges::any_of(pass.flow.Upstream({write.id}), [&](const FlowNode* node) {
                         return node->traits.row_use != RowUse::kDeduplicates && NeedsEarlierRows(pass.flow, *node);
                       });
  if (std::string identity = source == nullptr ? "" : source->Identity(); !identity.empty())
    cursor.state.owner.source = std::move(identity);
  if (const std::vector<Cursor*> others = book.OfWrite(write.id); !others.empty()) {
    cursor.target = others[0]->target;
  } else if (const Plan probed = Probe(pass, write); !probed.outputs.empty()) {
    const Plan::Output& output = probed.outputs[0];
    cursor.target =
        output.table ? output.table : changes::ExportCursors::Open(pass.resources.environment, write.id, *output.file);
  }
  return cursor.target ? &book.Add(std::move(cursor)) : nullptr;
}

bool ClaimCursors(Pass& pass, cursors::CursorBook& book) {
  const auto exists = [&](const cursors::Owner& owner) {
    return OwnerExists(owner, pass.flow, pass.resources.environment.workspace);
  };
  const PlanRequest& request = pass.request;
  const std::vector<Error> errors =
      book.Claim({request.restarts_cursors(), request.forces, exists, request.writes() && pass.data != nullptr});
  for (const Error& error : errors) pass.plan.Add(pass.flow.Locate(error));
  return errors.empty();
}

void Feeds::OpenCursors(const FlowNode& input, const FlowNode& target) {
  const Settings settings(*input.settings);
  const std::vector<const FlowNode*> writes = WritesBehind(pass_.flow, input, target);
  if (writes.empty() && target.Is(Role::kOutput)) {
    pass_.plan.Add(Problem::At(
        pass_.flow.file(), settings.PlaceOf(kIncremental), input.id,
        Message("plan.cursor_without_write",
                "A cursor commits with a table's rows, and this input feeds no write node. A file cannot keep one.")));
  }
  if (writes.empty() || !input.can_be_lowered) return;
  // A drop folder is opened only once its new files are known.
  const Source* source = nullptr;
  if (!settings.Get(kIncremental).Get(kCursorFiles)) {
    const std::unique_ptr<Source>& opened = pass_.resources.sources[{input.id, ""}];
    if (!opened) Probe(pass_, input);
    if (!opened) return;
    source = opened.get();
  }
  for (const FlowNode* write : writes) {
    Cursor* cursor = book_.Find(input.id, write->id);
    if (cursor == nullptr) cursor = AddCursor(pass_, book_, input, *write, *Of(input), source);
    if (cursor != nullptr) routes_[{input.id, target.id}].push_back(cursor);
  }
}

void Feeds::Open() {
  pass_.resources.deliveries.clear();
  if (pass_.request.reads_all()) return;
  for (const std::string& id : pass_.request.targets) {
    for (const FlowNode* input : pass_.flow.IncrementalInputs(id)) OpenCursors(*input, pass_.flow.Node(id));
  }
  ClaimCursors(pass_, book_);
  // A target gets the rows that are new to whichever of its writes is furthest behind.
  for (auto& [route, cursors] : routes_) {
    Cursor* guide = *std::ranges::min_element(cursors, IsFurtherBehind);
    cursors = {guide};
    for (Cursor* other : book_.OfInput(route.first)) {
      if (other != guide && other->signature == guide->signature) cursors.push_back(other);
    }
  }
  for (const std::string& id : pass_.request.targets) OpenDelivery(pass_.flow.Node(id));
  OpenCapture(pass_);
  is_open_ = true;
}

cursors::Feed* Feeds::Of(const FlowNode& input) {
  if (GroupOf(input.id) != nullptr) return pass_.resources.capture->FeedOf(input.id);
  const Settings settings(*input.settings);
  if (!settings.Has(kIncremental)) return nullptr;
  std::unique_ptr<cursors::Feed>& feed = incremental_[input.id];
  const auto incremental = settings.Get(kIncremental);
  if (!feed && incremental.Get(kCursorFiles))
    feed = std::make_unique<cursors::FolderFeed>(incremental, pass_.resources.digests);
  if (!feed) feed = std::make_unique<cursors::ColumnFeed>(incremental);
  return feed.get();
}

std::span<Cursor* const> Feeds::CursorsFor(const std::string& input, const std::string& target) const {
  const auto route = routes_.find({input, target});
  return route == routes_.end() ? std::span<Cursor* const>() : route->second;
}

changes::Group* Feeds::GroupOf(const std::string& node) const {
  return is_open_ && pass_.resources.capture ? pass_.resources.capture->GroupOf(node) : nullptr;
}

changes::GroupWrite* Feeds::GroupWriteOf(const std::string& node) const {
  changes::Group* group = GroupOf(node);
  return group == nullptr ? nullptr : &*std::ranges::find(group->writes, node, &changes::GroupWrite::node);
}

BatchMemory* Feeds::MemoryOf(const std::string& node) {
  if (live::Delivery* delivery = DeliveryOf(node))
    return delivery->keeps_all() || WaitsForMatches(pass_.flow, pass_.flow.Node(node)) ? &delivery->MemoryOf(node)
                                                                                       : nullptr;
  changes::Group* group = GroupOf(node);
  return group == nullptr ? nullptr : &memories_.try_emplace(node, *group, node).first->second;
}

live::Tracking* Feeds::TrackingOf(const std::string& node) {
  if (live::Delivery* delivery = DeliveryOf(node)) return delivery->keeps_all() ? &delivery->tracking() : nullptr;
  changes::Group* group = GroupOf(node);
  if (group == nullptr) return nullptr;
  if (const auto known = trackings_.find(group); known != trackings_.end()) return &known->second;
  const auto engine = [data = pass_.data]() -> Evaluator& { return data->Lend(); };
  return &trackings_.try_emplace(group, changes::HostOf(*group, pass_.plan.computed), engine).first->second;
}

Rel Feeds::Trace(const std::string& input, const cursors::Delta& delta) {
  // The columns of changes may depend on their values.
  if (delta.keys) pass_.plan.depends_on_data = true;
  live::Tracking* tracking = TrackingOf(input);
  return tracking == nullptr || !delta.keys ? delta.upserts : tracking->AddInput(input, delta.upserts, *delta.keys);
}

live::Tracking* Feeds::Following(const std::string& node, const Rel& rows) {
  live::Tracking* tracking = TrackingOf(node);
  return tracking != nullptr && tracking->Add(node, rows) && pass_.data != nullptr ? tracking : nullptr;
}

CursorUpdate Feeds::UpdateFor(const std::string& write) {
  if (const changes::Group* group = GroupOf(write))
    return pass_.resources.capture->book().UpdateFor(write, group->Refreshes(*GroupWriteOf(write)));
  return book_.UpdateFor(write, pass_.request.intent == Intent::kRefresh);
}

bool Feeds::Rebuilds(const std::string& write) const { return GroupOf(write) != nullptr && GroupOf(write)->rebuilds; }

void Feeds::Prepare(Plan::Output& output) {
  output.write.cursors = UpdateFor(output.node);
  if (Rebuilds(output.node)) output.write.request.existing = Existing::kRebuild;
  if (GroupOf(output.node) != nullptr && pass_.data != nullptr)
    changes::PrepareWrite(*GroupOf(output.node), *GroupWriteOf(output.node), output.write);
}

bool Feeds::HasTaken(const std::string& write, const Schema& schema) {
  changes::GroupWrite* own = GroupWriteOf(write);
  if (own == nullptr) return false;
  if (own->checked == schema && !GroupOf(write)->IsWhole()) return true;
  if (pass_.data != nullptr) own->checked = schema;
  return false;
}

void Feeds::Follow(changes::Group& group, live::Tracking& tracking) {
  Plan& plan = pass_.plan;
  std::vector<Plan::Output*> outputs;
  std::vector<Rel> trees;
  for (Plan::Output& output : plan.outputs) {
    if (GroupOf(output.node) != &group || !plan.rows.contains(output.node)) continue;
    outputs.push_back(&output);
    trees.push_back(plan.rows.at(output.node));
  }
  tracking.Follow(trees);
  for (Plan::Output* output : outputs) {
    Rel& rows = plan.rows.at(output->node);
    AsNode(output->node, [&] {
      if (output->table) {
        rows =
            changes::FindChanges(group, *GroupWriteOf(output->node), tracking, rows, pass_.data->Lend(), output->write);
        const auto finds_columns = [](const FlowNode* node) {
          return node->traits.columns_depend_on_rows && node->traits.row_use == RowUse::kSummarises;
        };
        if (std::ranges::any_of(pass_.flow.Upstream({output->node}), finds_columns))
          rows = changes::WithEarlierColumns(group, *GroupWriteOf(output->node), rows);
      } else {
        const auto [all, has_changed] = tracking.RowsOfFile(output->node, rows);
        rows = all;
        output->is_unchanged = !has_changed;
      }
    });
  }
  std::vector<BatchWrite> writes;
  for (std::size_t i = 0; i < outputs.size(); ++i)
    writes.push_back({outputs[i], trees[i], plan.rows.at(outputs[i]->node)});
  RequireKeptValues(pass_, group, writes);
  NoteMovedKeys(pass_, group, writes);
  tracking.Finish();
}

void Feeds::DescribeKeeping(const changes::Group& group, const live::Tracking& tracking) {
  const live::Catalog catalog = changes::CatalogOf(group);
  for (const std::string& node : group.nodes) pass_.plan.keeping[node] = tracking.KeepingOf(node, catalog);
  for (const Plan::Output& output : pass_.plan.outputs) {
    const auto rows = pass_.plan.rows.find(output.node);
    if (GroupOf(output.node) != &group || rows == pass_.plan.rows.end()) continue;
    Keeping::How& how = pass_.plan.keeping[output.node].how;
    if (!output.table || !tracking.PassesKey(rows->second, output.write.columns.keys))
      how = std::max(how, Keeping::How::kCompared);
  }
}

void Feeds::Finish() {
  Plan& plan = pass_.plan;
  for (auto& [group, tracking] : trackings_) {
    if (pass_.data == nullptr) DescribeKeeping(*group, tracking);
    if (pass_.data != nullptr && plan.problems.empty()) Follow(*group, tracking);
  }
  for (Plan::Output& output : plan.outputs) {
    const auto delivery = pass_.resources.deliveries.find(output.node);
    if (delivery != pass_.resources.deliveries.end() && plan.rows.contains(output.node) && plan.problems.empty())
      AsNode(output.node, [&] { FinishDelivery(output, delivery->second); });
  }
  if (pass_.data != nullptr && plan.problems.empty()) {
    // A position holds what all nodes of its group have settled, so it comes last.
    for (Plan::Output& output : plan.outputs) {
      if (output.table && plan.rows.contains(output.node)) output.write.cursors = UpdateFor(output.node);
    }
  }
  std::ranges::copy(book_.Warnings(), std::back_inserter(plan.warnings));
  if (pass_.request.intent == Intent::kCheck && pass_.resources.capture)
    std::ranges::copy(pass_.resources.capture->Warnings(), std::back_inserter(plan.warnings));
}

}  // namespace millrace
