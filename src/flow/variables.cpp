#include "flow/variables.h"

#include <cstdlib>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/secret_mask.h"
#include "base/text.h"
#include "flow/dot_env.h"
#include "flow/workspace.h"

namespace millrace {
namespace {

constexpr std::uint64_t kLargestVariablesFile = 1 << 20;

std::optional<std::string> VariableNamed(const std::string& name) {
  const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): all are set before any thread.
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::optional<std::string> ValueOfSecret(const SecretSource& source) {
  if (source.file.empty()) return VariableNamed(source.variable);
  if (std::error_code error; !std::filesystem::exists(source.file, error)) return std::nullopt;
  std::string value(WithoutByteOrderMark(ReadFile(source.file, kLargestVariablesFile)));
  while (value.ends_with('\n') || value.ends_with('\r')) value.pop_back();
  return value;
}

[[noreturn]] void RefuseMissingSecret(const std::string& name, const SecretSource& source) {
  if (source.file.empty()) {
    throw Error::Invalid("secret.no_variable",
                         "Secret {secret} needs the environment variable {variable}, which is not set.", Excerpt(name),
                         Excerpt(source.variable));
  }
  throw Error::Invalid("secret.no_file", "Secret {secret} needs the file {file}, which does not exist.", Excerpt(name),
                       Excerpt(source.file.string()));
}

}  // namespace

std::string Variables::Read(const std::string& reference) const {
  const std::size_t mark = reference.find(":-");
  const std::string name = reference.substr(0, mark);
  const auto secret = secrets.find(name);
  const auto value = secret == secrets.end() ? VariableNamed(name) : ValueOfSecret(secret->second);
  if (mark != std::string::npos && value.value_or("").empty()) return reference.substr(mark + 2);
  if (value && secret != secrets.end()) MaskInMessages(*value);
  if (value) return *value;
  if (secret != secrets.end()) RefuseMissingSecret(name, secret->second);
  throw Error::Invalid("workspace.no_variable", "The environment variable {variable}, which {file} reads, is not set.",
                       Excerpt(name), kWorkspaceFile);
}

std::string Variables::Expand(const std::string& text) const {
  return ReplaceVariables(text, [&](const std::string& name, std::size_t /*offset*/) { return Read(name); });
}

void LoadDotEnv(const Path& workspace) {
  const Path file = workspace / ".env";
  if (std::error_code error; !std::filesystem::is_regular_file(file, error)) return;
  const std::string text = ReadFile(file, kLargestVariablesFile);
  for (const auto& [name, value] : ParseDotEnv(text))
    setenv(name.c_str(), value.c_str(), 0);  // NOLINT(concurrency-mt-unsafe): no thread has started.
}

}  // namespace millrace
