#include "sdk/table_sink.h"

#include <algorithm>

namespace millrace {

void CursorUpdate::Verify(const std::vector<StoredCursor>& now) const {
  if (refreshes) return;
  const auto state_in = [](const std::vector<StoredCursor>& cursors, const std::string& id) {
    const auto found = std::ranges::find(cursors, id, &StoredCursor::id);
    return found == cursors.end() ? std::string_view() : found->state;
  };
  // A cursor that has appeared meanwhile may be the very one that this run is about to create.
  const auto is_stranger = [&](const StoredCursor& cursor) {
    return state_in(before, cursor.id).empty() && std::ranges::count(run_ids, cursor.id) == 0;
  };
  for (const StoredCursor& own : after) {
    const std::string_view expected = state_in(before, own.id);
    if (state_in(now, own.id) != expected || (expected.empty() && std::ranges::any_of(now, is_stranger)))
      throw CursorMoved();
  }
}

}  // namespace millrace
