#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "runner/access.h"
#include "server/connection_url.h"
#include "server/workers.h"
#include "store/secrets.h"
#include "store/statements.h"

namespace millrace::server {
namespace {

// One connection, as the caller stands to it.
struct Known {
  std::string name;
  std::optional<StoredConnection> stored;  // If it was made through the API.
  std::string url;
  bool output = true;
  std::string owner;
  bool is_managed = false;
};

std::map<std::string, Known> KnownConnections(Call& call) {
  std::map<std::string, Known> known;
  for (const auto& [name, stored] : call.team().Connections()) known[name] = {name, stored, stored.url, stored.output};
  for (const auto& [name, entry] : call.workspace().connections)
    known[name] = {name, std::nullopt, entry.url, entry.output};
  for (auto& [name, each] : known) each.owner = OwnerIn(call.team(), call.workspace(), Owned::kConnection, name);
  known[kMartName] = {kMartName, std::nullopt, "mart:"};
  const Person caller = call.Caller();
  std::erase_if(known, [&](const auto& entry) { return !caller.Sees(entry.first); });
  for (auto& [name, each] : known)
    each.is_managed = call.user.IsAdministrator() ||
                      (call.user.role == UserRole::kEditor && EqualsIgnoringCase(each.owner, call.user.name));
  return known;
}

Known ConnectionInPath(Call& call, bool to_manage) {
  const std::string& name = call.path.at("connection");
  auto known = KnownConnections(call);
  if (!known.contains(name))
    throw Refusal(Code::kNotFound, "There is no connection {} on which you have a grant.", Excerpt(name));
  if (to_manage && !known[name].is_managed)
    throw Refusal(Code::kForbidden, "Only its owner or an administrator may manage connection {}.", Excerpt(name));
  return known[name];
}

// A URL of millrace.yaml may hold a password, so only its scheme is shown.
Json ConnectionJson(const Known& known, const Person& caller) {
  const std::size_t end = known.url.find_first_not_of("abcdefghijklmnopqrstuvwxyz+");
  const bool has_scheme = end != std::string::npos && known.url[end] == ':';
  const bool is_shown = known.stored && known.is_managed;
  const char* otherwise = known.name == kMartName ? "built_in" : "file";
  return {
      {"name", known.name},
      {"kind", has_scheme ? Json(known.url.substr(0, end)) : Json()},
      {"origin", known.stored ? "api" : otherwise},
      {"url", is_shown ? Json(known.url) : Json()},
      {"has_password", is_shown ? Json(!known.stored.value_or(StoredConnection()).sealed_password.empty()) : Json()},
      {"output", known.output},
      {"owner", TextOrNull(known.owner)},
      {"permission", Codec<Permission>::Spell(caller.On(known.name))},
      {"can_manage", known.is_managed}};
}

Json ListConnections(Call& call) {
  const Person caller = call.Caller();
  return {{"connections",
           ListOf(KnownConnections(call), [&](const auto& entry) { return ConnectionJson(entry.second, caller); })}};
}

Json ShowConnection(Call& call) { return ConnectionJson(ConnectionInPath(call, false), call.Caller()); }

EnteredUrl UrlEntered(const Call& call, const std::string& otherwise) {
  EnteredUrl entered =
      EnteredUrl::Parse(call.body.value("url", otherwise), call.Text("password"), call.shared.registry);
  if (entered.power.empty() || call.IsTrusted()) return entered;
  throw Refusal(Code::kForbidden,
                "The connection names {}, with which it could act with the server's own powers. An administrator can "
                "trust you with those.",
                entered.power);
}

void SetUrl(Call& call, StoredConnection& connection) {
  const EnteredUrl entered = UrlEntered(call, connection.url);
  const bool has_new_password = call.body.contains("password") || !entered.password.empty();
  if (!has_new_password && !connection.sealed_password.empty() && entered.url != connection.url)
    throw Refusal(Code::kBadRequest,
                  "A stored password is never sent to another address. Give 'password' with the new URL.");
  if (has_new_password)
    connection.sealed_password = entered.password.empty() ? "" : Seal(entered.password, call.workspace().StateFolder());
  connection.url = call.audit_detail = entered.url;
  connection.is_trusted = call.IsTrusted();
}

Json CreateConnection(Call& call) {
  StoredConnection connection{.name = call.Text("name"), .output = call.body.value("output", false)};
  RequireName(connection.name, "connection");
  SetUrl(call, connection);
  call.audit_detail.insert(0, connection.name + ": ");
  call.Refresh();
  Atomically(call.team().database(), [&] {
    if (connection.name == kMartName || call.workspace().connections.contains(connection.name) ||
        call.team().Connections().contains(connection.name))
      throw Refusal(Code::kConflict, "There is already a connection {}. Choose another name.",
                    Excerpt(connection.name));
    call.team().DeleteConnection(connection.name);  // The grants on an earlier one of that name.
    call.team().Put(connection);
    call.team().SetOwner(Owned::kConnection, connection.name, call.user.name);
  });
  call.path["connection"] = connection.name;
  return ShowConnection(call);
}

StoredConnection StoredOf(const Known& known) {
  if (known.stored) return *known.stored;
  throw Refusal(Code::kConflict, "Connection {} {}.", Excerpt(known.name),
                known.name == kMartName ? "is built in" : "is in millrace.yaml. Change it there");
}

Json ChangeConnection(Call& call) {
  Json json;
  Atomically(call.team().database(), [&] {
    Known known = ConnectionInPath(call, true);
    if (known.name == kMartName || call.body.size() > (call.body.contains("owner") ? 1U : 0U)) {
      StoredConnection connection = StoredOf(known);
      if (call.body.contains("url") || call.body.contains("password")) SetUrl(call, connection);
      connection.output = call.body.value("output", connection.output);
      call.team().Put(connection);
      known = ConnectionInPath(call, true);
    }
    if (call.body.contains("owner"))
      call.team().SetOwner(Owned::kConnection, known.name, known.owner = call.UserNamed(call.Text("owner")).name);
    call.audit_detail += fmt::format(" output={} owner={}", known.output, known.owner);
    json = ConnectionJson(known, call.Caller());
  });
  return json;
}

Json RemoveConnection(Call& call) {
  Atomically(call.team().database(),
             [&] { call.team().DeleteConnection(StoredOf(ConnectionInPath(call, true)).name); });
  return nullptr;
}

Json TablesOf(Call& call, Json question) {
  question["task"] = "tables";
  return AskOfNodes(call, std::move(question), Json::object());
}

Json Probe(Call& call, const Json& question) {
  try {
    return {
        {"ok", true},
        {"message", fmt::format("Connected. You can see {}.", Counted(std::ssize(TablesOf(call, question)), "table"))}};
  } catch (const Problems& problems) {
    return {{"ok", false}, {"message", problems.what()}};
  }
}

Json TestConnection(Call& call) { return Probe(call, {{"connection", ConnectionInPath(call, false).name}}); }

Json TestUrl(Call& call) {
  const EnteredUrl entered = UrlEntered(call, "");
  call.audit_detail = entered.url;
  return Probe(call, {{"connection", "(new)"}, {"url", entered.url}, {"password", entered.password}});
}

Json ListTables(Call& call) {
  return {{"tables", TablesOf(call, {{"connection", ConnectionInPath(call, false).name}})}};
}

Json RowsOfNode(Call& call, const char* type, const char* setting, const char* sample) {
  RequireRowCount(call);
  const std::string name = ConnectionInPath(call, false).name;
  call.audit_detail = call.Text(setting);
  try {
    return AskOfNodes(call, {{"task", "preview"}, {"sample", sample}, {"rows", call.body.value("rows", 1000)}},
                      {{"it", {{"type", type}, {"connection", name}, {setting, call.Text(setting)}}}});
  } catch (const Problems& problems) {
    throw Refusal(Code::kUnprocessable, "{}", problems.list()[0].message);  // The user wrote no node.
  }
}

Json ListGrants(Call& call) {
  return {{"grants", ListOf(call.team().Grants(ConnectionInPath(call, true).name, ""), [](const StoredGrant& grant) {
             return Json{{"user", grant.user},
                         {"table", TextOrNull(grant.table)},
                         {"permission", Codec<Permission>::Spell(static_cast<Permission>(grant.permission))}};
           })}};
}

Json SetGrants(Call& call) {
  Atomically(call.team().database(), [&] {
    const std::string name = ConnectionInPath(call, true).name;
    std::vector<StoredGrant> grants;
    for (const Json& grant : call.body["grants"]) {
      const Json table = grant.value("table", Json());
      if (table.is_string() && table.get<std::string>().empty())
        throw Refusal(Code::kBadRequest, "A grant's table cannot be empty. Leave it out for the whole connection.");
      const Permission permission = Codec<Permission>::Read({Document::Form::kText, grant["permission"]});
      grants.push_back({name, call.UserNamed(grant["user"]).name, table.is_null() ? "" : table.get<std::string>(),
                        static_cast<std::int64_t>(permission)});
    }
    call.team().ReplaceGrants(name, grants);
  });
  call.audit_detail = Dump(call.body["grants"]);
  return ListGrants(call);
}

}  // namespace

Routes ConnectionRoutes() {
  return {
      {"GET /connections", Need::kViewer, "The connections on which one has a grant.", ListConnections,
       "{connections: [Connection]}"},
      {"POST /connections", Need::kEditor, "Makes a connection. Its password is encrypted, and never shown.",
       CreateConnection, "Connection", "{name: string, url: string, password?: string, output?: boolean}", "{}", 201},
      {"POST /connection-test", Need::kEditor, "Tries a URL without saving it.", TestUrl, "Probe",
       "{url: string, password?: string}"},
      {"GET /connections/{connection}", Need::kViewer, "One connection.", ShowConnection, "Connection"},
      {"PATCH /connections/{connection}", Need::kEditor, "Changes one's connection.", ChangeConnection, "Connection",
       "{url?: string, password?: string, output?: boolean, owner?: string}"},
      {"DELETE /connections/{connection}", Need::kEditor, "Deletes one's connection, with its grants.",
       RemoveConnection},
      {"POST /connections/{connection}/test", Need::kViewer, "Tries a connection.", TestConnection, "Probe", "", "{}",
       200, false},
      {"GET /connections/{connection}/tables", Need::kViewer, "Its base tables that one may see.", ListTables,
       "{tables: [{name: string, schema: string?, permission: Permission}]}"},
      {"POST /connections/{connection}/preview", Need::kViewer, "The columns and first rows of a table or view.",
       [](Call& call) { return RowsOfNode(call, "table", "table", "first"); }, "Rows",
       "{table: string, rows?: integer}"},
      {"POST /connections/{connection}/query", Need::kViewer,
       "Runs a read-only query. It needs a grant on the whole connection.",
       [](Call& call) { return RowsOfNode(call, "sql", "query", "all"); }, "Rows", "{query: string, rows?: integer}"},
      {"GET /connections/{connection}/grants", Need::kEditor, "The grants on one's connection.", ListGrants, "Grants"},
      {"PUT /connections/{connection}/grants", Need::kEditor, "Replaces them.", SetGrants, "Grants",
       "{grants: [{user: string, table?: string?, permission: (none|name|read|write)}]}"},
  };
}

}  // namespace millrace::server
