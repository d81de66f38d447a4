#include "repair/replay.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "formats/format.h"
#include "formats/json/parser.h"
#include "formats/records.h"
#include "formats/text_blocks.h"
#include "node_support/columns.h"
#include "repair/later_loads.h"
#include "repair/replay_flow.h"
#include "runner/load_job.h"
#include "runner/rejected_columns.h"
#include "sdk/incremental.h"
#include "store/pending_rejects.h"

namespace millrace::repair {
namespace {

// The rows that one node has rejected for one kind of reason.
struct RejectGroup {
  std::vector<std::int64_t> numbers;
  std::vector<Document> rows;
  std::set<std::string> keys;       // The keys of the rows as they were rejected.
  std::set<std::string> corrected;  // The folded names of the columns in which some row has been corrected.
};
// A node, and whether its rows were rejected for a value that does not convert.
using GroupKey = std::pair<std::string, bool>;

// Keeps out what the inputs of a join's other side reject, which the first run has listed already.
class ReachedRejects final : public RejectLog {
 public:
  ReachedRejects(RejectLog& log, const std::vector<const FlowNode*>& reached) : log_(log) {
    for (const FlowNode* node : reached) nodes_.insert(node->id);
  }
  void Add(const std::string& node, const Message& reason, const std::string& row) override {
    if (nodes_.contains(node)) log_.Add(node, reason, row);
  }
  void Clear() override { log_.Clear(); }
  void Close() override { log_.Close(); }

 private:
  RejectLog& log_;
  std::set<std::string> nodes_;
};

class Replayer {
 public:
  Replayer(const ReplayRequest& request, const Registry& registry)
      : request_(request),
        registry_(registry),
        workspace_(OpenWorkspace(request.workspace, request.actor)),
        store_(workspace_.MakeStateFolder()) {}

  ReplayResult Run() {
    original_ = Original();
    ReplayResult result;
    for (auto& [key, group] : Groups(result.already_loaded)) {
      result.runs.push_back(RunGroup(key, group));
      if (result.runs.back().failure) break;
    }
    return result;
  }

 private:
  RunRecord Original() {
    const auto run = store_.Get(request_.run);
    if (!run) throw Error::Invalid("cli.no_run", "There is no run {run}. 'millrace runs' lists them.", request_.run);
    if (run->Outcome() != Status::kSuccess || run->is_of_deleted_flow) {
      throw Error::Invalid("replay.run_not_loaded",
                           "Run {run} has not succeeded, is undone or has lost its flow, so its rejected rows have "
                           "nothing to be added to. Run the flow again.",
                           run->id);
    }
    store_.TryLockFlow(run->flow);  // This marks a replay whose process has died.
    return *run;
  }

  std::map<std::int64_t, const Correction*> CorrectionsByNumber() const {
    std::map<std::int64_t, const Correction*> by_number;
    if (!request_.corrections) return by_number;
    for (const Correction& correction : *request_.corrections) {
      if (!by_number.emplace(correction.number, &correction).second)
        throw Error::Invalid("replay.number_twice", "Two corrections have the number {number}. Keep one.",
                             correction.number);
    }
    return by_number;
  }

  std::map<GroupKey, RejectGroup> Groups(std::int64_t& already_loaded) {
    const PendingRejects pending(store_, request_.run);
    std::map<std::int64_t, const Correction*> corrections = CorrectionsByNumber();
    std::map<GroupKey, RejectGroup> groups;
    pending.ForEach([&](std::int64_t number, const Reject& reject) {
      const auto own = corrections.extract(number);
      if (request_.corrections && !own) return;
      if (own && !own.mapped()->node.empty() && own.mapped()->node != reject.node) RefuseNumber(number);
      RejectGroup& group = groups[{reject.node, reject.reason.code() == "load.bad_value"}];
      group.numbers.push_back(number);
      Document& row = group.rows.emplace_back(ObjectOf(own ? own.mapped()->row : reject.row, number));
      KeepOtherValues(reject, row, group);
    });
    for (const auto& entry : corrections) {
      if (pending.ReplayOf(entry.first) == 0) RefuseNumber(entry.first);
      ++already_loaded;
    }
    return groups;
  }

  // A column that a correction leaves out keeps the value that it was rejected with.
  void KeepOtherValues(const Reject& reject, Document& row, RejectGroup& group) {
    const Document* rejected = Parse(reject.row);
    if (rejected == nullptr || rejected->form != Document::Form::kMap) return;
    for (const Document& cell : rejected->items) {
      group.keys.insert(cell.key);
      const Document* given = row.Find(cell.key);
      if (given == nullptr) {
        row.items.push_back(cell);
      } else if (!given->IsScalar() || given->text != cell.text) {
        group.corrected.insert(FoldCase(cell.key));
      }
    }
  }

  [[noreturn]] void RefuseNumber(std::int64_t number) const {
    throw Error::Invalid("replay.no_such_row",
                         "Run {run} has no rejected row {number} of that node. Change only each 'row', and keep its "
                         "'number' and 'node'.",
                         request_.run, number);
  }

  // Gives null for a text that is not JSON. The document lasts until the next call.
  const Document* Parse(const std::string& json) {
    padded_.assign(json).append(Block::kSpareBytes, ' ');
    return parser_.Parse(std::string_view(padded_).substr(0, json.size()));
  }

  Document ObjectOf(const std::string& json, std::int64_t number) {
    const Document* row = Parse(json);
    if (row != nullptr && row->form == Document::Form::kMap) return *row;
    throw Error::Invalid(
        "replay.not_an_object",
        "The 'row' of number {number} is not a JSON object. Give it a value for each column, by name, or leave it out.",
        number);
  }

  ReplayedRows RowsOf(const Flow& flow, const GroupKey& key, const RejectGroup& group) const {
    const FlowNode& node = flow.Node(key.first);
    ReplayedRows replayed{key.first, node.traits.rejects_results || (node.IsScript() && key.second)};
    *replayed.rows = group.rows;
    const Schema written = InferRecordSchema(group.rows);
    replayed.schema = RejectedColumns(store_.folder(), request_.run, key.first, replayed.are_results).value_or(written);
    // A column that was not read is not in the rejected rows, and must not come back as NULL.
    std::erase_if(replayed.schema,
                  [&](const Column& column) { return !group.keys.empty() && !group.keys.contains(column.name); });
    for (const Column& column : written) {
      const auto own = std::ranges::find(replayed.schema, column.name, &Column::name);
      if (own == replayed.schema.end() && !group.keys.contains(column.name))
        throw Error(ErrorKind::kInvalid, NoSuchColumn(replayed.schema, column.name));
      if (own == replayed.schema.end()) {
        if (replayed.are_results) replayed.filtered_by.push_back(column);
        continue;
      }
      const bool widens =
          own->type.kind == Kind::kNull || (own->inferred && own->type.IsNumber() && column.type.IsNumber());
      if (widens) own->type = Widen(own->type, column.type);
      // Text in a JSON column is a JSON string, and spells no other value.
      if (own->type.kind == Kind::kJson) own->inferred = true;
    }
    return replayed;
  }

  // Called under the flow's lock, so that two replays cannot both take a row.
  void RequirePending(const RejectGroup& group) {
    const PendingRejects pending(store_, request_.run);
    for (const std::int64_t number : group.numbers) {
      if (const std::int64_t replay = pending.ReplayOf(number); replay != 0)
        throw Error::Invalid("replay.just_loaded", "Run {run} has just replayed row {number}. Replay the others again.",
                             replay, number);
      if (const std::int64_t replay = pending.DoubtfulReplayOf(number); replay != 0 && !request_.forces) {
        throw Error::Invalid("replay.in_doubt",
                             "Run {run} ended while it was committing row {number}, so that may be loaded. Look at the "
                             "target, and if it is not, replay with --force.",
                             replay, number);
      }
    }
  }

  // A correction at the source also moves the row's cursor, or brings it in another file.
  static RowIdentity IdentityOf(const Flow& flow, const ReplayedRows& replayed, const RejectGroup& group) {
    std::set<std::string> changed = group.corrected;
    for (const FlowNode* input : flow.IncrementalInputs(replayed.node)) {
      const Settings settings(*input->settings);
      for (const ColumnName& column : settings.Get(kIncremental).Get(kCursorColumns))
        changed.insert(FoldCase(column.text));
      changed.insert(FoldCase(input->settings->TextAt(kFileColumn.key)));
    }
    RowIdentity identity;
    for (const Column& column : replayed.schema) {
      if (column.key_part > 0) identity.key.insert(column.name);
      if (!changed.contains(FoldCase(column.name))) identity.unchanged.insert(column.name);
    }
    return identity;
  }

  RunOutcome RunGroup(const GroupKey& key, const RejectGroup& group) {
    RunRequest run{.workspace = request_.workspace,
                   .flow = original_.flow,
                   .invocation = request_.invocation,
                   .actor = request_.actor,
                   .replayed_run = original_.id};
    run.invocation.parameters = run.actor.parameters = original_.trigger.parameters;
    run.invocation.now = InstantText(original_.logical_time);
    run.invocation.engine.reset();
    std::optional<RowIdentity> identity;  // Set if something has been loaded since.
    run.invocation.substitution.after_copying = [&](Flow& flow) {
      RequirePending(group);
      ReplayedRows replayed = RowsOf(flow, key, group);
      replayed.may_be_stale =
          !request_.forces && HasLaterLoad(store_, original_, flow, key.first, workspace_, registry_);
      if (replayed.may_be_stale) identity = IdentityOf(flow, replayed, group);
      const std::string input = RouteReplay(flow, replayed, workspace_, registry_);
      if (identity) identity->input = input;
    };
    std::optional<ReachedRejects> rejects;
    run.adapt = [&](Evaluation& evaluation, LoadJob& job) {
      Environment& environment = evaluation.environment();
      environment.rejects = &rejects.emplace(*environment.rejects, evaluation.flow().Downstream(key.first));
      job.request.targets.clear();
      for (const FlowNode* write : evaluation.flow().WritesFedBy(key.first)) job.request.targets.push_back(write->id);
      job.check = job.request;
      job.before_write = [&](const Plan& /*plan*/) {
        if (identity) RefuseLoadedRows(evaluation, *identity);
      };
      job.before_commit = [&, commit = job.before_commit, replay = environment.run] {
        commit();
        PendingRejects(store_, request_.run).Take(group.numbers, replay);
      };
    };
    Meter meter;
    RunOutcome outcome = RunFlow(run, registry_, meter);
    // The only guard is the one against overwriting, which the user has not written.
    if (auto& error = outcome.record.error; error && !error->message.Find("guard.dry_run_or_force").empty()) {
      error->message = Message("replay.would_overwrite",
                               "The table has some of these keys, and later runs may have given them newer values. "
                               "Look at the target, and to overwrite them, replay with --force.");
    }
    return outcome;
  }

  const ReplayRequest& request_;
  const Registry& registry_;
  Workspace workspace_;
  RunStore store_;
  RunRecord original_;
  json::Parser parser_;
  std::string padded_;
};

}  // namespace

ReplayResult Replay(const ReplayRequest& request, const Registry& registry) {
  return Replayer(request, registry).Run();
}

}  // namespace millrace::repair
