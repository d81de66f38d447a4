#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "connectors/postgres/dump_archive.h"
#include "connectors/postgres/session.h"
#include "migrate/model/database.h"

// PostgreSQL as the source or the target of a migration.
namespace millrace::migrate::for_postgres {

using postgres::Session;

std::unique_ptr<Database> Open(const ConnectionConfig& config);

// Opens a session without a transaction, in which no text form depends on the server's set-up and nothing times out.
std::unique_ptr<Session> OpenSession(const ConnectionConfig& config, const std::stop_token& stop);

// The database's types, by their oids.
class TypeCatalog {
 public:
  explicit TypeCatalog(Session& session);

  // Leaves `declared` empty.
  SqlType Find(const std::string& oid, int modifier) const;
  // Gives the column what its domain has, if its type is one.
  void ApplyDomain(const std::string& oid, ColumnDef& column, TableDef& table) const;

 private:
  struct Entry {
    TableName name;
    char kind = 'b';
    std::string base;  // A domain's type, or that of an array's elements.
    int modifier = -1;
    bool is_array = false;
    bool not_null = false;
    bool has_portable_bytes = false;
    std::string fallback;
    std::vector<std::string> labels;
    std::vector<CheckDef> checks;
  };

  std::map<std::string, Entry> entries_;
  int money_scale_ = 0;
};

// Reads the chosen tables. Unless the likeness is kSame, it also lists all that the model has no place for.
Catalog ReadCatalog(Session& session, const Scope& scope, const std::string& default_schema);

// Adds the steps for the entries that pg_dump has given for the snapshot of `session`.
void AddDumpedSteps(Session& session, std::vector<postgres::DumpEntry> entries, const Scope& scope,
                    const std::string& default_schema, Catalog& catalog);

// What a target's definitions depend on.
struct ServerFacts {
  std::string default_schema;
  int version = 0;
  bool has_icu = false;
};

void ChooseTypes(const ServerFacts& server, TableDef& table, Catalog& plan);
void Define(const TableDef& table, Catalog& plan);
// The step that makes a schema, unless it is there.
Step SchemaStep(const std::string& schema);

Normalizer NormalizerFor(const SqlType& type);
// The reader sees the exported `snapshot`.
std::unique_ptr<TableReader> NewReader(const ConnectionConfig& config, const std::string& snapshot,
                                       const std::stop_token& stop);
std::unique_ptr<TableWriter> NewWriter(const ConnectionConfig& config, bool is_helper, const std::stop_token& stop);

}  // namespace millrace::migrate::for_postgres
