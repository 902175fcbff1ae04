#pragma once

#include <string>

#include <weir/graph.h>

#include "api/http/snapshot.h"
#include "api/http/trend.h"

namespace weir::http {

/// The JSON that the page and `weir status` read. See docs/formats/status.md.
std::string to_status(const Topology& topology, const Snapshot& snapshot, const Trend& trend);

/// Its member `current` as it was in each of the last seconds, for the page's charts.
std::string to_history(const Trend& trend);

}  // namespace weir::http
