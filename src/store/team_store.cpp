#include "store/team_store.h"

#include <array>

#include "base/digest.h"
#include "store/migrations.h"
#include "store/statements.h"

namespace millrace {
namespace {

constexpr const char* kTeamName = "The list of users (.millrace/team.db)";
constexpr const char* kTeamFile = "team.db";

// Released steps never change. Roles, permissions and kinds are the numbers of their enumerations.
constexpr std::array kTeamMigrations{R"(
  CREATE TABLE users (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role INTEGER NOT NULL,
    is_trusted INTEGER NOT NULL,
    is_disabled INTEGER NOT NULL,
    password_hash TEXT NOT NULL,
    created INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE credentials (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    user TEXT NOT NULL,
    is_session INTEGER NOT NULL,
    label TEXT NOT NULL,
    created INTEGER NOT NULL,
    expires INTEGER,
    digest TEXT NOT NULL UNIQUE);
  CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    user TEXT NOT NULL,
    address TEXT NOT NULL,
    action TEXT NOT NULL,
    detail TEXT NOT NULL,
    status INTEGER NOT NULL);
  CREATE TABLE connections (
    name TEXT PRIMARY KEY,
    url TEXT NOT NULL,
    output INTEGER NOT NULL,
    is_trusted INTEGER NOT NULL,
    sealed_password BLOB NOT NULL) WITHOUT ROWID;
  CREATE TABLE grants (
    connection TEXT NOT NULL,
    user TEXT NOT NULL,
    table_name TEXT NOT NULL,
    permission INTEGER NOT NULL,
    PRIMARY KEY (connection, user, table_name)) WITHOUT ROWID;
  CREATE TABLE owners (kind INTEGER NOT NULL, name TEXT NOT NULL, user TEXT NOT NULL, PRIMARY KEY (kind, name)) WITHOUT ROWID;
  CREATE TABLE saved_flows (flow TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (flow, digest)) WITHOUT ROWID;
  CREATE TABLE group_schedules (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
)"};

Path PrivateTeamFile(const Path& state_folder) {
  Path path = state_folder / kTeamFile;
  if (std::filesystem::exists(path)) return path;
  File::TryLock(path);  // Which makes it, and empties nothing.
  std::filesystem::permissions(path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  return path;
}

User UserIn(const sqlite::Statement& row) {
  return {TextIn(row, 0),      static_cast<UserRole>(row.Integer(1)),
          row.Integer(2) != 0, row.Integer(3) != 0,
          TextIn(row, 4),      row.Integer(5)};
}

Credential CredentialIn(const sqlite::Statement& row) {
  return {row.Integer(0), TextIn(row, 1), row.Integer(2) != 0, TextIn(row, 3), row.Integer(4), IntegerIfAny(row, 5)};
}

}  // namespace

TeamStore::TeamStore(const Path& state_folder)
    : database_(PrivateTeamFile(state_folder), sqlite::Database::Access::kWrite, kTeamName) {
  Migrate(database_, kTeamMigrations, kTeamName);
}

bool TeamStore::Exists(const Path& state_folder) {
  std::error_code error;
  return std::filesystem::exists(state_folder / kTeamFile, error);
}

std::vector<User> TeamStore::Users() const {
  std::vector<User> users;
  for (auto row = database_.Prepare("SELECT * FROM users ORDER BY name"); row.Step();) users.push_back(UserIn(row));
  return users;
}

std::optional<User> TeamStore::FindUser(const std::string& name) const {
  sqlite::Statement row = database_.Prepare("SELECT * FROM users WHERE name = ?", name);
  return row.Step() ? std::optional(UserIn(row)) : std::nullopt;
}

void TeamStore::Put(const User& user) {
  database_
      .Prepare("REPLACE INTO users VALUES (?, ?, ?, ?, ?, ?)", user.name, static_cast<std::int64_t>(user.role),
               Flag(user.is_trusted), Flag(user.is_disabled), user.password_hash, user.created)
      .Run();
}

void TeamStore::DeleteUser(const std::string& name) {
  for (const char* rows : {"credentials WHERE user", "grants WHERE user", "users WHERE name"})
    database_.Prepare(fmt::format("DELETE FROM {} = ?", rows), name).Run();
}

std::int64_t TeamStore::Add(const Credential& credential, const std::string& secret) {
  database_.Prepare("DELETE FROM credentials WHERE is_session AND expires < ?", credential.created).Run();
  sqlite::Statement insert = database_.Prepare(
      "INSERT INTO credentials (user, is_session, label, created, digest, expires) VALUES (?, ?, ?, ?, ?, ?) RETURNING "
      "id",
      credential.user, Flag(credential.is_session), credential.label, credential.created, Digest(secret));
  if (credential.expires) insert.Bind(6, *credential.expires);
  return NewId(insert);
}

std::optional<Credential> TeamStore::FindCredential(const std::string& secret, Micros now) const {
  sqlite::Statement row = database_.Prepare(
      "SELECT * FROM credentials WHERE digest = ? AND (expires IS NULL OR expires > ?)", Digest(secret), now);
  return row.Step() ? std::optional(CredentialIn(row)) : std::nullopt;
}

std::vector<Credential> TeamStore::TokensOf(const std::string& user) const {
  std::vector<Credential> tokens;
  for (auto row = database_.Prepare("SELECT * FROM credentials WHERE user = ? AND NOT is_session ORDER BY id", user);
       row.Step();)
    tokens.push_back(CredentialIn(row));
  return tokens;
}

bool TeamStore::Revoke(const std::string& user, std::int64_t id) {
  database_.Prepare("DELETE FROM credentials WHERE user = ? AND id = ?", user, id).Run();
  return database_.Changes() > 0;
}

void TeamStore::EndSessions(const std::string& user, std::int64_t but) {
  database_.Prepare("DELETE FROM credentials WHERE user = ? AND is_session AND id <> ?", user, but).Run();
}

void TeamStore::Add(const AuditEntry& entry) {
  database_
      .Prepare("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?)", entry.time, entry.user, entry.address, entry.action,
               entry.detail, entry.status)
      .Run();
}

std::vector<AuditEntry> TeamStore::Audit(const std::string& user, std::int64_t before, std::int64_t count) const {
  std::vector<AuditEntry> entries;
  for (auto row = database_.Prepare("SELECT * FROM audit WHERE ?1 IN ('', user) AND id < ?2 ORDER BY id DESC LIMIT ?3",
                                    user, before > 0 ? before : INT64_MAX, count);
       row.Step();) {
    entries.push_back({row.Integer(0), row.Integer(1), TextIn(row, 2), TextIn(row, 3), TextIn(row, 4), TextIn(row, 5),
                       row.Integer(6)});
  }
  return entries;
}

std::map<std::string, StoredConnection> TeamStore::Connections() const {
  std::map<std::string, StoredConnection> connections;
  for (auto row = database_.Prepare("SELECT * FROM connections"); row.Step();)
    connections[TextIn(row, 0)] = {TextIn(row, 0), TextIn(row, 1), std::string(row.Blob(4)), row.Integer(2) != 0,
                                   row.Integer(3) != 0};
  return connections;
}

void TeamStore::Put(const StoredConnection& connection) {
  database_
      .Prepare("REPLACE INTO connections VALUES (?, ?, ?, ?, ?)", connection.name, connection.url,
               Flag(connection.output), Flag(connection.is_trusted))
      .BindBlob(5, connection.sealed_password)
      .Run();
}

void TeamStore::DeleteConnection(const std::string& name) {
  database_.Prepare("DELETE FROM connections WHERE name = ?", name).Run();
  ReplaceGrants(name, {});
  SetOwner(Owned::kConnection, name, "");
}

std::vector<StoredGrant> TeamStore::Grants(const std::string& connection, const std::string& user) const {
  std::vector<StoredGrant> grants;
  for (auto row =
           database_.Prepare("SELECT * FROM grants WHERE ? IN ('', connection) AND ? IN ('', user)", connection, user);
       row.Step();)
    grants.push_back({TextIn(row, 0), TextIn(row, 1), TextIn(row, 2), row.Integer(3)});
  return grants;
}

void TeamStore::ReplaceGrants(const std::string& connection, const std::vector<StoredGrant>& grants) {
  database_.Prepare("DELETE FROM grants WHERE connection = ?", connection).Run();
  for (const StoredGrant& grant : grants)
    database_.Prepare("REPLACE INTO grants VALUES (?, ?, ?, ?)", connection, grant.user, grant.table, grant.permission)
        .Run();
}

std::string TeamStore::Owner(Owned kind, const std::string& name) const {
  sqlite::Statement row =
      database_.Prepare("SELECT user FROM owners WHERE kind = ? AND name = ?", static_cast<std::int64_t>(kind), name);
  return row.Step() ? TextIn(row, 0) : "";
}

void TeamStore::SetOwner(Owned kind, const std::string& name, const std::string& user) {
  const auto number = static_cast<std::int64_t>(kind);
  if (user.empty()) return database_.Prepare("DELETE FROM owners WHERE kind = ? AND name = ?", number, name).Run();
  database_.Prepare("REPLACE INTO owners VALUES (?, ?, ?)", number, name, user).Run();
}

std::vector<std::string> TeamStore::OwnedBy(Owned kind, const std::string& user) const {
  std::vector<std::string> names;
  for (auto row = database_.Prepare("SELECT name FROM owners WHERE kind = ? AND user = ?",
                                    static_cast<std::int64_t>(kind), user);
       row.Step();)
    names.push_back(TextIn(row, 0));
  return names;
}

void TeamStore::NoteSaved(const std::string& flow, const std::string& digest) {
  database_.Prepare("REPLACE INTO saved_flows VALUES (?, ?)", flow, digest).Run();
}

bool TeamStore::WasSaved(const std::string& flow, const std::string& digest) const {
  return database_.Prepare("SELECT 1 FROM saved_flows WHERE flow = ? AND digest = ?", flow, digest).Step();
}

std::map<std::string, std::string> TeamStore::GroupSchedules() const {
  std::map<std::string, std::string> schedules;
  for (auto row = database_.Prepare("SELECT * FROM group_schedules"); row.Step();)
    schedules[TextIn(row, 0)] = row.Text(1);
  return schedules;
}

void TeamStore::SetGroupSchedule(const std::string& group, const std::string& json) {
  if (json.empty()) return database_.Prepare("DELETE FROM group_schedules WHERE name = ?", group).Run();
  database_.Prepare("REPLACE INTO group_schedules VALUES (?, ?)", group, json).Run();
}

}  // namespace millrace
