#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace millrace {

// 256 random bits, in hexadecimal.
std::string NewSecret();
// In a time that does not depend on where they differ.
bool SameSecret(std::string_view a, std::string_view b);

// Argon2id, with its salt and costs. One at a time, as each takes 64 MB.
std::string HashPassword(const std::string& password);
// Takes as long for an empty `hash`, which nothing matches.
bool MatchesHash(const std::string& password, const std::string& hash);

// The key is MILLRACE_SECRET_KEY, or else the file secret.key of the state folder, which the first call makes.
std::string Seal(const std::string& secret, const Path& state_folder);
// Nothing if it was sealed with another key.
std::optional<std::string> Unseal(std::string_view sealed, const Path& state_folder);

}  // namespace millrace
