#pragma once

#include <memory>
#include <string>

#include "engine/log/embedded.h"
#include "engine/log/log.h"

namespace weir::log {

/// A log that reads the real cluster and never writes to it. Everything written, the group
/// included, goes to `scratch`, where each real topic has an empty twin. Real topics that start
/// with `hidden_prefix` are not seen. For one thread; both logs must outlive it.
std::unique_ptr<Log> make_overlay(Log& real, EmbeddedCluster& scratch, EmbeddedOptions options,
                                  std::string hidden_prefix);

}  // namespace weir::log
