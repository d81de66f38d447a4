#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "sqldb/dialect.h"

namespace millrace::sqldb {

// A database's answers to questions about its catalog. A question about one tracked table is asked for all tracked
// tables at once, so the count of round trips does not grow with the tables. For one thread at a time.
class CatalogCache {
 public:
  // What a key stands for. A question is asked together for the keys of one kind, except for kAlias and kAbsent.
  enum class Kind : std::uint8_t {
    kName,    // The full name of a table that exists.
    kId,      // A table's id.
    kAlias,   // Another name of a table.
    kAbsent,  // The full name of a table that does not exist.
  };
  // Asks a question for each of the keys.
  using Fetch = std::function<std::vector<TextRows>(const std::vector<std::string>& keys)>;

  void Track(const std::string& key, Kind kind) { tracked_[key].kind = kind; }
  // Stops tracking a key, whose answers may no longer hold. Each later question about it goes to the database.
  void Forget(const std::string& key) { tracked_.erase(key); }
  bool IsTracked(const std::string& key) const { return tracked_.contains(key); }

  // The answer to a question about `key`, which is kept if the key is tracked.
  TextRows AboutTable(const std::string& question, const std::string& key, const Fetch& fetch);
  // Enters an answer about a tracked key.
  void Note(const std::string& question, const std::string& key, TextRows answer);

  // The answers to the questions that concern no table.
  std::map<std::string, TextRows>& general() { return general_; }

 private:
  struct Tracked {
    Kind kind = Kind::kAlias;
    std::map<std::size_t, TextRows> answers;  // By the number of the question.
  };

  std::size_t NumberOf(const std::string& question) {
    return questions_.try_emplace(question, questions_.size()).first->second;
  }

  std::unordered_map<std::string, std::size_t> questions_;
  std::map<std::string, Tracked> tracked_;
  std::map<std::string, TextRows> general_;
};

}  // namespace millrace::sqldb
