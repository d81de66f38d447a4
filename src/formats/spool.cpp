#include "formats/spool.h"

#include "base/error.h"
#include "base/state_folder.h"
#include "base/text.h"

namespace millrace {
namespace {

constexpr std::size_t kMostMemoryBytes = 16 << 20;

}  // namespace

Spool::Extent Spool::Append(std::string_view bytes) {
  ThrowIfStopped(environment_.stop);
  if (!writer_ && memory_.size() + bytes.size() > kMostMemoryBytes) {
    // Beside the data where there is a place for it, since /tmp is often held in memory.
    std::error_code error;
    const Path state = StateFolderOf(environment_.workspace);
    const Path folder = std::filesystem::is_directory(state, error) ? state : std::filesystem::temp_directory_path();
    const PendingFile name(folder / ("spool-" + RandomName()));
    writer_.emplace(File::Create(name.path()));
    reader_.emplace(File::OpenToRead(name.path()));
  }
  if (writer_) {
    writer_->Write(bytes);
  } else {
    memory_.reserve(kMostMemoryBytes);  // Untouched pages cost nothing, and growing would hold two copies.
    memory_ += bytes;
  }
  size_ += bytes.size();
  return {size_ - bytes.size(), bytes.size()};
}

std::string Spool::Read(Extent extent) const {
  if (!reader_ || extent.offset < memory_.size()) return memory_.substr(extent.offset, extent.size);
  std::string bytes(extent.size, '\0');
  reader_->ReadAt(extent.offset - memory_.size(), bytes);
  return bytes;
}

}  // namespace millrace
