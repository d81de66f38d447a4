#pragma once

#include <memory>

#include "sdk/connector.h"

namespace millrace::sqlite {

class WriteTransaction;

// Sinks that are given the same `shared` write in one transaction.
std::unique_ptr<Sink> OpenSink(const Site& site, const WriteRequest& request, std::weak_ptr<WriteTransaction>& shared);

}  // namespace millrace::sqlite
