#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/pgoutput.h"
#include "sqldb/reusable_session.h"

namespace millrace::postgres {

using ReusableSession = sqldb::ReusableSession<Session>;

// A table that a flow follows, as the catalogue had it when it was opened.
class CapturedTable final : public PublishedTable {
 public:
  // Inspects the table, whose rows are then read through `config`. If its changes cannot be followed, throws an
  // error that names the server's `needs` and all that the table lacks.
  CapturedTable(const ConnectionConfig& config, ReusableSession& side_session, const std::string& name,
                const Paging& paging, const std::vector<std::string>& fallback_key, std::vector<Message> needs);

  const Table& table() const { return table_; }
  bool HasChanged(Session& session) const;

  void Reread(std::span<const std::string> hints, const std::function<void(std::size_t, Packed)>& found) override;
  bool CameWithRows(const TableShape::Part& holder) const override;
  std::unique_ptr<Source> UnchangedRows(const std::vector<std::string>& columns) const override;

 private:
  // Inspect and Needs return what the table lacks for change capture, as RefuseCapture takes it.
  std::vector<Message> Inspect(Session& session);
  std::vector<Message> Needs(Session& session, bool has_virtual);
  std::string RereadSql(std::span<const std::string> hints) const;

  const ConnectionConfig& config_;
  ReusableSession& side_session_;
  std::string snapshot_;  // The transactions that had not committed when the table was inspected, as the server says.
  std::string name_;
  Table table_;
  TableShape as_found_;  // The shape in the catalog, without the fallback key that the flow may supply.
};

// Returns once these transactions, which have committed, are visible. A commit is in the log a moment before that.
void AwaitVisible(Session& session, const std::vector<std::string>& transactions);

}  // namespace millrace::postgres
