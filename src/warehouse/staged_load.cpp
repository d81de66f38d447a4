#include "warehouse/staged_load.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "warehouse/rebuild.h"
#include "warehouse/stage_names.h"
#include "warehouse/undo_book.h"

namespace millrace::warehouse {
namespace {

// The schema may be there with no table in it. If it is not, the stage's creation says so.
void TryToCreateSchema(const Warehouse& warehouse, Link& link, const std::string& schema) {
  try {
    link.Execute(warehouse.CreateSchemaSql(schema));
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled || error.kind() == ErrorKind::kUnavailable) throw;
  }
}

class JournalUpdate final : public Transaction {
 public:
  JournalUpdate(Warehouse& warehouse, TableName table, CursorUpdate cursors, bool keeps_undo)
      : warehouse_(warehouse), table_(std::move(table)), cursors_(std::move(cursors)), keeps_undo_(keeps_undo) {}

  void Commit() override {
    const auto link = warehouse_.Open({});
    Journal journal(warehouse_, *link, table_);
    const std::vector<StoredCursor> stored = journal.Read(Journal::CutOff::kFinish).cursors;
    try {
      cursors_.Verify(stored);
    } catch (const CursorMoved&) {
      return;
    }
    link->Begin(false);
    journal.Settle(cursors_.MergedInto(stored));
    if (keeps_undo_) UndoBook(warehouse_, *link, table_).FollowCursors(cursors_);
    link->Commit();
    journal.Prune();
  }

 private:
  Warehouse& warehouse_;
  TableName table_;
  CursorUpdate cursors_;
  bool keeps_undo_;
};

}  // namespace

std::shared_ptr<Transaction> CursorMove(Warehouse& warehouse, const TableName& table, const CursorUpdate& cursors,
                                        bool keeps_undo) {
  return std::make_shared<JournalUpdate>(warehouse, table, cursors, keeps_undo);
}

bool MayLackSchema(Link& link, const TableName& table) {
  return !table.schema.empty() && TablesBeside(link, table, "").empty();
}

StagedLoad::StagedLoad(Warehouse& warehouse, Link& link, Job job)
    : warehouse_(warehouse),
      job_(std::move(job)),
      stage_{job_.table.schema, StagePrefix(warehouse, job_.table) + RandomName().substr(0, 6) + "s"},
      made_{stage_} {
  if (!warehouse.tidied_tables().contains(job_.table.Text())) DropLeftovers(link);
  if (job_.is_whole && !job_.rebuilds && MayLackSchema(link, job_.table))
    TryToCreateSchema(warehouse, link, job_.table.schema);
  warehouse.stages().insert(stage_.name);
}

StagedLoad::~StagedLoad() {
  try {
    warehouse_.stages().erase(stage_.name);
    if (is_pending_) warehouse_.tidied_tables().erase(job_.table.Text());
    if (is_pending_ || made_.empty()) return;
    const auto link = warehouse_.Open({});
    // The stage goes last, since a load that failed after its swap no longer has it.
    for (const TableName& table : std::views::reverse(made_)) link->Execute(warehouse_.DropSql(table));
  } catch (const std::exception&) {
    warehouse_.tidied_tables().clear();  // The table was never made, or the flow's next load drops it.
  }
}

void StagedLoad::DropLeftovers(Link& link) {
  std::vector<TableName> leftovers = TablesBeside(link, job_.table, StagePrefix(warehouse_, job_.table));
  std::erase_if(leftovers, [&](const TableName& table) {
    return std::ranges::any_of(warehouse_.stages(), [&](const std::string& stage) {
      return table.name.starts_with(stage.substr(0, stage.size() - 1));
    });
  });
  if (!leftovers.empty() && !job_.cursors.refreshes) Journal(warehouse_, link, job_.table).FinishCutOffLoad();
  for (const TableName& table : leftovers) link.Execute(warehouse_.DropSql(table));
  warehouse_.tidied_tables().insert(job_.table.Text());
}

TableName StagedLoad::AddGoneStage() {
  job_.publication.gone = warehouse_.Table(made_.emplace_back(GoneStageOf(stage_)));
  return made_.back();
}

void StagedLoad::RenameColumns(Link& link, RemoteColumns& table, const std::vector<ColumnRename>& renames) {
  for (const ColumnRename& rename : renames) {
    const std::size_t ordinal = FindColumn(SchemaOf(table), rename.from).value_or(table.size());
    warehouse_.RenameColumn(link, PublicationFor(table), table.at(ordinal), rename.to);
    table = link.Find(job_.table);
  }
}

void StagedLoad::Prepare() {
  if (job_.cursors.after.empty() || job_.cursors.refreshes) return;
  const auto link = warehouse_.Open(warehouse_.config().environment.stop);
  job_.cursors.Verify(Journal(warehouse_, *link, job_.table).Read(Journal::CutOff::kFinish).cursors);
}

void StagedLoad::Reshape(Link& link, RemoteColumns& table) {
  TableFit fit = FitTable(job_.input, SchemaOf(TakingText(table, job_.input)),
                          warehouse_.config().DescribeTable(job_.table.Text()));
  WidenColumns(job_.input, job_.widened, fit);
  if (fit.Changes().empty()) return;
  if (!fit.widened.empty()) warehouse_.Widen(link, PublicationFor(table), Pick(fit.table, fit.widened));
  ExecuteAll(link, AdditionsSql(warehouse_, job_.table, fit));
  warnings_ = fit.Changes();
  table = link.Find(job_.table);
}

Publication StagedLoad::PublicationFor(const RemoteColumns& table) const {
  Publication publication = job_.publication;
  publication.table = warehouse_.Table(publication.name = job_.table);
  publication.stage = warehouse_.Table(publication.stage_name = stage_);
  publication.spare = SpareOf(stage_);
  publication.former = FormerName(job_.table);
  publication.table_columns = table;
  publication.replaces = publication.replaces || job_.rebuilds;
  return publication;
}

StagedLoad::Cursors StagedLoad::ReadCursors(Journal& journal) const {
  const bool replaces = job_.rebuilds || job_.publication.replaces;
  if (job_.cursors.after.empty() && !replaces && !job_.restored_cursors) {
    if (!warehouse_.HasTransactions()) journal.FinishCutOffLoad();
    return {};
  }
  const auto before = journal.Read(replaces ? Journal::CutOff::kIgnore : Journal::CutOff::kFinish).cursors;
  return {before, job_.restored_cursors.value_or(replaces ? job_.cursors.after : job_.cursors.MergedInto(before))};
}

void StagedLoad::Move(Link& link, const Publication& publication) {
  if (publication.table_columns.empty()) return link.Execute(warehouse_.RenameSql(stage_, job_.table));
  if (job_.rebuilds) return warehouse_.Swap(link, publication);
  std::ranges::copy(warehouse_.Publish(link, publication), std::back_inserter(warnings_));
}

// Leaves a transaction open, where the warehouse has those.
void StagedLoad::Publish(Link& link, Journal& journal, const Cursors& cursors, Publication publication) {
  const bool is_new = publication.table_columns.empty();
  const bool has_transactions = warehouse_.HasTransactions();
  bool is_atomic = true;
  const auto intend = [&](const Receipt& receipt) {
    if (!cursors.AreKept()) return;
    is_pending_ = receipt.kind != Receipt::Kind::kRowCount;
    is_atomic = receipt.is_atomic;
    journal.Intend(cursors.before, {cursors.after, receipt, job_.row_count}, publication);
  };
  publication.is_journalled = cursors.AreKept();
  publication.drop_later = [this](const TableName& table) { made_.push_back(table); };
  if (!has_transactions) publication.intend = intend;
  // A rename may commit by itself, also where there are transactions.
  if (is_new) intend({has_transactions ? Receipt::Kind::kRowCount : Receipt::Kind::kStageGone});
  if (!is_new && job_.rebuilds && cursors.AreKept()) intend(warehouse_.ReceiptOfSwap(link, publication));
  try {
    link.Begin(false);
    job_.own_sql.before.Run([&](const std::string& sql) { link.Execute(sql); });
    Move(link, publication);
  } catch (const Error& error) {
    if (!is_pending_) throw;
    if (error.kind() == ErrorKind::kUnavailable || !is_atomic) {
      throw Error(error.kind(), error.message().Then(Message(
                                    "warehouse.next_run_settles",
                                    "The next run finds out how far the load got, and loses or repeats no row.")));
    }
    journal.Abandon(cursors.before);
    is_pending_ = false;
    throw;
  }
  if ((is_new || job_.rebuilds) && !warehouse_.MixesDefinitionsWithRows()) {
    link.Commit();
    link.Begin(false);
  }
}

void StagedLoad::Commit() {
  const auto link = warehouse_.Open({});
  const RemoteColumns found = link->Find(job_.table);
  if (found.empty() && !job_.is_whole)
    throw Error::Unavailable("warehouse.table_dropped", "The table was dropped during the load. Run again.");
  const bool takes_its_place = found.empty() || job_.rebuilds;
  Journal journal(warehouse_, *link, job_.table);
  const Cursors cursors = ReadCursors(journal);
  RemoteColumns table = found;
  if (!takes_its_place) Reshape(*link, table);
  if (cursors.AreKept()) journal.CreateIfMissing(found.empty() ? stage_ : job_.table);

  const Publication publication = PublicationFor(table);
  std::optional<UndoRecorder> recorder;
  if (job_.undo_for) {
    const UndoRecorder::Change change{found, takes_its_place, job_.gone_columns, *job_.undo_for,
                                      !job_.own_sql.before.empty() || !job_.own_sql.after.empty()};
    recorder.emplace(warehouse_, *link, publication, change, made_);
  }
  Publish(*link, journal, cursors, publication);
  try {
    if (cursors.AreKept()) journal.Settle(cursors.after);
    is_pending_ = false;
    job_.own_sql.after.Run([&](const std::string& sql) { link->Execute(sql); });
    if (recorder) recorder->Finish(cursors.before, job_.cursors.after);
    if (job_.after_rows) job_.after_rows(*link);
  } catch (const Error& error) {
    if (warehouse_.HasTransactions() && (!takes_its_place || warehouse_.MixesDefinitionsWithRows())) throw;
    throw Error(ErrorKind::kFailed,
                error.message().Then(Message("warehouse.rows_stay", "The rows were loaded before that, and stay.")));
  }
  link->Commit();
  if (takes_its_place) made_.erase(made_.begin());  // The stage has become the table.
  if (cursors.AreKept()) journal.Prune();
  if (job_.gone_columns.empty()) return;
  std::ranges::copy(DropColumns(warehouse_, *warehouse_.Open({}), job_.table, job_.gone_columns),
                    std::back_inserter(warnings_));
}

Schema AddedColumns(const TableFit& fit) {
  Schema columns = Pick(fit.table, fit.added);
  for (Column& column : columns) {
    column.not_null = false;
    column.key_part = 0;
  }
  return columns;
}

Statements AdditionsSql(Warehouse& warehouse, const TableName& table, const TableFit& fit) {
  Statements statements;
  for (const Column& column : AddedColumns(fit)) statements.push_back(warehouse.AddColumnSql(table, column));
  return statements;
}

}  // namespace millrace::warehouse
