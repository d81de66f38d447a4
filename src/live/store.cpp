#include "live/store.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/type_text.h"

namespace millrace::live {
namespace {

constexpr int kStoreVersion = 2;

// `steps` has a row for the last confirmed batch, and may have one with the edits of the batch after it.
constexpr const char* kStepsDefinition =
    "CREATE TABLE steps (step INTEGER PRIMARY KEY, catalog TEXT NOT NULL, edits BLOB);";

// A new store is written once from end to end, and the sooner its pages leave the cache, the sooner they reach the
// disk.
constexpr const char* kCacheForSnapshot = "PRAGMA cache_size = -4000;";
constexpr const char* kCacheForBatches = "PRAGMA cache_size = -48000;";

bool IsBusy(const std::future<void>& work) {
  return work.valid() && work.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
}

Message StoreSubject() { return Message("changes.index_file", "The index of captured rows (in .millrace/changes)"); }

std::string CatalogJson(const Catalog& catalog) {
  nlohmann::json holdings = nlohmann::json::object();
  for (const auto& [name, holding] : catalog.holdings) {
    holdings[name] = {{"trees", holding.trees},    {"columns", TypeJson(holding.columns)},
                      {"notes", holding.notes},    {"rows", holding.row_count},
                      {"keys", holding.key_count}, {"bytes", holding.bytes}};
  }
  return nlohmann::json{{"next_tree", catalog.next_tree}, {"holdings", holdings}}.dump(
      -1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Catalog CatalogFrom(std::string_view json) {
  const nlohmann::json tree = nlohmann::json::parse(json);
  Catalog catalog{.next_tree = tree.at("next_tree")};
  for (const auto& [name, holding] : tree.at("holdings").items()) {
    catalog.holdings[name] = {holding.at("trees"), TypeFromJson(holding.at("columns").get<std::string>()),
                              holding.at("notes"), holding.at("rows"),
                              holding.at("keys"),  holding.at("bytes")};
  }
  return catalog;
}

// Each edit is its tree, its key's size, one more than its value's size or else 0, its key and its value.
std::string EditsRecord(const std::map<TreeId, Edits>& all) {
  Bytes record;
  for (const auto& [tree, edits] : all) {
    for (const auto& [key, value] : edits) {
      record.AddVarint(tree);
      record.AddVarint(key.size());
      record.AddVarint(value ? value->size() + 1 : 0);
      record.Add(key);
      if (value) record.Add(*value);
    }
  }
  return record.Text();
}

std::map<TreeId, Edits> EditsFrom(std::string_view record) {
  std::map<TreeId, Edits> all;
  for (const char *at = record.data(), *end = at + record.size(); at < end;) {
    Edits& edits = all[static_cast<TreeId>(ReadVarint(at))];
    const std::size_t key_size = ReadVarint(at);
    const std::size_t value_mark = ReadVarint(at);
    std::optional<std::string>& value = edits[std::string(at, key_size)];
    at += key_size;
    if (value_mark > 0) at += value.emplace(at, value_mark - 1).size();
  }
  return all;
}

std::set<TreeId> TreesOf(const Catalog& catalog) {
  std::set<TreeId> trees;
  for (const auto& [name, holding] : catalog.holdings) trees.insert(holding.trees.begin(), holding.trees.end());
  return trees;
}

bool HasStoreVersion(const sqlite::Database& file) {
  sqlite::Statement version = file.Prepare("PRAGMA user_version");
  return version.Step() && version.Integer(0) == kStoreVersion;
}

// Calls `read`. Returns false if it finds that the file cannot be used, and not if the run was cancelled.
bool CanRead(const std::function<bool()>& read) {
  try {
    return read();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    return false;
  } catch (const nlohmann::json::exception&) {
    return false;
  }
}

}  // namespace

Store::Store(const Path& path, const std::stop_token& stop)
    : path_(path), file_(path, sqlite::Database::Access::kWrite, StoreSubject(), stop) {
  file_.Execute(
      fmt::format("{} PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 6000;"
                  "PRAGMA journal_size_limit = 16000000",
                  kCacheForBatches));
}

std::unique_ptr<Store> Store::Create(const Path& path, const std::stop_token& stop) {
  Remove(path);
  auto store = std::make_unique<Store>(path, stop);
  // No cursor names the file until its first batch has committed, so that batch needs no journal on disk.
  store->file_.Execute(fmt::format("PRAGMA journal_mode = MEMORY; PRAGMA user_version = {}; {} {} {}", kStoreVersion,
                                   kCacheForSnapshot, kStepsDefinition, Blocks::kDefinition));
  store->blocks_ = std::make_unique<Blocks>(store->file_);
  store->is_new_ = true;
  store->Begin();
  return store;
}

std::unique_ptr<Store> Store::Open(const Path& path, std::int64_t step, const std::stop_token& stop) {
  std::unique_ptr<Store> store;
  const auto open = [&] {
    store = std::make_unique<Store>(path, stop);
    return HasStoreVersion(store->file_) && store->Recover(step);
  };
  std::error_code error;
  return std::filesystem::exists(path, error) && CanRead(open) ? std::move(store) : nullptr;
}

Catalog Store::Peek(const Path& path) {
  Catalog catalog;
  CanRead([&] {
    const sqlite::Database file(path, sqlite::Database::Access::kRead, StoreSubject());
    sqlite::Statement latest = file.Prepare("SELECT catalog FROM steps ORDER BY step DESC");
    if (HasStoreVersion(file) && latest.Step()) catalog = CatalogFrom(latest.Text(0));
    return true;
  });
  return catalog;
}

void Store::Remove(const Path& path) {
  std::error_code error;
  for (const char* ending : {"", "-wal", "-shm", "-journal"}) std::filesystem::remove(path.string() + ending, error);
}

bool Store::Recover(std::int64_t step) {
  blocks_ = std::make_unique<Blocks>(file_);
  std::optional<std::int64_t> confirmed;
  for (sqlite::Statement row = file_.Prepare("SELECT step, catalog, edits FROM steps ORDER BY step"); row.Step();) {
    draft_ = CatalogFrom(row.Text(1));
    if (confirmed) {
      committed_step_ = row.Integer(0);
      edits_ = EditsFrom(row.Blob(2));
    } else {
      confirmed = row.Integer(0);
      catalog_ = draft_;
    }
  }
  if (committed_step_ != step && confirmed != step) return false;
  if (committed_step_ == step) Confirm();
  was_interrupted_ = committed_step_.has_value();
  return true;
}

void Store::DropUnnamedTrees(const Catalog& other, const Catalog& kept) {
  std::set<TreeId> trees = TreesOf(other);
  for (TreeId tree = catalog_.next_tree; tree < draft_.next_tree; ++tree) trees.insert(tree);
  for (const TreeId tree : TreesOf(kept)) trees.erase(tree);
  for (const TreeId tree : trees) {
    blocks_->Drop(tree);
    edits_.erase(tree);
  }
}

void Store::WriteAside(std::function<void()> write) {
  writing_ = std::async(std::launch::async, [earlier = std::move(writing_), write = std::move(write)]() mutable {
    std::future<void> others = std::move(earlier);  // This waits for them also if `write` throws.
    std::exchange(write, nullptr)();
    if (others.valid()) others.get();
  });
}

void Store::SyncAside() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (!is_new_ || IsBusy(checkpoint_)) return;
  if (checkpoint_.valid()) checkpoint_.get();
  checkpoint_ = std::async(std::launch::async, [path = path_] { SyncPath(path); });
}

void Store::AwaitWrites() {
  if (writing_.valid()) writing_.get();
}

// A checkpoint waits for the disk, so it has a thread and a connection of its own. SQLite still makes one in a commit
// if this falls behind, and also where it fails.
void Store::CheckpointAside(std::size_t edit_count) {
  constexpr std::size_t kEditsPerCheckpoint = 2000;
  unchecked_count_ += edit_count;
  if (unchecked_count_ < kEditsPerCheckpoint || IsBusy(checkpoint_)) return;
  is_log_spent_ = true;
  unchecked_count_ = 0;
  checkpoint_ = std::async(std::launch::async, [path = path_] {
    sqlite::Database file(path, sqlite::Database::Access::kWrite, StoreSubject());
    file.Execute("PRAGMA user_version; PRAGMA wal_checkpoint(PASSIVE)");
  });
}

// The first write after a checkpoint starts the log anew, and waits for the disk. Here no batch waits with it.
void Store::Rest() {
  if (!is_log_spent_ || is_open_ || committed_step_ || IsBusy(checkpoint_)) return;
  is_log_spent_ = false;
  file_.Execute(fmt::format("PRAGMA user_version = {}", kStoreVersion));
}

void Store::Rollback() {
  writing_ = {};
  if (std::exchange(is_open_, false)) file_.Execute("ROLLBACK");
}

// The record of a batch that was not confirmed stays in the file until the next batch commits in its place.
void Store::Begin() {
  Rollback();
  file_.Execute("BEGIN");
  is_open_ = true;
  if (committed_step_) {
    file_.Prepare("DELETE FROM blocks WHERE tree >= ?", catalog_.next_tree).Run();
    file_.Prepare("DELETE FROM steps WHERE step >= ?", *committed_step_).Run();
  }
  draft_ = catalog_;
  edits_.clear();
}

void Store::Commit(std::int64_t step, bool is_durable) {
  AwaitWrites();
  const std::string record = EditsRecord(edits_);
  sqlite::Statement insert = file_.Prepare("INSERT INTO steps VALUES (?, ?, ?)", step, CatalogJson(draft_));
  insert.BindBlob(3, record).Run();
  committed_step_ = step;
  if (is_new_ && checkpoint_.valid()) checkpoint_.get();
  if (is_new_) return Confirm();
  file_.Execute("COMMIT");
  is_open_ = false;
  // The record that this one has replaced must not come back.
  if (is_durable || was_interrupted_) SyncPath(path_.string() + "-wal");
}

bool Store::HasChanged() {
  AwaitWrites();
  return CatalogJson(draft_) != CatalogJson(catalog_) ||
         std::ranges::any_of(edits_, [](const auto& entry) { return !entry.second.empty(); });
}

void Store::Confirm() {
  if (!committed_step_) return;
  const std::int64_t step = *committed_step_;
  if (!std::exchange(is_open_, true)) file_.Execute("BEGIN");
  DropUnnamedTrees(catalog_, draft_);
  std::size_t edit_count = 0;
  for (const auto& [tree, edits] : edits_) {
    blocks_->Apply(tree, edits);
    edit_count += edits.size();
  }
  file_.Prepare("DELETE FROM steps WHERE step < ?", step).Run();
  file_.Execute("UPDATE steps SET edits = NULL; COMMIT");
  is_open_ = was_interrupted_ = false;
  committed_step_.reset();
  catalog_ = draft_;
  edits_.clear();
  if (!std::exchange(is_new_, false)) return CheckpointAside(edit_count);
  file_.Execute(fmt::format("{} PRAGMA journal_mode = WAL", kCacheForBatches));
  SyncPath(path_.parent_path());
}

std::unique_ptr<TreeCursor> Store::Read(TreeId tree) const {
  static const Edits kNone;
  const auto edits = edits_.find(tree);
  return std::make_unique<TreeCursor>(*blocks_, tree, edits == edits_.end() ? kNone : edits->second);
}

std::unique_ptr<TreeCursor> Store::ReadAll(TreeId tree) const {
  std::unique_ptr<TreeCursor> entries = Read(tree);
  entries->Seek("");
  return entries;
}

}  // namespace millrace::live
