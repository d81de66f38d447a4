#include "warehouse/staging.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/error.h"
#include "base/spelling.h"
#include "base/text.h"
#include "load/column_constraint.h"
#include "load/modes.h"
#include "load/one_per_key.h"
#include "warehouse/rebuild.h"

namespace millrace::warehouse {
namespace {

class Staging {
 public:
  Staging(Warehouse& warehouse, const WritePlan& plan, Evaluator& evaluator)
      : warehouse_(warehouse),
        plan_(plan),
        evaluator_(evaluator),
        name_(TableName::Parse(plan.request().table)),
        link_(warehouse.Open(warehouse.config().environment.stop)),
        table_(link_->Find(name_)) {}

  StagedWrite Run(const std::function<void(Mutation&)>& amend) {
    Begin();
    StagedLoad::Job& job = staged_->job();
    const bool has_stage = FindTargets();
    std::vector<ColumnConstraint> constraints;
    for (const RemoteColumn& target : targets_) constraints.push_back(target.AsConstraint());
    const bool refreshes = plan_.cursors().refreshes && warehouse_.refresh_of(name_).expired();
    if (refreshes) warehouse_.refresh_of(name_) = staged_;
    const auto constraint_of = [&](std::size_t i, const Type& /*given*/) { return constraints[i]; };
    Mutation mutation = plan_.Reduce(
        {constraint_of, job.is_whole, job.is_whole || plan_.Replaces() || plan_.cursors().refreshes}, evaluator_);
    if (amend) amend(mutation);
    job.publication = PublicationOf(mutation, plan_.Replaces() || refreshes);
    if (mutation.delete_keys && !job.publication.keys.empty()) StageGoneKeys(*mutation.delete_keys, mutation.keys);

    const Publication publication = staged_->PublicationFor(table_);
    if (!table_.empty()) warehouse_.CheckPublication(*link_, publication, job.rebuilds);
    const StageKind kind = has_stage ? StageKind::kPlain : warehouse_.CreateStageFor(*link_, publication, targets_);
    job.publication.has_twin_stage = kind != StageKind::kPlain;
    const std::int64_t sent =
        link_->UploadMany(staged_->stage(), targets_, WithNames(mutation.rows, publication.columns), evaluator_);

    load_.row_count = job.row_count = kind == StageKind::kMergingTwin ? sent : CountOf(*link_, publication.stage);
    RequireAllStaged(sent);
    if (!job.is_whole) warehouse_.CheckStage(*link_, staged_->stage(), targets_);
    NoteNullKeys(publication.stage, Pick(targets_, mutation.keys));
    CheckKeys(mutation);
    load_.row_count = mutation.row_count.value_or(load_.row_count);
    return {load_, staged_};
  }

 private:
  Schema Held() const { return SchemaOf(TakingText(table_, plan_.input())); }

  void Begin() {
    const WriteRequest& request = plan_.request();
    const RebuildPlan rebuild = RebuildPlan::For(warehouse_, *link_, plan_, Held());
    const bool rebuilds = request.Rebuilds() && !rebuild.keeps_table && !table_.empty();
    staged_ = std::make_shared<StagedLoad>(
        warehouse_, *link_,
        StagedLoad::Job{.table = name_,
                        .cursors = plan_.cursors(),
                        .own_sql = {request, warehouse_},
                        .rebuilds = rebuilds,
                        .is_whole = rebuilds || table_.empty(),
                        .input = plan_.input(),
                        .gone_columns = rebuild.gone_columns,
                        .undo_for = request.keeps_undo ? std::optional(request.undo_for) : std::nullopt});
    if (!staged_->job().is_whole) staged_->RenameColumns(*link_, table_, plan_.Fit(Held()).renames);
    load_ = {.transaction = staged_, .warnings = rebuild.warnings};
  }

  // Of the columns that the source has widened, those for which the table has a limit.
  std::vector<std::string> WidenedColumns() const {
    std::vector<std::string> names = warehouse_.FollowsWidening() ? plan_.write().widened : std::vector<std::string>();
    std::erase_if(names, [&](const std::string& name) {
      const auto ordinal = FindColumn(SchemaOf(table_), name);
      if (!ordinal) return true;
      const RemoteColumn& held = table_[*ordinal];
      const bool is_bounded = FoldCase(held.declared).find("char") != std::string::npos;
      return !held.column.type.IsExactNumber() && (held.column.type.kind != Kind::kText || !is_bounded);
    });
    return names;
  }

  // Finds the column that takes each of the input's. What a new column takes is known only once it exists, so this may
  // have to create the stage, and returns whether it has.
  bool FindTargets() {
    if (staged_->job().is_whole) {
      StageAsNew();
      return true;
    }
    const RemoteColumns table = TakingText(table_, plan_.input());
    TableFit fit = plan_.FitExactly(SchemaOf(table));
    WidenColumns(plan_.input(), staged_->job().widened = WidenedColumns(), fit);
    std::vector<std::size_t> kept;
    TableFit rest{.table = fit.table};
    for (const std::size_t ordinal : fit.ordinals) (fit.Alters(ordinal) ? rest.added : kept).push_back(ordinal);
    RemoteColumns made;
    if (!rest.added.empty()) {
      warehouse_.CreateStage(*link_, staged_->stage(), name_, Pick(table, kept), AddedColumns(rest));
      made = link_->Find(staged_->stage());
    }
    for (const std::size_t ordinal : fit.ordinals) {
      targets_.push_back(!fit.Alters(ordinal)
                             ? table[ordinal]
                             : made.at(FindColumn(SchemaOf(made), fit.table[ordinal].name).value_or(made.size())));
    }
    is_altered_ = !rest.added.empty();
    return is_altered_;
  }

  void StageAsNew() {
    const TableDesign design = plan_.Design(evaluator_);
    std::ranges::copy(design.warnings, std::back_inserter(load_.warnings));
    ExecuteAll(*link_, warehouse_.CreateSql(staged_->stage(), design, UpsertKeyOf(plan_, ColumnNames(design.columns))));
    const RemoteColumns made = link_->Find(staged_->stage());
    const TableFit fit = plan_.FitExactly(SchemaOf(made));
    if (!fit.added.empty()) {
      throw Error::Failed("warehouse.name_not_kept",
                          "The database did not keep the name of column {column}. Rename it with a select node.",
                          Excerpt(fit.table[fit.added[0]].name));
    }
    targets_ = Pick(made, fit.ordinals);
  }

  Publication PublicationOf(const Mutation& mutation, bool replaces) const {
    Publication publication{.columns = ColumnNames(SchemaOf(targets_)), .replaces = replaces};
    if (replaces) return publication;
    publication.keys = Pick(publication.columns, mutation.keys);
    if (const auto& window = mutation.delete_range) {
      const RemoteColumn& dates = targets_.at(window->column.value_or(0));
      publication.doomed = RangeSql(*window, dates);
      publication.doomed_column = dates.column.name;
    }
    return publication;
  }

  // A bound that lies past what the column holds might wrap around.
  std::string RangeSql(const Window& window, const RemoteColumn& target) const {
    const Type& type = target.column.type;
    if (!type.HasDate())
      RefuseSetting("window", Message("warehouse.window_not_dates", "The table's column does not hold dates."));
    std::string name = "{0}";
    for (const char c : warehouse_.Name(target.column.name)) name.append(c == '{' || c == '}' ? 2 : 1, c);
    const auto before = [&](Days day) -> std::string {
      if (day <= ParseDate(target.limits.first_day, {})) return "1 = 0";
      if (day > ParseDate(target.limits.last_day, {})) return name + " IS NOT NULL";
      return fmt::format("{} < {}", name,
                         warehouse_.Literal(StartOfDay(day, type, warehouse_.config().environment.zone)));
    };
    std::vector<std::string> ranges;
    for (const auto& [from, until] : window.RemovedRanges())
      ranges.push_back(from ? fmt::format("(NOT ({}) AND {})", before(*from), before(until)) : before(until));
    return ranges.size() == 1 ? ranges[0] : "(" + Join(ranges, " OR ") + ")";
  }

  void StageGoneKeys(const Rel& keys, const std::vector<std::size_t>& ordinals) {
    const RemoteColumns columns = Pick(targets_, ordinals);
    const TableName gone = staged_->AddGoneStage();
    warehouse_.CreateStage(*link_, gone, is_altered_ ? staged_->stage() : name_, columns, {});
    link_->UploadMany(gone, columns, WithNames(keys, ColumnNames(SchemaOf(columns))), evaluator_);
    NoteNullKeys(warehouse_.Table(gone), columns);
  }

  void NoteNullKeys(const std::string& stage, const RemoteColumns& keys) const {
    Publication& publication = staged_->job().publication;
    if (publication.keys.empty()) return;
    std::vector<std::string> nullable;
    for (const RemoteColumn& key : keys) {
      if (!key.column.not_null && std::ranges::count(publication.null_keys, key.column.name) == 0)
        nullable.push_back(key.column.name);
    }
    std::ranges::copy(ColumnsWithNulls(warehouse_, *link_, stage, nullable), std::back_inserter(publication.null_keys));
  }

  void RequireAllStaged(std::int64_t sent) {
    if (load_.row_count != sent && (!staged_->job().is_whole || plan_.request().table_properties.empty())) {
      throw Error::Failed("warehouse.rows_not_kept",
                          "Connection '{connection}' kept {kept} of {sent}, so the table is left as it was.",
                          warehouse_.config().name, WithThousands(load_.row_count), CountOfRows(sent));
    }
    WarnOfRowsNotTaken(sent, load_);
  }

  // The driver has compared the keys exactly, and the table may take two texts for one.
  void CheckKeys(const Mutation& mutation) const {
    const Publication publication = staged_->PublicationFor(table_);
    const auto is_text = [&](std::size_t ordinal) { return targets_[ordinal].column.type.kind == Kind::kText; };
    if (publication.keys.empty() || !warehouse_.HasTransactions() || std::ranges::none_of(mutation.keys, is_text))
      return;
    if (plan_.request().MatchesByKey()) RefuseRepeatedKeys(publication);
    if (plan_.write().captured == Captured::kChanges && warehouse_.MayFoldKeys() && !is_altered_ && !table_.empty())
      SpareTwinKeys(publication);
  }

  void RefuseRepeatedKeys(const Publication& publication) const {
    const TextRows repeated =
        link_->Query(warehouse_.Limited(fmt::format("SELECT {0} FROM {1} GROUP BY {0} HAVING count(*) > 1",
                                                    warehouse_.Names(publication.keys), publication.stage),
                                        1));
    if (repeated.empty()) return;
    throw Error(Error::BadValue("warehouse.repeated_key",
                                "Several rows have the key {key}, as the table compares keys.",
                                Excerpt(Join(repeated[0])))
                    .About("keys"));
  }

  // The condition that a row has this key, as a query has spelled it.
  std::string IsKey(const Publication& publication, const std::vector<std::string>& key) const {
    const Schema columns = SchemaOf(targets_);
    std::vector<std::string> tests;
    for (const std::string& name : publication.keys) {
      const std::string& text = key[tests.size()];
      const Value value =
          Value::Parse(text, columns[FindColumn(columns, name).value_or(0)].type, {}).value_or(Value::Text(text));
      tests.push_back(fmt::format("{} = {}", warehouse_.Name(name), warehouse_.Literal(value)));
    }
    return Join(tests, " AND ");
  }

  // A captured key that the table holds in another spelling must neither delete nor overwrite that row.
  void SpareTwinKeys(const Publication& publication) const {
    using Key = std::vector<std::string>;
    const auto matches = [&](const std::string& stage) {
      std::vector<std::pair<Key, Key>> pairs;
      for (const Key& row :
           link_->Query(fmt::format("SELECT {}, {} FROM {} s JOIN {} t ON {}", warehouse_.Names(publication.keys, "s."),
                                    warehouse_.Names(publication.keys, "t."), stage, publication.table,
                                    warehouse_.KeysAreEqual(publication)))) {
        const auto middle = row.begin() + std::ssize(publication.keys);
        pairs.emplace_back(Key(row.begin(), middle), Key(middle, row.end()));
      }
      return pairs;
    };
    const auto deletes = publication.gone.empty() ? std::vector<std::pair<Key, Key>>() : matches(publication.gone);
    std::set<Key> deleted;
    for (const auto& [given, held] : deletes) {
      if (given == held) deleted.insert(held);
    }
    for (const auto& [given, held] : deletes) {
      if (deleted.contains(held)) continue;
      if (deleted.contains(given)) RefuseTwinKey(Excerpt(Join(given)), Excerpt(Join(held)));
      link_->Execute(fmt::format("DELETE FROM {} WHERE {}", publication.gone, IsKey(publication, given)));
    }
    for (const auto& [given, held] : matches(publication.stage)) {
      if (given != held && !deleted.contains(held)) RefuseTwinKey(Excerpt(Join(given)), Excerpt(Join(held)));
    }
  }

  Warehouse& warehouse_;
  const WritePlan& plan_;
  Evaluator& evaluator_;
  TableName name_;
  std::unique_ptr<Link> link_;
  RemoteColumns table_;      // Empty if there is no table.
  RemoteColumns targets_;    // The column that takes each of the input's.
  bool is_altered_ = false;  // True if the table gains or widens a column.
  std::shared_ptr<StagedLoad> staged_;
  Load load_;
};

}  // namespace

StagedWrite StageWrite(Warehouse& warehouse, const WritePlan& plan, Evaluator& evaluator,
                       const std::function<void(Mutation&)>& amend) {
  return Staging(warehouse, plan, evaluator).Run(amend);
}

std::vector<std::string> UpsertKeyOf(const WritePlan& plan, const std::vector<std::string>& names) {
  if (!plan.request().MatchesByKey()) return {};
  std::vector<std::size_t> key = plan.write().columns.keys;
  if (KeepsVersions(plan.write())) key.push_back(plan.write().columns.history.valid_from);
  return Pick(names, key);
}

}  // namespace millrace::warehouse
