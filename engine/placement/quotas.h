#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace weir::engine {

/// Tasks that the same members can run, to be shared among those members.
struct Pool {
  struct Share {
    std::int64_t workers = 0;  ///< 0 for a member that cannot run these tasks.
    std::int64_t claims = 0;   ///< How many of them it could keep, or take without a restore.
    std::int64_t quota = 0;    ///< The result.
  };

  std::int64_t tasks = 0;
  std::int64_t cost_of_a_move = 1;
  std::vector<Share> shares{};  ///< One for each member, of which at least one has workers.
};

/// Decides how many of each pool's tasks each member gets. A member's fair share of a pool is in
/// proportion to its workers. Each quota is that share rounded up or down, and each member's total
/// is the sum of its shares rounded up or down. Within that, the claims that go unmet cost
/// as little as they can.
void set_quotas(std::span<Pool> pools);

}  // namespace weir::engine
