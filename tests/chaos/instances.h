// Faults of the instances, and of their connections.
#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/chaos/arena.h"
#include "tests/chaos/journal.h"

namespace weir::chaos {

/// Deals every kind once, in a seeded order, before it deals any again. The first member's process
/// is never ended, so that a leak has the whole run to show.
class InstanceFaults {
 public:
  static constexpr std::size_t kKinds = 8;

  InstanceFaults(std::uint64_t seed, Arena& arena, Journal& journal)
      : random_(seed), arena_(&arena), journal_(&journal) {}

  /// Strikes an instance that has tasks, and returns once the output has caught up. Throws if there
  /// is no sign that the fault hit.
  void strike();

 private:
  struct Kind {
    const char* name;
    std::string (InstanceFaults::*inflict)(Member&);  ///< Returns the sign that it hit.
    bool ends_process;
  };

  std::string kill(Member& victim);
  std::string lose_state(Member& victim);
  std::string restart(Member& victim);
  std::string freeze(Member& victim);
  std::string cut_off(Member& victim);
  std::string delay(Member& victim);
  std::string lose_commit_reply(Member& victim);
  std::string delay_commit(Member& victim);

  std::string await_takeover(const Member& victim);
  void await_disturbance(Member& victim, std::int64_t before);
  std::chrono::milliseconds up_to(int most);

  std::mt19937_64 random_;
  Arena* arena_;
  Journal* journal_;
  std::vector<Kind> deck_;
};

}  // namespace weir::chaos
