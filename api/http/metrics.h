#pragma once

#include <string>

#include "api/http/snapshot.h"

namespace weir::http {

/// In Prometheus's text format. docs/metrics.md lists them.
std::string to_metrics(const Snapshot& snapshot);

}  // namespace weir::http
