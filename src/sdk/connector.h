#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "sdk/environment.h"
#include "sdk/sink.h"
#include "sdk/source.h"

namespace millrace {

enum class Existing : std::uint8_t { kKeep, kTruncate, kRebuild };
inline std::vector<std::string> Choices(Existing /*tag*/) { return {"keep", "truncate", "rebuild"}; }

struct WriteRequest {
  std::string table;
  Existing existing = Existing::kKeep;
};

// Where a connection leads, for one command.
struct Site {
  std::string name;
  std::string url;       // May hold a password, so it never goes into a message.
  std::string password;  // Overrides the URL's.
  const Environment& environment;

  // Such as "table 'orders' of connection 'shop'".
  std::string DescribeTable(const std::string& table) const;
  std::string DescribeQuery() const;
  // Throws the error for a table that is not among `tables`.
  [[noreturn]] void RefuseTable(const std::string& table, const std::vector<std::string>& tables) const;
};

// One named connection. It outlives its sources and sinks, and connects only when they need to.
class Connection {
 public:
  virtual ~Connection() = default;
  virtual std::unique_ptr<Source> ReadTable(const std::string& table) = 0;
  // `query` is in the database's own dialect, with `$name` for parameters. It cannot change anything.
  virtual std::unique_ptr<Source> ReadQuery(const std::string& query) = 0;
  virtual std::unique_ptr<Sink> Write(const WriteRequest& request) = 0;
};

// What every connector's sink has in common.
class TableSink : public Sink {
 public:
  TableSink(const Site& site, WriteRequest request) : site_(site), request_(std::move(request)) {}

  std::string Describe() const final { return site_.DescribeTable(request_.table); }
  bool Replaces() const final { return request_.existing != Existing::kKeep; }

 protected:
  const Site& site() const { return site_; }
  const WriteRequest& request() const { return request_; }

 private:
  const Site& site_;
  WriteRequest request_;
};

struct Connector {
  std::vector<std::string> schemes;  // What its URLs start with, before the colon.
  std::function<std::unique_ptr<Connection>(const Site&)> open;
};

// A connector from three functions. The sinks of one connection all get the same `Shared`, through which they join
// one transaction.
template <typename Shared, auto kReadTable, auto kReadQuery, auto kWrite>
Connector MakeConnector(std::vector<std::string> schemes) {
  class Assembled final : public Connection {
   public:
    explicit Assembled(Site site) : site_(std::move(site)) {}
    std::unique_ptr<Source> ReadTable(const std::string& table) override { return kReadTable(site_, table); }
    std::unique_ptr<Source> ReadQuery(const std::string& query) override { return kReadQuery(site_, query); }
    std::unique_ptr<Sink> Write(const WriteRequest& request) override { return kWrite(site_, request, shared_); }

   private:
    Site site_;
    Shared shared_;
  };
  return {std::move(schemes), [](const Site& site) { return std::make_unique<Assembled>(site); }};
}

}  // namespace millrace
