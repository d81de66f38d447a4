#include "base/batch.h"

#include <cassert>
#include <deque>
#include <string>

namespace millrace {
namespace {

std::size_t WidthOf(const Type& type) {
  switch (type.kind) {
    case Kind::kStruct: return 0;
    case Kind::kBoolean: return 1;
    case Kind::kDate: return 4;
    case Kind::kInteger:
    case Kind::kDouble:
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz: return 8;
    case Kind::kDecimal:
      if (type.precision <= 4) return 2;
      if (type.precision <= 9) return 4;
      return type.precision <= 18 ? 8 : 16;
    default: return 16;
  }
}

struct HeapColumn {
  HeapColumn(const Type& type, std::size_t capacity) : is_struct(type.kind == Kind::kStruct), width(WidthOf(type)) {
    for (const Type& child : type.children) children.push_back(std::make_shared<HeapColumn>(child, 0));
    Resize(capacity);
  }

  void Resize(std::size_t capacity) {
    size = capacity;
    values.resize(capacity * width);
    validity.resize((capacity / 64) + 1, UINT64_MAX);
    if (!is_struct) return;
    for (const auto& child : children) child->Resize(capacity);
  }

  bool is_struct;
  std::size_t width;
  std::size_t size = 0;
  std::vector<std::byte> values;
  std::vector<std::uint64_t> validity;
  std::deque<std::string> texts;
  std::vector<std::shared_ptr<HeapColumn>> children;
};

class HeapMemory final : public VectorMemory {
 public:
  explicit HeapMemory(std::shared_ptr<HeapColumn> column) : column_(std::move(column)) {}

  void* Values() override { return column_->values.data(); }
  std::uint64_t* Validity(bool /*writable*/) override { return column_->validity.data(); }

  void StoreText(std::size_t row, std::string_view text) override {
    const TextSlot slot(column_->texts.emplace_back(text));
    std::memcpy(&column_->values[row * sizeof slot], &slot, sizeof slot);
  }

  std::unique_ptr<VectorMemory> Child(std::size_t index) override {
    return std::make_unique<HeapMemory>(column_->children[index]);
  }

  std::size_t AddElements(std::size_t count) override {
    HeapColumn& elements = *column_->children[0];
    const std::size_t first = elements.size;
    elements.Resize(first + count);
    return first;
  }

 private:
  std::shared_ptr<HeapColumn> column_;
};

}  // namespace

Vector::Vector(Type type, std::unique_ptr<VectorMemory> memory)
    : type_(std::move(type)), memory_(std::move(memory)), width_(WidthOf(type_)) {
  for (std::size_t i = 0; i < type_.children.size(); ++i) children_.emplace_back(type_.children[i], memory_->Child(i));
  Locate();
}

Vector::Vector(const Type& type, std::size_t capacity)
    : Vector(type, std::make_unique<HeapMemory>(std::make_shared<HeapColumn>(type, capacity))) {}

void Vector::Locate() {
  values_ = static_cast<std::byte*>(memory_->Values());
  validity_ = memory_->Validity(false);
  for (Vector& child : children_) child.Locate();
}

void Vector::SetNull(std::size_t row) {
  if (validity_ == nullptr) validity_ = memory_->Validity(true);
  validity_[row / 64] &= ~(std::uint64_t{1} << (row % 64));
  if (type_.kind == Kind::kStruct) {
    for (Vector& field : children_) field.SetNull(row);
  } else {
    std::memset(values_ + (row * width_), 0, width_);
  }
}

void Vector::SetText(std::size_t row, std::string_view text) {
  if (text.size() <= TextSlot::kInlineBytes) {
    LendText(row, text);
  } else {
    memory_->StoreText(row, text);
  }
}

Elements Vector::AddElements(std::size_t row, std::size_t count) {
  const Elements elements{memory_->AddElements(count), count};
  Set(row, elements);
  children_[0].Locate();
  return elements;
}

void Vector::CopyFrom(const Vector& other, std::size_t other_row, std::size_t row) {
  assert(width_ == other.width_ && !type_.IsNested());
  if (IsHeldAsText(type_)) {
    SetText(row, other.Text(other_row));
  } else {
    std::memcpy(values_ + (row * width_), other.values_ + (other_row * width_), width_);
  }
}

bool IsHeldAsText(const Type& type) {
  return type.kind == Kind::kText || type.kind == Kind::kNumeric || type.kind == Kind::kJson ||
         type.kind == Kind::kBinary || type.kind == Kind::kNull;
}

Batch Batch::Allocate(const Schema& schema, std::size_t capacity) {
  Batch batch;
  for (const Column& column : schema) batch.columns.emplace_back(column.type, capacity);
  return batch;
}

}  // namespace millrace
