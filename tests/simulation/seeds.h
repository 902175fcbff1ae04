#pragma once

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <random>
#include <string>

#include <gtest/gtest.h>

#include <weir/testing/driver.h>

#include "tests/support/assertions.h"

namespace weir::test {

/// One seed of a scenario: its driver, and a source of inputs that follows from the same seed.
struct Trial {
  Trial(const Simulation& simulation, const Result<Topology>& topology, const Config& config = {})
      : driver(topology, {.config = config, .simulation = simulation}), random(~simulation.seed) {}

  std::int64_t below(std::size_t limit) { return static_cast<std::int64_t>(random() % limit); }

  /// Lets the instances run between two inputs, so that these arrive in the middle of things.
  void pause() {
    for (std::int64_t steps = below(24); steps > 0; --steps) (void)driver.step();
  }

  TestDriver driver;
  std::mt19937_64 random;
};

/// Runs a scenario, which returns the faults that it met, until a seed fails. WEIR_SEEDS says how
/// many there are, and WEIR_SEED which is the first.
inline void for_each_seed(const std::function<Totals(std::uint64_t)>& scenario) {
#ifdef NDEBUG
  constexpr std::uint64_t kSeeds = 100;
#else
  constexpr std::uint64_t kSeeds = 4;
#endif
  const auto setting = [](const char* name, std::uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text == nullptr ? otherwise : std::stoull(text);
  };
  const std::uint64_t first = setting("WEIR_SEED", 1);
  const std::uint64_t seeds = setting("WEIR_SEEDS", kSeeds);

  Totals faults;
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    SCOPED_TRACE("to replay it, set WEIR_SEED=" + std::to_string(seed) + " WEIR_SEEDS=1");
    for (const auto& [kind, count] : scenario(seed)) faults[kind] += count;
    if (testing::Test::HasFailure()) return;
  }
  for (const auto& [kind, count] : faults)
    testing::Test::RecordProperty(kind, std::to_string(count));
  if (seeds >= 100) {
    EXPECT_EQ(faults.size(), 13) << "every kind of fault has to happen";
  }
}

}  // namespace weir::test
