#include "mart/source.h"

#include "base/text.h"
#include "mart/file_rows.h"
#include "mart/table_view.h"
#include "mart/versions.h"
#include "sql/numeric_text.h"
#include "sql/query_text.h"

namespace millrace::mart {
namespace {

class TableRows final : public Source {
 public:
  TableRows(Tables& tables, std::string table, BatchChoice choice)
      : tables_(tables), table_(std::move(table)), choice_(std::move(choice)) {}

  Message Describe() const override {
    Message rows = tables_.config().DescribeTable(table_);
    if (choice_.as_of) rows = Message("mart.as_of", "{table} as of batch {batch}", rows, *choice_.as_of);
    if (choice_.labels.empty()) return rows;
    return Message("mart.with_labels", "{table} with the labels {labels}", rows, Printable(LabelsJson(choice_.labels)));
  }
  std::string Identity() const override { return "table " + tables_.FolderOf(table_).name() + " of the mart"; }

  Rel Rows(Evaluator& /*evaluator*/, const ReadRequest& /*reading*/) override {
    if (!view_) {
      view_ = std::make_shared<TableView>(
          choice_.as_of ? tables_.RequireAt(table_, *choice_.as_of) : tables_.Require(table_), choice_.labels);
    }
    return RowsOf(view_);
  }

  std::shared_ptr<VersionLog> OpenVersions() override {
    return choice_.as_of || !choice_.labels.empty() ? nullptr : OpenVersionLog(tables_, table_);
  }

  std::vector<Message> Warnings() const override { return view_ ? view_->warnings() : std::vector<Message>(); }

 private:
  Tables& tables_;
  std::string table_;
  BatchChoice choice_;
  std::shared_ptr<TableView> view_;
};

// Whether the query is `select count(*) from table`, perhaps with a name for the count.
bool OnlyCountsRows(const std::string& query) {
  std::vector<std::string> words;
  for (const std::string_view token : SqlTokens(query, Lexicon::kPostgres)) words.push_back(FoldCase(token));
  if (!words.empty() && words.back() == ";") words.pop_back();
  if (words.size() == 9 && words[5] == "as") words.erase(words.begin() + 5, words.begin() + 7);
  if (words.size() != 7) return false;
  words.pop_back();
  return IsOneOf(Join(words, " "), {"select count ( * ) from", "select count ( 1 ) from"});
}

class QueryRows final : public Source {
 public:
  QueryRows(Tables& tables, UserQuery query) : tables_(tables), query_(std::move(query)) {}

  Message Describe() const override { return tables_.config().DescribeQuery(); }
  std::string Identity() const override {
    return "a query of " + QueryText::Split(query_.text, Lexicon::kPostgres).Tables() + " in the mart";
  }
  bool IsComputed() const override { return true; }

  Rel Rows(Evaluator& evaluator, const ReadRequest& /*reading*/) override {
    warnings_.clear();
    return evaluator.Query(query_.text, query_.parameters, [&](const std::string& name) {
      query_.admit_table(name);
      std::shared_ptr<TableView>& view = views_[tables_.FolderOf(name).path()];
      if (!view) view = std::make_shared<TableView>(tables_.Require(name), Labels());
      // The log has the count, so no file need be opened.
      if (const auto count = OnlyCountsRows(query_.text) ? view->RowCount() : std::nullopt)
        return Rel({.op = Rel::Op::kQuery,
                    .schema = {{"row", {Kind::kInteger}}},
                    .text = fmt::format("FROM range({})", *count)});
      return WithNumbers(RowsOf(view), evaluator);
    });
  }

  std::vector<Message> Warnings() const override { return warnings_; }

 private:
  // A query would compare numeric text as text.
  Rel WithNumbers(const Rel& rows, Evaluator& evaluator) {
    Schema schema = rows.schema();
    for (std::size_t i = 0; i < schema.size(); ++i) {
      if (schema[i].type.kind != Kind::kNumeric) continue;
      const Narrowing narrow = NarrowestDecimal(FetchAll(evaluator, MeasureDigits(rows, rows.At(i))).at(0));
      if (narrow.holds_all) {
        schema[i].type = narrow.type;
      } else {
        warnings_.push_back(Message("mart.numeric_as_text",
                                    "No decimal holds every number of column {column}, so the query sees it as text.",
                                    Excerpt(schema[i].name)));
      }
    }
    return schema == rows.schema() ? rows : Retype(rows, schema);
  }

  Tables& tables_;
  UserQuery query_;
  std::map<Path, std::shared_ptr<TableView>> views_;
  std::vector<Message> warnings_;
};

}  // namespace

std::unique_ptr<Source> TableSource(Tables& tables, const std::string& table, const BatchChoice& choice) {
  return std::make_unique<TableRows>(tables, table, choice);
}

std::unique_ptr<Source> QuerySource(Tables& tables, const UserQuery& query) {
  return std::make_unique<QueryRows>(tables, query);
}

}  // namespace millrace::mart
