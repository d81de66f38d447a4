#include "live/blocks.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace millrace::live {
namespace {

// Four new blocks fit into a page of SQLite's with a little room to grow.
constexpr std::size_t kBlockBytes = 960;
constexpr std::size_t kMostBlockBytes = 1300;

// An entry starts with a byte that says how its key follows from the one before: how many bytes of that go, in three
// bits, how many are added, in three, and how many zeros end it, in two. Where those do not suffice, this byte is
// followed by three numbers. Then come the added bytes, one more than the value's size or else 0 for the same value,
// and the value.
constexpr unsigned kLongStep = 0xFF;
constexpr std::size_t kMostZeros = 3;
constexpr std::size_t kShortStepLimit = 7;

}  // namespace

Blocks::Blocks(sqlite::Database& file)
    : file_(file),
      find_(
          file.Prepare("SELECT id, first, data FROM blocks WHERE tree = ? AND first <= ? ORDER BY first DESC LIMIT 1")),
      find_next_(
          file.Prepare("SELECT id, first, data FROM blocks WHERE tree = ? AND first > ? ORDER BY first LIMIT 1")),
      insert_(file.Prepare("INSERT INTO blocks (tree, first, data) VALUES (?, ?, ?)")),
      update_(file.Prepare("UPDATE blocks SET data = ? WHERE id = ?")),
      delete_(file.Prepare("DELETE FROM blocks WHERE id = ?")) {}

void Blocks::Fetch(sqlite::Statement& query, TreeId tree, std::string_view key, Block& block) {
  const std::scoped_lock lock(mutex_);
  block.id = query.Bind(1, tree).BindBlob(2, key).Step() ? query.Integer(0) : 0;
  block.first = block.id == 0 ? "" : query.Blob(1);
  block.data = block.id == 0 ? "" : query.Blob(2);
  query.Reset();
}

void Blocks::Find(TreeId tree, std::string_view key, Block& block) { Fetch(find_, tree, key, block); }

void Blocks::FindNext(TreeId tree, Block& block) { Fetch(find_next_, tree, block.first, block); }

void Blocks::Insert(TreeId tree, std::string_view first, std::string_view data) {
  const std::scoped_lock lock(mutex_);
  insert_.Bind(1, tree).BindBlob(2, first).BindBlob(3, data).Run();
}

void Blocks::Drop(TreeId tree) { file_.Prepare("DELETE FROM blocks WHERE tree = ?", tree).Run(); }

void Blocks::Apply(TreeId tree, const Edits& edits) {
  for (auto next = edits.begin(); next != edits.end();) Rewrite(tree, next, edits.end());
}

void Blocks::Rewrite(TreeId tree, Edits::const_iterator& next, Edits::const_iterator end) {
  Block block;
  Find(tree, next->first, block);
  std::string data;
  BlockWriter merged(SIZE_MAX, [&](std::string_view /*first*/, std::string_view all) { data = all; });
  const auto take_edit = [&] {
    if (const std::optional<std::string>& value = next->second) merged.Add(next->first, *value);
    ++next;
  };
  const auto start = next;
  BlockReader old;
  for (old.Start(block.data); old.Next();) {
    while (next != end && IsLess(next->first, old.key())) take_edit();
    next != end && !IsLess(old.key(), next->first) ? take_edit() : merged.Add(old.key(), old.value());
  }
  // Edits past the block's last key may belong to a later block, which costs a query to tell.
  if (next == start) {
    Block following{.first = block.first};
    FindNext(tree, following);
    while (next != end && (following.id == 0 || next->first < following.first)) take_edit();
  }
  merged.Finish();

  if (data.empty() && !block.first.empty()) return delete_.Bind(1, block.id).Run();
  const auto store = [&](std::string_view first, std::string_view part) {
    if (!first.empty() || block.id == 0) return Insert(tree, first, part);
    update_.BindBlob(1, part).Bind(2, block.id).Run();
  };
  if (data.size() <= kMostBlockBytes) return store("", data);
  BlockWriter parts(std::min(kBlockBytes, (data.size() / 2) + (kBlockBytes / 16)), store);
  for (old.Start(data); old.Next();) parts.Add(old.key(), old.value());
  parts.Finish();
}

BlockWriter::BlockWriter(Blocks& blocks, TreeId tree)
    : BlockWriter(kBlockBytes, [&blocks, tree](std::string_view first, std::string_view data) {
        blocks.Insert(tree, first, data);
      }) {}

void BlockWriter::Add(std::string_view whole_key, std::string_view value) {
  std::string_view key = whole_key;
  while (key.ends_with('\0') && whole_key.size() - key.size() < kMostZeros) key.remove_suffix(1);
  const std::size_t zero_count = whole_key.size() - key.size();
  std::size_t shared = SharedSize(key, previous_.view());
  if (!data_.empty() && data_.size() + key.size() - shared + value.size() > block_bytes_) {
    // A key that only adds to the last one may have the zeros of that one too.
    const std::size_t telling_size = shared < previous_.size() ? shared + 1 : whole_key.size();
    Finish();
    first_ = whole_key.substr(0, telling_size);
    shared = 0;
  }
  const bool has_same_value = !data_.empty() && value.size() == value_size_ &&
                              SharedSize(value, {data_.data() + value_offset_, value_size_}) == value_size_;
  const std::size_t dropped = previous_.size() - shared;
  key.remove_prefix(shared);
  if (dropped < kShortStepLimit && key.size() <= kShortStepLimit) {
    data_.Add(static_cast<char>((dropped << 5U) | (key.size() << 2U) | zero_count));
  } else {
    data_.Add(static_cast<char>(kLongStep));
    for (const std::size_t number : {dropped, key.size(), zero_count}) data_.AddVarint(number);
  }
  data_.Add(key);
  previous_.Truncate(shared);
  previous_.Add(key);
  data_.AddVarint(has_same_value ? 0 : value.size() + 1);
  if (has_same_value) return;
  value_offset_ = data_.size();
  value_size_ = value.size();
  data_.Add(value);
}

void BlockWriter::Finish() {
  if (!data_.empty()) sink_(first_, data_.view());
  data_.Truncate();
  previous_.Truncate();
}

void BlockReader::Start(std::string_view data) {
  at_ = data.data();
  end_ = at_ + data.size();
  key_.Truncate();
  zero_count_ = 0;
}

bool BlockReader::Next() {
  if (at_ == end_) return false;
  const unsigned step = static_cast<unsigned char>(*at_++);
  const bool is_long = step == kLongStep;
  key_.Truncate(key_.size() - zero_count_ - (is_long ? ReadVarint(at_) : step >> 5U));
  const std::size_t added = is_long ? ReadVarint(at_) : (step >> 2U) & kShortStepLimit;
  zero_count_ = is_long ? ReadVarint(at_) : step & kMostZeros;
  char* to = key_.Extend(added + kMostZeros);
  CopyBytes({at_, added}, to);
  at_ += added;
  std::memset(to + added, 0, kMostZeros);
  key_.Truncate(key_.size() - kMostZeros + zero_count_);
  if (const std::size_t value_mark = ReadVarint(at_); value_mark > 0) {
    value_ = {at_, value_mark - 1};
    at_ += value_.size();
  }
  return true;
}

bool TreeCursor::SeekInBlock(std::string_view key) {
  if (!has_stored_ || stored_.key() > key) {
    stored_.Start(block_.data);
    has_stored_ = stored_.Next();
  }
  while (has_stored_ && IsLess(stored_.key(), key)) has_stored_ = stored_.Next();
  return has_stored_;
}

void TreeCursor::Seek(std::string_view key) {
  if (stored_end_ && key >= *stored_end_) {
    has_stored_ = false;
  } else if (block_.id == 0 || key < block_.first || !SeekInBlock(key)) {
    blocks_.Find(tree_, key, block_);
    has_stored_ = false;
    if (!SeekInBlock(key)) NextStored();
    if (!has_stored_) stored_end_ = key;
  }
  edit_ = edits_.lower_bound(key);
  Settle();
}

void TreeCursor::NextStored() {
  has_stored_ = stored_.Next();
  while (!has_stored_ && block_.id != 0) {
    blocks_.FindNext(tree_, block_);
    stored_.Start(block_.data);
    has_stored_ = stored_.Next();
  }
}

void TreeCursor::Next() {
  is_at_edit_ ? static_cast<void>(++edit_) : NextStored();
  Settle();
}

void TreeCursor::Settle() {
  for (; edit_ != edits_.end() && (!has_stored_ || edit_->first <= stored_.key()); ++edit_) {
    if (has_stored_ && edit_->first == stored_.key()) NextStored();
    const std::optional<std::string>& value = edit_->second;
    if (!value) continue;
    has_ended_ = false;
    is_at_edit_ = true;
    key_ = edit_->first;
    value_ = *value;
    return;
  }
  has_ended_ = !has_stored_;
  is_at_edit_ = false;
  key_ = stored_.key();
  value_ = stored_.value();
}

}  // namespace millrace::live
