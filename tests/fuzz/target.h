#pragma once

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <source_location>
#include <string_view>

namespace millrace {

// Each target defines this. Any exception that it lets out is a finding.
void Fuzz(std::string_view input);

inline void Require(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  std::cerr << place.file_name() << ':' << place.line() << ": this does not hold.\n";
  std::abort();
}

// Takes what comes before the first `separator` from `input`.
inline std::string_view TakePart(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

}  // namespace millrace

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  millrace::Fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
