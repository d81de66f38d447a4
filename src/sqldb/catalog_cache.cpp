#include "sqldb/catalog_cache.h"

#include <utility>

namespace millrace::sqldb {

TextRows CatalogCache::AboutTable(const std::string& question, const std::string& key, const Fetch& fetch) {
  const auto own = tracked_.find(key);
  if (own == tracked_.end()) return fetch({key}).at(0);
  const std::size_t number = NumberOf(question);
  if (!own->second.answers.contains(number)) {
    const Kind kind = own->second.kind;
    std::vector<std::string> keys{key};
    for (const auto& [other, tracked] : tracked_) {
      if (kind != Kind::kName && kind != Kind::kId) break;
      if (tracked.kind == kind && other != key && !tracked.answers.contains(number)) keys.push_back(other);
    }
    std::vector<TextRows> answers = fetch(keys);
    for (std::size_t i = 0; i < keys.size(); ++i) tracked_.at(keys[i]).answers[number] = std::move(answers.at(i));
  }
  return own->second.answers.at(number);
}

void CatalogCache::Note(const std::string& question, const std::string& key, TextRows answer) {
  tracked_.at(key).answers[NumberOf(question)] = std::move(answer);
}

}  // namespace millrace::sqldb
