#pragma once

#include <cstdint>

namespace weir {

/// Has a TestDriver run several instances, under crashes, freezes, lost messages and bad disks.
/// Everything follows from the seed: their settings, the order of their steps, and the faults. So
/// a failure, whose message names the seed, happens again exactly.
///
/// A run fails if Weir breaks a promise that it can check for any topology. Whether the output is
/// right is for the test to say. Virtual time passes by itself, a few seconds for each fault.
struct Simulation {
  std::uint64_t seed = 0;
  std::int32_t instances = 3;
  /// On average. With zero, there are no faults.
  std::int32_t commits_between_faults = 4;
};

}  // namespace weir
