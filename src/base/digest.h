#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/file.h"

namespace millrace {

// SHA-256. These are stored, so they never change.

// In hexadecimal.
std::string Digest(std::string_view bytes);
std::string DigestOfFile(const Path& path);
// The first eight bytes, most significant first.
std::uint64_t ShortDigest(std::string_view bytes);

}  // namespace millrace
