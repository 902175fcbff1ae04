// Captures: one record a line, as `kcat -C -J` prints them. See docs/formats/capture.md.
#pragma once

#include <string>
#include <vector>

#include <weir/graph.h>
#include <weir/record.h>
#include <weir/result.h>

#include "engine/log/embedded.h"

namespace weir::app {

struct CaptureSummary {
  std::vector<TopicInfo> topics;
  Timestamp latest{};  ///< The largest timestamp.
};

/// Appends a whole capture to the cluster, creating topics as it goes. "-" is standard input.
Result<CaptureSummary> load_capture(const std::string& path, log::EmbeddedCluster& cluster);

/// A capture shows no partition that was empty, so topics that are read together are all given the
/// largest count that any of them shows.
void level_partitions(const Topology& topology, const std::vector<TopicInfo>& topics,
                      log::EmbeddedCluster& cluster);

/// With no line end.
std::string to_capture_line(const Origin& origin, const RawRecord& record);

}  // namespace weir::app
