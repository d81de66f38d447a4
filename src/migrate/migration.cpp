#include "migrate/migration.h"

#include <algorithm>
#include <memory>
#include <set>
#include <thread>

#include "base/clock.h"
#include "base/digest.h"
#include "base/text.h"
#include "changes/slots.h"
#include "migrate/comparison.h"
#include "migrate/replay.h"
#include "migrate/survey.h"
#include "plan/connections.h"
#include "store/run_store.h"

namespace millrace::migrate {
namespace {

std::set<std::string> IdsBeforeCutover(const Plan& plan) {
  std::set<std::string> ids;
  for (const Step& step : plan.steps) {
    if (step.stage < Stage::kCutover) ids.insert(Journal::IdOf(step));
  }
  return ids;
}

// One try at a request, from connecting on. It starts from whatever the journal says that earlier ones have done.
class Attempt {
 public:
  Attempt(const Workspace& workspace, Connection& source, Connection& target, const Request& request,
          ProgressMeter& meter, Report& report)
      : workspace_(workspace),
        source_connection_(source),
        request_(request),
        meter_(meter),
        report_(report),
        source_(Opened(source, request.source, false)),
        target_database_(Opened(target, request.target, true)),
        target_(dynamic_cast<Target&>(*target_database_)),
        journal_(target_),
        steps_(target_, journal_) {}

  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() { std::ranges::copy(steps_.refused(), std::back_inserter(report_.left_behind)); }

  void Run() {
    ReadJournal();
    if (request_.action == Action::kAbandon) return Abandon();
    const Journal::Header header = ChooseHeader();
    std::unique_ptr<ChangeLog> log = header.slot.empty() || request_.action == Action::kPlan ? nullptr : OpenLog();
    plan_ = MakePlan(*source_, target_, writer_.get(), journal_, header);
    ReportPlan();
    if (!plan_.refusals.empty()) throw Error(ErrorKind::kInvalid, Message::Lines(plan_.refusals));
    if (request_.action == Action::kPlan) return;
    if (plan_.tables.empty() && (log || plan_.steps.empty()))
      throw Error::Invalid("migrate.no_tables", "Connection '{connection}' has no table to migrate.", request_.source);
    if (!writer_) writer_ = target_.OpenWriter(0, request_.stop);
    const std::size_t jobs = request_.jobs > 0 ? request_.jobs : std::clamp<std::size_t>(workspace_.threads, 4, 8);
    const std::size_t cores = target_.traits().is_local ? std::max<std::size_t>(workspace_.threads, 1) : SIZE_MAX;
    const Context context{*source_,
                          target_,
                          *writer_,
                          plan_,
                          journal_,
                          steps_,
                          meter_,
                          std::min(jobs, kMostWriters - 1),
                          request_.jobs > 0 ? std::max(cores, 2 * jobs) : cores,
                          request_.stop};
    log ? CopyAndFollow(context, *log) : Copy(context);
  }

 private:
  static std::unique_ptr<Database> Opened(Connection& connection, const std::string& name, bool is_target) {
    std::unique_ptr<Database> database = OpenDatabase(connection);
    if (database && (!is_target || dynamic_cast<Target*>(database.get()) != nullptr)) return database;
    throw Error::Invalid("migrate.unsupported",
                         "Connection '{connection}' is {product}. A migration goes between PostgreSQL, MySQL, MariaDB "
                         "and SQLite, or from "
                         "ODBC into one of those. 'millrace copy' moves the rows of any tables.",
                         name, connection.kind().title);
  }

  std::unique_ptr<ChangeLog> OpenLog() const {
    if (auto* const facet = source_connection_.Find<LogFacet>()) return facet->OpenLog();
    throw Error::Invalid("migrate.no_log",
                         "{product} has no log of changes to follow. Stop what writes to it, and migrate without "
                         "--sync, --follow and --finish.",
                         source_->traits().product);
  }

  // A file that is the target is made only once the plan stands.
  void ReadJournal() {
    const bool changes = request_.action != Action::kPlan;
    if (!target_.traits().default_schema.empty() || !target_.Occupants().empty())
      writer_ = target_.OpenWriter(0, request_.stop);
    if (writer_ && changes) Claim();
    const auto is_journal = [&](const Occupant& occupant) { return occupant.name.Sql() == journal_.name().Sql(); };
    if (writer_ && std::ranges::any_of(target_.Occupants(), is_journal)) journal_.Read(*writer_);
    ReportState();
  }

  void Claim() {
    try {
      writer_->Claim();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnavailable) throw;
      throw Error::Unavailable("migrate.target_busy",
                               "Another migration into connection '{connection}' may still be at work. {cause}",
                               request_.target, error.message());
    }
  }

  void ReportState() {
    const std::optional<Journal::Header> header = journal_.header();
    report_.state = State::kNone;
    if (header) report_.state = header->slot.empty() ? State::kInterrupted : State::kSyncing;
  }

  std::string SourceName() const { return source_->traits().product + " " + source_->traits().identity; }

  std::optional<Journal::Header> OwnHeader() const {
    std::optional<Journal::Header> header = journal_.header();
    if (!header || header->source == SourceName()) return header;
    throw Error::Invalid("migrate.other_source",
                         "Connection '{connection}' holds an unfinished migration from another source, {source}. "
                         "Finish that, or give it up with --abandon.",
                         request_.target, Excerpt(header->source));
  }

  Journal::Header ChooseHeader() const {
    const Choices choices{request_.tables, request_.excluded, request_.casts};
    Journal::Header header = OwnHeader().value_or(Journal::Header{.source = SourceName()});
    if (!header.slot.empty() && request_.action == Action::kCopy) {
      throw Error::Invalid("migrate.is_syncing",
                           "The migration into connection '{connection}' follows the source's log. Go on with --sync, "
                           "--follow or --finish, or give it up with --abandon.",
                           request_.target);
    }
    // Each kind of choice stays until it is given again, so that the cutover cannot drop tables for a forgotten flag.
    for (const auto part : {&Choices::tables, &Choices::excluded, &Choices::casts}) {
      if (header.slot.empty() || !(choices.*part).empty()) header.choices.*part = choices.*part;
    }
    if (header.slot.empty() && request_.action > Action::kCopy) header.slot = changes::NewSlotName();
    return header;
  }

  void ReportPlan() {
    report_.tables.clear();
    report_.left_behind = plan_.left_behind;
    report_.warnings = plan_.warnings;
    std::vector<Progress::Table> progress;
    for (const TablePlan& table : plan_.tables) {
      const std::optional<Journal::Filled> filled = journal_.Find(table.source.label);
      const std::int64_t rows = filled ? filled->rows : table.source.row_estimate;
      progress.push_back({.name = table.source.label, .rows = filled ? rows : 0, .expected_rows = rows});
      Report::Table& entry = report_.tables.emplace_back(
          table.source.label, LabelOf(table.target.name, target_.traits().default_schema), rows);
      for (const std::size_t i : table.AllColumns())
        entry.columns.push_back({table.source.columns[i].name, table.source.columns[i].type.declared,
                                 table.target.columns[i].type.declared});
    }
    meter_.Change([&](Progress& shown) { shown.tables = progress; });
    if (request_.action != Action::kPlan) return;
    std::vector<std::string>& ddl = report_.ddl.emplace();
    for (const Step& step : plan_.header.suspended) ddl.push_back(step.undo);
    for (const Step& step : plan_.steps) ddl.insert(ddl.end(), step.statements.begin(), step.statements.end());
  }

  changes::Slot SlotOf(const Journal::Header& header) const {
    return {.name = header.slot, .connection = request_.source, .flow = "migrate-" + request_.target};
  }

  // Returns the labels of the tables that are known to be empty.
  std::set<std::string> Create() {
    meter_.Enter(Phase::kCreating);
    const bool is_first = !journal_.header();
    if (!plan_.header.slot.empty()) changes::SaveSlot(workspace_.root, SlotOf(plan_.header));
    journal_.Write(*writer_, plan_.header);
    ReportState();
    if (steps_.Reconcile(*writer_, plan_))
      report_.warnings.push_back(Message(
          "migrate.made_again",
          "The source's schema or the options have changed since the last time, so what they bear on was made again."));
    std::set<std::string> empty;
    for (const Step& step : plan_.steps) {
      if (step.kind == "table" && !journal_.HasDone(step)) empty.insert(step.table);
    }
    for (const TablePlan& table : plan_.tables) {
      if (is_first) empty.insert(table.source.label);
    }
    steps_.Take(*writer_, plan_, Stage::kCreate);
    return empty;
  }

  void Copy(const Context& context) {
    const std::set<std::string> empty = Create();
    std::vector<TableCopy> copies;
    copies.reserve(plan_.tables.size());
    for (const TablePlan& table : plan_.tables)
      copies.push_back(
          {copies.size(), !empty.contains(table.source.label), journal_.Find(table.source.label).has_value()});
    CopyTables(context, copies, nullptr, request_.verifies);
    meter_.Enter(Phase::kConstraints);
    steps_.Take(*writer_, plan_, Stage::kLoaded);
    CutOver(plan_);
    End(request_.verifies);
  }

  void CopyAndFollow(const Context& context, ChangeLog& log) {
    source_->EndDescribing();
    Replay replay(context, log);
    replay.Prepare(Create(), report_.warnings);
    steps_.Take(*writer_, plan_, Stage::kLoaded);
    if (request_.action == Action::kFollow) replay.Follow();
    replay.Drain();
    if (log.HaveTablesChanged()) throw TablesChanged();
    if (request_.action == Action::kFinish) Finish(context, replay, log);
  }

  // The counters, and what was put off, are read again now that the source is quiet.
  void Finish(const Context& context, Replay& replay, ChangeLog& log) {
    const Plan last = MakePlan(*source_, target_, writer_.get(), journal_, plan_.header);
    source_->EndDescribing();
    if (IdsBeforeCutover(last) != IdsBeforeCutover(plan_)) throw TablesChanged();
    const std::vector<Mismatch> mismatches = VerifyTables(context);
    if (replay.HasNews()) RefuseCutover();
    if (!mismatches.empty()) FailOn(mismatches);
    try {
      CutOver(last);
      if (replay.HasNews()) RefuseCutover();
    } catch (const Error& error) {
      if (!IsInterruption(error)) steps_.UndoCutover(*writer_);
      throw;
    }
    log.Release(plan_.header.slot);
    changes::ForgetSlot(workspace_.root, SlotOf(plan_.header));
    End(true);
  }

  [[noreturn]] void RefuseCutover() const {
    throw Error::Failed("migrate.source_not_quiet",
                        "A commit has changed the tables of connection '{connection}' during the cutover. Stop what "
                        "writes to them, and run --finish again.",
                        request_.source);
  }

  [[noreturn]] void FailOn(const std::vector<Mismatch>& mismatches) {
    std::vector<Message> lines;
    for (const Mismatch& mismatch : mismatches) {
      lines.push_back(mismatch.message);
      journal_.ForgetRows(*writer_, plan_.tables[mismatch.table].source.label);
    }
    writer_->Commit(true);
    lines.emplace_back(Message("migrate.not_verified",
                               "The cutover has not been made. The next run copies the tables that differ again."));
    throw Error(ErrorKind::kFailed, Message::Lines(lines));
  }

  void CutOver(const Plan& plan) {
    meter_.Enter(Phase::kConstraints);
    for (const TablePlan& table : plan.tables) {
      if (table.checks_references) CheckReferences(target_, *writer_, table);
    }
    steps_.Take(*writer_, plan, Stage::kCutover);
    steps_.Take(*writer_, plan, Stage::kLast);
  }

  void End(bool is_verified) {
    journal_.Drop(*writer_);
    report_.state = State::kFinished;
    report_.is_verified = is_verified;
  }

  void Abandon() {
    const std::optional<Journal::Header> header = journal_.header();
    if (!header)
      throw Error::Invalid("migrate.nothing_to_abandon", "Connection '{connection}' holds no unfinished migration.",
                           request_.target);
    if (!header->slot.empty()) {
      OwnHeader();
      OpenLog()->Release(header->slot);
      changes::ForgetSlot(workspace_.root, SlotOf(*header));
    }
    steps_.UndoAll(*writer_);
    journal_.Drop(*writer_);
    ReportState();
  }

  const Workspace& workspace_;
  Connection& source_connection_;
  const Request& request_;
  ProgressMeter& meter_;
  Report& report_;
  std::unique_ptr<Database> source_;
  std::unique_ptr<Database> target_database_;
  Target& target_;
  std::unique_ptr<TableWriter> writer_;
  Journal journal_;
  StepRunner steps_;
  Plan plan_;
};

std::optional<File> LockTarget(const Workspace& workspace, const Request& request) {
  if (request.action == Action::kPlan) return std::nullopt;
  const auto entry = workspace.connections.find(request.target);
  const std::string name =
      "migrate-" + Digest(entry == workspace.connections.end() ? "" : entry->second.url).substr(0, 8);
  std::optional<File> lock = RunStore(workspace.MakeStateFolder()).TryLockFlow(name);
  if (lock) return lock;
  throw Error::Unavailable("migrate.running", "A migration into connection '{connection}' is running. Stop it first.",
                           request.target);
}

// A migration that follows outlasts a server's restart.
void KeepTrying(const Workspace& workspace, const Registry& registry, const Request& request, ProgressMeter& meter,
                Report& report) {
  constexpr int kMostChanges = 5;
  const Environment environment{.workspace = workspace.root, .stop = request.stop};
  Connections connections(workspace, registry, environment);
  Connection& source = connections.ToRead(request.source, {});
  Connection& target = request.action == Action::kPlan ? connections.ToRead(request.target, {})
                                                       : connections.ToWrite(request.target, {});
  const std::optional<File> lock = LockTarget(workspace, request);
  bool has_followed = false;
  for (int attempt = 1;; ++attempt) {
    try {
      return Attempt(workspace, source, target, request, meter, report).Run();
    } catch (const TablesChanged&) {
      if (attempt >= kMostChanges && request.action != Action::kFollow)
        throw Error::Failed("migrate.keeps_changing",
                            "The source's tables keep being altered. Run the command again once they are not.");
    } catch (const Error& error) {
      has_followed = has_followed || meter.Read().phase == Phase::kFollowing;
      if (!has_followed || error.kind() != ErrorKind::kUnavailable) throw;
      if (request.on_retry) request.on_retry(error.message());
      Pause(2 * kMicrosPerSecond, request.stop);
    }
    meter.Change([](Progress& progress) { progress = {}; });
  }
}

void NoteFailure(const Request& request, const Progress& progress, const Error& error, Report& report) {
  const bool was_following = progress.phase == Phase::kFollowing || progress.phase == Phase::kCatchingUp;
  if (error.kind() == ErrorKind::kCancelled && request.action == Action::kFollow && was_following) return;
  // An error of the kind kInvalid says that nothing was written.
  const bool has_written = progress.phase != Phase::kPlanning && report.state != State::kNone;
  const Message advice("migrate.how_to_go_on",
                       "The same command goes on from here, and --abandon removes what has been made so far.");
  report.error =
      Error(has_written && error.kind() == ErrorKind::kInvalid ? ErrorKind::kFailed : error.kind(),
            has_written && report.state == State::kInterrupted ? error.message().Then(advice) : error.message());
}

}  // namespace

Report Migrate(const Workspace& workspace, const Registry& registry, const Request& request) {
  const Micros start = Now();
  Report report;
  ProgressMeter meter;
  std::jthread teller;
  if (request.on_progress) {
    teller = std::jthread([&](const std::stop_token& stop) {
      while (Sleep(kMicrosPerSecond / 5, stop)) request.on_progress(meter.Read());
      request.on_progress(meter.Read());
    });
  }
  try {
    KeepTrying(workspace, registry, request, meter, report);
  } catch (const Error& error) {
    NoteFailure(request, meter.Read(), error, report);
  }
  const Progress progress = meter.Read();
  for (std::size_t i = 0; request.action != Action::kPlan && i < std::min(report.tables.size(), progress.tables.size());
       ++i) {
    report.tables[i].rows = progress.tables[i].rows;
    report.tables[i].changes = progress.tables[i].changes;
  }
  report.duration = Now() - start;
  return report;
}

}  // namespace millrace::migrate
