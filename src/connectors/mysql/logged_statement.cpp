#include "connectors/mysql/logged_statement.h"

#include <algorithm>

#include "base/text.h"
#include "sql/query_text.h"

namespace millrace::mysql {
namespace {

// The server runs what is inside a comment such as /*!50100 this */.
std::string WithoutVersionMarks(std::string_view sql) {
  std::string plain(sql);
  for (const std::string_view mark : {"/*!", "/*M!"}) {
    for (std::size_t at = plain.find(mark); at != std::string::npos; at = plain.find(mark, at)) {
      const std::size_t end = std::min(plain.find_first_not_of("0123456789", at + mark.size()), plain.size());
      plain.replace(at, end - at, end - at, ' ');
    }
  }
  return plain;
}

}  // namespace

LoggedStatement::LoggedStatement(std::string_view sql, std::string database, bool folds_names)
    : database_(std::move(database)),
      folds_names_(folds_names),
      is_utf8_(IsUtf8(sql)),
      has_backslash_(sql.find('\\') != std::string_view::npos) {
  const std::string plain = WithoutVersionMarks(sql);
  const char* end = nullptr;  // Where the previous token ends, if it is a name in backticks.
  for (const std::string_view text : SqlTokens(plain, Lexicon::kMysql)) {
    if (text == "*" || text == "/" || text == ";") continue;
    const bool is_name = text.size() > 1 && (text[0] == '`' || text[0] == '"');
    const std::string name(is_name ? text.substr(1, text.size() - 2) : text);
    if (is_name && text.data() == end) {
      tokens_.back().name += text[0] + name;
    } else {
      tokens_.push_back({is_name || text[0] == '\'' || !IsAscii(text) ? "" : FoldCase(text), name});
    }
    end = is_name && text[0] == '`' ? text.end() : nullptr;
  }
  // SET STATEMENT ... FOR is MariaDB's way to give one statement its settings.
  const auto body = std::ranges::find(tokens_, "for", &Token::word);
  if (Is("set", "statement") && body != tokens_.end()) tokens_.erase(tokens_.begin(), body + 1);
}

bool LoggedStatement::Skip(Tokens& tokens, std::initializer_list<std::string_view> words) {
  if (tokens.empty() || std::ranges::count(words, tokens[0].word) == 0) return false;
  tokens = tokens.subspan(1);
  return true;
}

bool LoggedStatement::Is(std::string_view first, std::string_view second) const {
  Tokens rest = tokens_;
  return Skip(rest, {first}) && (second.empty() || Skip(rest, {second}));
}

bool LoggedStatement::Names(const Token& token, const std::string& name) const {
  return folds_names_ && is_utf8_ ? EqualsIgnoringCase(token.name, name) : token.name == name;
}

bool LoggedStatement::TakeName(Tokens& tokens, const TableName& table) const {
  if (tokens.empty()) return false;
  const bool has_database = tokens.size() > 2 && tokens[1].word == ".";
  const bool is_it = Names(has_database ? tokens[0] : Token{"", database_}, table.schema) &&
                     Names(tokens[has_database ? 2 : 0], table.name);
  tokens = tokens.subspan(has_database ? 3 : 1);
  return is_it;
}

bool LoggedStatement::Mentions(Tokens tokens, const TableName& table) const {
  while (!tokens.empty()) {
    if (TakeName(tokens, table)) return true;
  }
  return false;
}

// Whether `database` is that of the statement's session, or qualifies one of its names.
bool LoggedStatement::WorksIn(const std::string& database) const {
  const auto qualifies = [&](const Token& name, const Token& next) {
    return next.word == "." && Names(name, database);
  };
  return Names({"", database_}, database) || std::ranges::adjacent_find(tokens_, qualifies) != tokens_.end();
}

std::string LoggedStatement::TransactionId() const {
  std::string id;
  for (std::size_t i = 2; i < tokens_.size(); ++i) id += tokens_[i].name;
  return id;
}

// `rest` follows the word REFERENCES.
CascadingKey LoggedStatement::ReferenceAt(Tokens rest) const {
  const auto take = [&] {
    std::string name = rest.empty() ? "" : rest[0].name;
    if (!rest.empty()) rest = rest.subspan(1);
    return name;
  };
  CascadingKey key{.parent = {database_, take()}};
  if (Skip(rest, {"."})) key.parent = {key.parent.name, take()};
  while (Skip(rest, {"(", ","})) key.parent_columns.push_back(take());
  Skip(rest, {")"});
  if (Skip(rest, {"match"})) take();
  while (Skip(rest, {"on"})) {
    bool& cascades = FoldCase(take()) == "delete" ? key.on_delete : key.on_update;
    cascades = Skip(rest, {"cascade", "set"});
    while (Skip(rest, {"null", "default", "restrict", "no", "action"})) continue;
  }
  return key;
}

std::vector<CascadingKey> LoggedStatement::CascadingKeys() const {
  std::vector<CascadingKey> keys;
  for (std::size_t i = 0; i < tokens_.size(); ++i) {
    if (tokens_[i].word != "references") continue;
    CascadingKey key = ReferenceAt(Tokens(tokens_).subspan(i + 1));
    if (key.on_delete || key.on_update) keys.push_back(std::move(key));
  }
  return keys;
}

// Whether one clause of an ALTER TABLE leaves the table's rows as they are.
bool LoggedStatement::KeepsRows(Tokens clause) {
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(clause, [&](const Token& token) { return std::ranges::count(words, token.word) > 0; });
  };
  if (has({"primary"})) return false;
  // A foreign key that is dropped may have changed rows before that, and the catalog no longer tells of it.
  if (Skip(clause, {"drop", "rename"})) return Skip(clause, {"index", "key", "check"});
  if (Skip(clause, {"add"})) {
    if (Skip(clause, {"index", "key", "unique", "fulltext", "spatial", "constraint", "foreign", "check", "partition"}))
      return true;
    const auto is_filling = [](const Token& a, const Token& b) { return a.word == "default" && b.word != "null"; };
    return !has({"not", "as", "auto_increment", "serial", "key", "system"}) &&
           std::ranges::adjacent_find(clause, is_filling) == clause.end();
  }
  return clause.empty() || Skip(clause, {"alter", "algorithm", "lock", "comment", "auto_increment", "force", "enable",
                                         "disable", "row_format", "analyze", "optimize", "rebuild"});
}

LoggedStatement::Tokens LoggedStatement::TakeClause(Tokens& rest) {
  int depth = 0;
  const auto comma = std::ranges::find_if(rest, [&](const Token& token) {
    depth += static_cast<int>(token.word == "(") - static_cast<int>(token.word == ")");
    return depth == 0 && token.word == ",";
  });
  const Tokens clause(rest.begin(), comma);
  rest = Tokens(comma == rest.end() ? comma : comma + 1, rest.end());
  return clause;
}

// A column that becomes generated, a key or another character set gets a type that compares with none.
std::optional<ColumnChange> LoggedStatement::ColumnChangeIn(Tokens clause) {
  const auto take = [&] {
    if (clause.empty()) return Token();
    return std::exchange(clause, clause.subspan(1))[0];
  };
  const std::string verb = take().word;
  const bool says_column = Skip(clause, {"column"});
  if (verb != "modify" && verb != "change" && (verb != "rename" || !says_column)) return std::nullopt;
  if (Skip(clause, {"if"})) Skip(clause, {"exists"});
  ColumnChange change{.from = take().name};
  if (verb == "rename") Skip(clause, {"to"});
  change.to = verb == "modify" ? change.from : take().name;
  if (verb == "rename") return change;
  change.type = take().word;
  if (!clause.empty() && clause[0].word == "(") {
    while (!clause.empty() && !change.type.ends_with(')')) change.type += take().word;
  }
  if (Skip(clause, {"unsigned"})) change.type += " unsigned";
  for (std::size_t i = 0; i < clause.size(); ++i) {
    const std::string& word = clause[i].word;
    const std::string next = i + 1 < clause.size() ? clause[i + 1].word : "";
    change.is_not_null |= word == "not" && next == "null";
    change.fills_itself |= word == "auto_increment";
    const bool is_narrow_charset = IsOneOf(word, {"set", "charset", "collate"}) && !next.starts_with("utf8mb4");
    if (is_narrow_charset || IsOneOf(word, {"as", "key", "unique", "check", "zerofill", "serial", "ascii"}))
      change.type = "?";
  }
  return change;
}

std::optional<TableAlteration> LoggedStatement::AlterationOf(const TableName& table) const {
  Tokens rest = tokens_;
  if (!Skip(rest, {"alter"})) return std::nullopt;
  while (Skip(rest, {"online", "ignore"})) continue;
  if (!Skip(rest, {"table"})) return std::nullopt;
  if (Skip(rest, {"if"})) Skip(rest, {"exists"});
  if (!TakeName(rest, table)) return std::nullopt;
  TableAlteration alteration{.keeps_rows = !has_backslash_ && std::ranges::count(tokens_, "ignore", &Token::word) == 0};
  while (!rest.empty()) {
    const Tokens clause = TakeClause(rest);
    if (const auto change = ColumnChangeIn(clause)) {
      alteration.columns.push_back(*change);
      continue;
    }
    const bool stays_innodb = !clause.empty() && clause[0].word == "engine" && FoldCase(clause.back().name) == "innodb";
    alteration.keeps_rows = alteration.keeps_rows && (stays_innodb || KeepsRows(clause));
    alteration.adds_constraint = alteration.adds_constraint || std::ranges::any_of(clause, [](const Token& token) {
                                   return IsOneOf(token.word, {"unique", "check", "foreign", "partition"});
                                 });
  }
  return alteration;
}

std::optional<TableName> LoggedStatement::RenamesTo(const TableName& table) const {
  Tokens rest = tokens_;
  if (!Skip(rest, {"rename"}) || !Skip(rest, {"table", "tables"})) return std::nullopt;
  while (!rest.empty()) {
    const Tokens clause = TakeClause(rest);
    const auto to = std::ranges::find(clause, "to", &Token::word);
    if (to == clause.begin() || to == clause.end()) continue;
    Tokens target(to + 1, clause.end());
    if (TakeName(target, table)) return TableName{to - clause.begin() > 2 ? clause[0].name : database_, (to - 1)->name};
  }
  return std::nullopt;
}

bool LoggedStatement::Creates(const TableName& table) const {
  Tokens rest = tokens_;
  return Skip(rest, {"create"}) && Skip(rest, {"table"}) && TakeName(rest, table);
}

bool LoggedStatement::CreatesCopyingTrigger(const TableName& copy) const {
  return Is("create") && std::ranges::count(tokens_, "trigger", &Token::word) > 0 && HasNameWith("pt_osc_") &&
         Mentions(tokens_, copy);
}

bool LoggedStatement::HasNameWith(std::string_view text) const {
  return std::ranges::any_of(tokens_, [&](const Token& token) { return token.name.find(text) != std::string::npos; });
}

LoggedStatement::Effect LoggedStatement::EffectOfAlter(Tokens rest, const TableName& table) const {
  const bool is_its = TakeName(rest, table);
  bool keeps_rows = !has_backslash_ && std::ranges::count(tokens_, "ignore", &Token::word) == 0;
  while (!rest.empty()) {
    Tokens clause = TakeClause(rest);
    keeps_rows = keeps_rows && KeepsRows(clause);
    if (Skip(clause, {"exchange", "convert"}) && Mentions(clause, table)) return Effect::kUnknown;
    if (!Skip(clause, {"rename"}) || Skip(clause, {"column", "index", "key"})) continue;
    Skip(clause, {"to", "as"});
    if (is_its || TakeName(clause, table)) return Effect::kReplaces;
  }
  if (!is_its) return Effect::kNone;
  return keeps_rows ? Effect::kAlters : Effect::kUnknown;
}

LoggedStatement::Effect LoggedStatement::EffectOn(const TableName& table) const {
  Tokens rest = tokens_;
  const bool is_dml = Skip(rest, {"insert", "update", "delete", "replace", "load", "with", "select", "do"});
  if (!is_dml && !Skip(rest, {"truncate", "alter", "drop", "rename", "create"})) return Effect::kNone;
  // The client wrote in another character set.
  if (!is_utf8_ && !IsAscii(table.schema + table.name)) return Effect::kUnknown;
  // A statement may reach the table through a view, a trigger, a function or a foreign key.
  if (is_dml) return WorksIn(table.schema) ? Effect::kUnknown : Effect::kNone;
  if (Is("create") && !(Skip(rest, {"or"}) && Skip(rest, {"replace"}))) return Effect::kNone;
  while (Skip(rest, {"online", "ignore"})) continue;
  const bool is_database = !Is("truncate") && !Is("alter") && Skip(rest, {"database", "schema"});
  if (!is_database && !Skip(rest, {"table", "tables"}) && !Is("truncate")) return Effect::kNone;
  if (Skip(rest, {"if"})) Skip(rest, {"exists"});
  if (Is("alter")) return EffectOfAlter(rest, table);
  if (Is("truncate")) return TakeName(rest, table) ? Effect::kEmpties : Effect::kNone;
  if (is_database) return !rest.empty() && Names(rest[0], table.schema) ? Effect::kReplaces : Effect::kNone;
  const bool is_named = Is("create") ? TakeName(rest, table) : Mentions(rest, table);
  return is_named ? Effect::kReplaces : Effect::kNone;
}

}  // namespace millrace::mysql
