#include "sdk/spool.h"

#include "base/error.h"

namespace millrace {

Spool::Extent Spool::Append(std::string_view bytes) {
  constexpr std::size_t kMostMemoryBytes = 16 << 20;
  ThrowIfStopped(environment_.stop);
  const std::scoped_lock lock(mutex_);
  if (!writer_ && memory_.size() + bytes.size() > kMostMemoryBytes) {
    const PendingFile name(environment_.ScratchFolder() / ("spool-" + RandomName()));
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
