// What placement has to know while two topologies run side by side.
#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/placement/control_record.h"

namespace weir::engine {

/// Orders topologies by when their oldest member started, so a rollback counts as newer too.
struct Version {
  Timestamp since{};
  std::uint64_t manifest = 0;

  friend auto operator<=>(const Version&, const Version&) = default;
};

/// One for each report.
std::vector<Version> versions_of(std::span<const Report> reports);

/// An upgrade that merges, splits or renames stages puts a topic in a stage of another name. If
/// both ran, each would process its records. So the older stages that share a topic with such a
/// stage are struck from the reports.
void drop_superseded_stages(std::span<Report> reports, std::span<const Version> versions);

}  // namespace weir::engine
