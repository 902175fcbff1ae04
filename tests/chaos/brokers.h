// Faults of the stack's cluster.
#pragma once

#include <cstdint>
#include <random>

#include "tests/chaos/journal.h"

namespace weir::chaos {

/// Kills a broker or stops it cleanly, by turns, and starts it again.
class BrokerFaults {
 public:
  static constexpr std::size_t kKinds = 2;

  BrokerFaults(std::uint64_t seed, Journal& journal) : random_(seed), journal_(&journal) {}

  /// Returns once every replica is in sync again, so only one broker is ever away.
  void strike();

 private:
  std::mt19937_64 random_;
  Journal* journal_;
  bool kill_ = false;
};

}  // namespace weir::chaos
