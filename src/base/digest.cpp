#include "base/digest.h"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>
#include <vector>

namespace millrace {
namespace {

class Hasher {
 public:
  Hasher() {
    static const EVP_MD* const kMethod = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    EVP_DigestInit(context_.get(), kMethod);
  }

  Hasher& Add(std::string_view bytes) {
    EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
    return *this;
  }

  std::array<unsigned char, 32> Finish() {
    std::array<unsigned char, 32> bytes{};
    EVP_DigestFinal(context_.get(), bytes.data(), nullptr);
    return bytes;
  }

  std::string Hex() { return fmt::format("{:02x}", fmt::join(Finish(), "")); }

 private:
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string Digest(std::string_view bytes) { return Hasher().Add(bytes).Hex(); }

std::string DigestOfFile(const Path& path) {
  const File file = File::OpenToRead(path);
  Hasher hasher;
  std::vector<char> buffer(1 << 20);
  for (std::uint64_t offset = 0;;) {
    const std::size_t size = file.ReadAt(offset, buffer);
    if (size == 0) return hasher.Hex();
    hasher.Add({buffer.data(), size});
    offset += size;
  }
}

std::uint64_t ShortDigest(std::string_view bytes) {
  const auto digest = Hasher().Add(bytes).Finish();
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < sizeof value; ++i) value = (value << 8) | digest.at(i);
  return value;
}

}  // namespace millrace
