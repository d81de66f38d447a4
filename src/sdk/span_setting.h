#pragma once

#include <string>

#include "base/span.h"
#include "sdk/setting.h"

namespace millrace {

template <>
struct Codec<Span> {
  static Shape Describe() {
    return {.meaning = "length of time", .objection = [](std::string_view text) -> std::string {
              return Span::Parse(text) ? "" : "Expected a whole number and a unit, such as 30s, 10m or 3 years.";
            }};
  }
  static Span Read(const Document& value) { return Span::Parse(value.text).value_or(Span{}); }
};

}  // namespace millrace
