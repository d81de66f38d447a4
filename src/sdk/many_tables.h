#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "sdk/spool.h"
#include "sql/predicate.h"

// What a connector may add, so that a flow over many tables does not wait for the server several times for each.
namespace millrace {

// The class of a TableFacet also derives from this if it can read the catalog for many tables at once.
class CatalogReader {
 public:
  virtual ~CatalogReader() = default;

  // Names tables that the command is about to read or write. This makes no network call.
  virtual void ExpectTables(const std::vector<std::string>& tables) = 0;
};

// The class of a ScannedSource also derives from this if it can fetch its rows ahead of their scans, as the bytes that
// its server sends.
class Prefetchable {
 public:
  virtual ~Prefetchable() = default;

  // Fetches all columns of the rows that a scan with this filter would read, and returns the count of rows. Later scans
  // that need no other rows read that copy. Gives nothing if the rows are better left to a scan. It may run beside the
  // Prefetch of other sources, and leaves its session open for them.
  virtual std::optional<std::int64_t> Prefetch(const Predicate& filter, const std::shared_ptr<Spool>& spool,
                                               const std::stop_token& stop) = 0;
  // Closes the sessions that Prefetch has left open.
  virtual void EndPrefetch() = 0;
  // Makes later scans read from the server again.
  virtual void DropPrefetched() = 0;
};

}  // namespace millrace
