#pragma once

#include <functional>
#include <memory>

#include "formats/row_encoder.h"
#include "sdk/format.h"

namespace millrace {

// Writes beside the file under another name, and renames at the commit.
class FileSink : public Sink {
 public:
  explicit FileSink(FileLocation file) : file_(std::move(file)) {}

  std::string Describe() const override;
  bool Replaces() const override { return true; }
  void Check(const Schema& schema) override;
  Load Write(const Rel& rows, Evaluator& evaluator) final;

 protected:
  // Creates `path`, and gives the row count and the warnings.
  virtual Load WriteFile(const Rel& rows, Evaluator& evaluator, const Path& path) = 0;

 private:
  FileLocation file_;
};

std::unique_ptr<Sink> TextFileSink(FileLocation file, std::function<std::unique_ptr<RowEncoder>()> new_encoder);

}  // namespace millrace
