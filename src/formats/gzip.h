#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/file.h"

struct isal_zstream;  // NOLINT(readability-identifier-naming): the library's name.

namespace millrace {

// Compresses bytes into a gzip file.
class GzipWriter {
 public:
  GzipWriter();
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter();

  void Write(std::string_view bytes, bool is_last, File& out);

 private:
  std::unique_ptr<isal_zstream> stream_;
  std::string tables_;
  std::string packed_;
};

}  // namespace millrace
