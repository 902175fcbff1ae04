// From the deployed manifest to the next one, and what that does to state. Nothing here does I/O.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <weir/graph.h>
#include <weir/result.h>

#include "engine/deploy/layout.h"
#include "engine/deploy/manifest.h"

namespace weir::engine {

struct Difference {
  std::string what;
  /// These two are set if it would strand or misread state: the word in Config::accepted_changes
  /// that lets it through, and what else can be done.
  std::string acceptance{};
  std::string remedy{};

  bool refused(std::span<const std::string> accepted) const;
  std::string refusal() const;
};

/// The manifest of this topology. A store that `deployed` does not know gets the `fresh`
/// incarnation.
Manifest next_manifest(const Manifest& deployed, const Topology& topology, const Layout& layout,
                       const Names& names, std::uint64_t fresh);

/// Empty before the first deployment.
std::vector<Difference> differences(const Manifest& deployed, const Manifest& next,
                                    const Layout& layout, const Names& names);

/// Fails if a topic that holds deployed state has been deleted, or a reset was left half done.
Status check_intact(const Deployed& deployed, const Manifest& next, const Layout& layout,
                    const Names& names);

/// Fails with every difference that is refused.
Status check_accepted(std::span<const Difference> found, std::span<const std::string> accepted);

}  // namespace weir::engine
