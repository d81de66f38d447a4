#pragma once

#include <optional>

#include "base/packed.h"

namespace millrace::scripts {

// What JavaScript is given for a number of any type, and for an ordinary date or timestamp.
double NearestDouble(Packed number);
double EpochMillis(Packed time, const TimeZone& zone);

// Gives back to a script's values what its language could not hold.
struct Reconciler {
  // Packs `source` if `value` is what the script was given for that, and then returns true. Otherwise packs `value`,
  // as a value of `type` if it means one. `type` may be null.
  bool operator()(Packed value, std::optional<Packed> source, const Type* type, Packer& out) const;

  TimeZone zone;
  bool has_few_types = false;

 private:
  bool List(Packed list, std::optional<Packed> source, const Type* type, Packer& out) const;
  bool Struct(Packed value, std::optional<Packed> source, const Type* type, Packer& out) const;
  bool StandsFor(Packed value, Packed source) const;
  bool Adapt(Packed value, const Type& type, Packer& out) const;
};

}  // namespace millrace::scripts
