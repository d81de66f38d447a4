#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "connectors/postgres/dump_archive.h"
#include "connectors/postgres/migration.h"
#include "migrate/model/ddl.h"
#include "sql/query_text.h"
#include "sqldb/definition_text.h"

// Turns pg_dump's entries into the steps of a migration from PostgreSQL to PostgreSQL.
namespace millrace::migrate::for_postgres {
namespace {

using postgres::DumpEntry;

// A view that needs a primary key starts as one of NULLs, and gets its query from such a rule.
bool CompletesView(const DumpEntry& entry) { return entry.kind == "RULE" && entry.tag.ends_with(" _RETURN"); }

// Whether the entry is a part of a table or of a part of one, if it depends on any.
bool IsPartOfTable(const DumpEntry& entry) {
  return IsOneOf(entry.kind, {"INDEX", "CONSTRAINT", "FK CONSTRAINT", "CHECK CONSTRAINT", "TRIGGER", "RULE", "POLICY",
                              "ROW SECURITY", "DEFAULT", "TABLE ATTACH", "INDEX ATTACH", "STATISTICS", "COMMENT",
                              "SECURITY LABEL", "SEQUENCE", "SEQUENCE OWNED BY", "PUBLICATION TABLE"});
}

// Whether the thing could refuse or change the rows of a change that is applied, or act on them.
bool WaitsForCutover(const DumpEntry& entry) {
  if (entry.kind == "RULE") return !CompletesView(entry);
  return entry.kind.starts_with("PUBLICATION") || IsOneOf(entry.kind, {"FK CONSTRAINT", "CHECK CONSTRAINT", "TRIGGER",
                                                                       "POLICY", "ROW SECURITY", "EVENT TRIGGER"});
}

bool IsPassedOver(const DumpEntry& entry) {
  const bool is_own_publication = entry.kind.starts_with("PUBLICATION") && entry.tag.starts_with("millrace_");
  return is_own_publication ||
         IsOneOf(entry.kind, {"ENCODING", "STDSTRINGS", "SEARCHPATH", "DATABASE", "DATABASE PROPERTIES"}) ||
         (entry.kind == "COMMENT" && entry.tag.starts_with("DATABASE ")) ||
         SqlTokens(entry.sql, Lexicon::kPostgres).empty();
}

std::string KindOf(const DumpEntry& entry) {
  if (entry.kind == "FK CONSTRAINT") return "foreign_key";
  if (entry.kind == "CHECK CONSTRAINT") return "check";
  std::string kind = FoldCase(entry.kind);
  std::ranges::replace(kind, ' ', '_');
  return kind;
}

class DumpPlanner {
 public:
  DumpPlanner(Session& session, const Scope& scope, const std::string& default_schema, std::vector<DumpEntry> entries,
              Catalog& catalog)
      : session_(session),
        scope_(scope),
        default_schema_(default_schema),
        entries_(std::move(entries)),
        catalog_(catalog) {
    for (const DumpEntry& entry : entries_) facts_[entry.id].entry = &entry;
    for (const TableDef& table : catalog.tables) chosen_[table.id] = &table;
    for (const std::string& oid : session.Column("SELECT oid FROM pg_class WHERE relkind = 'm' AND relispopulated"))
      populated_.insert(oid);
  }

  void Plan() {
    for (const DumpEntry& entry : entries_) facts_[entry.id].table = TableOf(entry);
    for (const DumpEntry& entry : entries_) {
      if (IsChosen(facts_[entry.id].table)) KeepSequencesOf(entry);
    }
    while (FindLacks()) continue;
    for (const DumpEntry& entry : entries_) {
      if (!IsPassedOver(entry)) Add(entry);
    }
    catalog_.sets_counters = true;
  }

 private:
  struct Facts {
    const DumpEntry* entry = nullptr;
    const DumpEntry* table = nullptr;       // The table that the entry is, or is a part of.
    std::string lacks;                      // What the entry needs that is not migrated, which may be itself.
    const DumpEntry* completion = nullptr;  // The rule that has the query of a view which is left behind.
    Stage stage = Stage::kCreate;
  };

  std::string NameOf(const DumpEntry& entry) const { return LabelOf({entry.schema, entry.tag}, default_schema_); }
  bool IsChosen(const DumpEntry* table) const { return table != nullptr && chosen_.contains(table->oid); }

  // A foreign key depends on two tables, and its tag starts with the name of its own.
  const DumpEntry* TableOf(const DumpEntry& entry) {
    if (entry.kind == "TABLE") return &entry;
    const DumpEntry* found = nullptr;
    if (!IsPartOfTable(entry)) return found;
    std::size_t longest = 0;
    for (const int id : entry.needs) {
      const DumpEntry* table = facts_[id].table;
      if (table == nullptr) continue;
      const bool is_named = table->schema == entry.schema && (entry.tag + " ").starts_with(table->tag + " ");
      if (is_named && table->tag.size() > longest) longest = (found = table)->tag.size();
      // These may be a view's, and depend on the tables that they read.
      if (found == nullptr && !IsOneOf(entry.kind, {"RULE", "TRIGGER", "POLICY"})) found = table;
    }
    return found;
  }

  // A chosen table may take its values from the sequence of one that is not.
  void KeepSequencesOf(const DumpEntry& entry) {
    for (const int id : entry.needs) {
      Facts& need = facts_[id];
      if (need.entry != nullptr && need.entry->kind == "SEQUENCE" && !IsChosen(need.table)) need.table = nullptr;
      if (need.entry != nullptr && need.entry->kind == "SEQUENCE") used_sequences_.insert(id);
    }
  }

  std::string LackOf(const DumpEntry& entry) {
    if (entry.kind == "SEQUENCE" && used_sequences_.contains(entry.id)) return "";
    for (const int id : entry.needs) {
      if (!facts_[id].lacks.empty()) return facts_[id].lacks;
    }
    return "";
  }

  // Returns whether a view has turned out to lack something only after what depends on it was passed.
  bool FindLacks() {
    bool is_unsettled = false;
    for (const DumpEntry& entry : entries_) {
      Facts& facts = facts_[entry.id];
      if (facts.lacks.empty())
        facts.lacks = facts.table != nullptr && !IsChosen(facts.table) ? NameOf(*facts.table) : LackOf(entry);
      if (!CompletesView(entry) || facts.lacks.empty()) continue;
      const auto view = std::ranges::find_if(entries_, [&](const DumpEntry& other) {
        return other.kind.ends_with("VIEW") && other.schema == entry.schema && other.tag + " _RETURN" == entry.tag;
      });
      if (view == entries_.end() || !facts_[view->id].lacks.empty()) continue;
      facts_[view->id].lacks = facts.lacks;
      facts_[view->id].completion = &entry;
      is_unsettled = true;
    }
    return is_unsettled;
  }

  Stage StageOf(const DumpEntry& entry, const TableDef* table) {
    if (IsOneOf(entry.kind, {"COMMENT", "SECURITY LABEL"})) return Stage::kLast;
    Stage stage = entry.follows_rows ? Stage::kLoaded : Stage::kCreate;
    if (WaitsForCutover(entry) && entry.follows_rows) return Stage::kCutover;
    if (IsOneOf(entry.kind, {"INDEX", "CONSTRAINT"}) && table != nullptr && table->holds_rows) return Stage::kIndex;
    for (const int id : entry.needs)
      stage = std::max(stage, facts_[id].stage == Stage::kIndex ? Stage::kLoaded : facts_[id].stage);
    return stage;
  }

  void Add(const DumpEntry& entry) {
    Facts& facts = facts_[entry.id];
    if ((facts.table != nullptr && !IsChosen(facts.table)) || (CompletesView(entry) && !facts.lacks.empty())) return;
    const TableDef* table = facts.table == nullptr ? nullptr : chosen_.at(facts.table->oid);
    facts.stage = StageOf(entry, table);
    Step step = StepOf(entry, table);
    if (facts.completion != nullptr) step.text = Trim(facts.completion->sql);
    step.stage = facts.stage;
    if (!facts.lacks.empty() && entry.kind == "TABLE") {
      throw Error::Invalid("migrate.table_needs_table", "Table {table} needs {other}, so choose both or neither.",
                           Excerpt(step.name), Excerpt(facts.lacks));
    }
    Message reason = facts.lacks.empty() ? Message() : NeedsOtherTable(facts.lacks);
    if (entry.kind.starts_with("SUBSCRIPTION")) {
      reason = Message("migrate.subscription", "Two databases cannot share a subscription.");
      step.text.clear();  // It may hold a password.
    }
    if (!reason.empty()) return catalog_.left_behind.push_back({step.kind, step.name, step.table, reason, step.text});
    catalog_.steps.push_back(step);
    if (entry.kind == "SEQUENCE") AddCounter(entry, step);
    if (entry.kind == "MATERIALIZED VIEW" && populated_.contains(entry.oid))
      AddLast(step, "REFRESH MATERIALIZED VIEW " + TargetName(entry).Sql());
  }

  Step StepOf(const DumpEntry& entry, const TableDef* table) const {
    if (entry.kind == "SCHEMA") return SchemaStep(entry.tag == default_schema_ ? scope_.target_schema : entry.tag);
    Step step{.kind = KindOf(entry),
              .name = NameOf(entry),
              .table = table == nullptr ? "" : table->label,
              .statements = {Renamed(entry.sql)},
              .undo = Renamed(entry.drop_sql),
              .is_required = entry.kind == "TABLE",
              .text = std::string(Trim(entry.sql)),
              .is_separable = IsOneOf(entry.kind, {"VIEW", "FUNCTION", "PROCEDURE"})};
    if (table != nullptr && entry.tag.starts_with(table->name.name + " "))
      step.name = entry.tag.substr(table->name.name.size() + 1);
    if (IsOneOf(entry.kind, {"FUNCTION", "PROCEDURE", "AGGREGATE"}))
      step.name = LabelOf({entry.schema, entry.tag.substr(0, entry.tag.find('('))}, default_schema_);
    step.is_required = step.is_required || CompletesView(entry);
    step.is_concurrent = entry.kind == "INDEX" && step.statements[0].find(';') == std::string::npos;
    if (entry.kind == "ROW SECURITY")
      step.undo = fmt::format("ALTER TABLE {} DISABLE ROW LEVEL SECURITY", TargetName(entry).Sql());
    if (entry.kind == "EXTENSION") AdaptExtension(entry, step);
    if (!entry.tablespace.empty()) {
      step.statements.insert(
          step.statements.begin(),
          "SELECT set_config('default_tablespace', spcname, true) FROM pg_tablespace WHERE spcname = " +
              QuoteText(entry.tablespace));
    }
    if (!entry.access_method.empty() && entry.access_method != "heap")
      step.statements.insert(step.statements.begin(),
                             "SET LOCAL default_table_access_method = " + QuoteName(entry.access_method));
    if (entry.kind == "TABLE" && table != nullptr) AddCasts(entry, *table, step);
    return step;
  }

  // The statement ends with the extension's schema.
  void AdaptExtension(const DumpEntry& entry, Step& step) const {
    step.probe = "SELECT 1 FROM pg_extension WHERE extname = " + QuoteText(entry.tag);
    std::string& sql = step.statements[0];
    const std::string_view schema = sqldb::OuterTokens(sql, Lexicon::kPostgres).back();
    if (sqldb::UnquotedName(schema) == default_schema_)
      sql.replace(sql.size() - schema.size(), schema.size(), QuoteName(scope_.target_schema));
  }

  void AddCasts(const DumpEntry& entry, const TableDef& table, Step& step) const {
    for (const ColumnDef& column : table.columns) {
      const std::string type = scope_.cast_of(table, column);
      if (type.empty()) continue;
      const std::string alter = fmt::format("ALTER TABLE {} ALTER {}", TargetName(entry).Sql(), QuoteName(column.name));
      // The former default need not convert to the new type by itself.
      if (!column.fallback.empty()) step.statements.push_back(alter + " DROP DEFAULT");
      step.statements.push_back(
          fmt::format("{} TYPE {}{}", alter, type, column.generation.empty() ? " USING NULL" : ""));
      if (!column.fallback.empty())
        step.statements.push_back(fmt::format("{} SET DEFAULT ({})::{}", alter, Renamed(column.fallback), type));
    }
  }

  void AddCounter(const DumpEntry& entry, const Step& creation) {
    const std::vector<std::string> state =
        session_.Query("SELECT last_value, is_called::text FROM " + TableName{entry.schema, entry.tag}.Sql()).at(0);
    AddLast(creation, fmt::format("SELECT setval({}, {}, {})", QuoteText(TargetName(entry).Sql()), state[0], state[1]));
  }

  void AddLast(const Step& creation, const std::string& sql) {
    catalog_.steps.push_back({Stage::kLast, creation.kind, creation.name, creation.table, {sql}});
  }

  TableName TargetName(const DumpEntry& entry) const {
    return {entry.schema == default_schema_ ? scope_.target_schema : entry.schema, entry.tag};
  }

  // Puts the target's default schema in place of the source's, also in a text that is cast to regclass.
  std::string Renamed(std::string_view sql) const {
    sql = Trim(sql);
    if (sql.ends_with(';')) sql.remove_suffix(1);
    if (default_schema_ == scope_.target_schema) return std::string(sql);
    const std::string target = QuoteName(scope_.target_schema);
    const std::vector<std::string_view> tokens = SqlTokens(sql, Lexicon::kPostgres);
    std::string result;
    const auto* copied = sql.begin();
    for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
      if (!tokens[i].starts_with('\'') || tokens[i + 1] != ":" || !tokens[i + 3].starts_with("reg")) continue;
      result.append(copied, tokens[i].begin() + 1);
      result += Requalified(tokens[i].substr(1), Lexicon::kPostgres, default_schema_, target);
      copied = tokens[i].end();
    }
    return Requalified(result.append(copied, sql.end()), Lexicon::kPostgres, default_schema_, target);
  }

  Session& session_;
  const Scope& scope_;
  const std::string& default_schema_;
  const std::vector<DumpEntry> entries_;
  Catalog& catalog_;
  std::map<int, Facts> facts_;                     // By the entries' ids.
  std::map<std::string, const TableDef*> chosen_;  // By their oids.
  std::set<std::string> populated_;                // The oids of the materialized views that have rows.
  std::set<int> used_sequences_;
};

}  // namespace

void AddDumpedSteps(Session& session, std::vector<DumpEntry> entries, const Scope& scope,
                    const std::string& default_schema, Catalog& catalog) {
  DumpPlanner(session, scope, default_schema, std::move(entries), catalog).Plan();
}

}  // namespace millrace::migrate::for_postgres
