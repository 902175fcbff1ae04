#include "engine/placement/quotas.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include <weir/detail/check.h>

namespace weir::engine {
namespace {

/// Every share is first rounded down. That leaves each pool a few spare tasks, at most one to a
/// member, which are dealt out greedily and then passed along until all totals are fair.
class Rounding {
 public:
  explicit Rounding(std::span<Pool> pools)
      : pools_(pools), members_(pools.front().shares.size()), spare_(pools.size()) {
    for (std::size_t p = 0; p < pools.size(); ++p) round_down(p);
  }

  void deal() {
    for (std::size_t p = 0; p < pools_.size(); ++p) deal_to_claimants(p);
    for (std::size_t p = 0; p < pools_.size(); ++p) deal_to_neediest(p);
  }

  void even_out() {
    for (std::size_t m = 0; m < members_.size(); ++m) {
      while (members_[m].total > members_[m].most()) pass_along(m, /*shedding=*/true);
    }
    for (std::size_t m = 0; m < members_.size(); ++m) {
      while (members_[m].total < members_[m].least()) pass_along(m, /*shedding=*/false);
    }
  }

 private:
  enum class Rounded : std::uint8_t { kExact, kDown, kUp };

  struct Member {
    static constexpr double kTolerance = 1e-9;

    std::vector<Rounded> in_pool;
    double fair = 0;
    std::int64_t total = 0;

    double need() const { return fair - static_cast<double>(total); }
    std::int64_t least() const { return static_cast<std::int64_t>(std::floor(fair + kTolerance)); }
    std::int64_t most() const { return static_cast<std::int64_t>(std::ceil(fair - kTolerance)); }
  };

  /// How a search reached a member: from which other, by trading which pool's spare task.
  struct Step {
    std::size_t from = 0;
    std::size_t pool = 0;
  };

  void round_down(std::size_t p) {
    Pool& pool = pools_[p];
    std::int64_t workers = 0;
    for (const Pool::Share& share : pool.shares) workers += share.workers;
    detail::check(workers > 0, "some member can run each pool");
    spare_[p] = pool.tasks;
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const std::int64_t weighted = pool.tasks * pool.shares[m].workers;
      pool.shares[m].quota = weighted / workers;
      spare_[p] -= weighted / workers;
      members_[m].total += weighted / workers;
      members_[m].fair += static_cast<double>(weighted) / static_cast<double>(workers);
      members_[m].in_pool.push_back(weighted % workers == 0 ? Rounded::kExact : Rounded::kDown);
    }
  }

  void round(std::size_t p, std::size_t m, Rounded way) {
    const int change = way == Rounded::kUp ? 1 : -1;
    members_[m].in_pool[p] = way;
    members_[m].total += change;
    pools_[p].shares[m].quota += change;
    spare_[p] -= change;
  }

  void deal_to_claimants(std::size_t p) {
    for (std::size_t m = 0; m < members_.size() && spare_[p] > 0; ++m) {
      const Pool::Share& share = pools_[p].shares[m];
      if (members_[m].in_pool[p] == Rounded::kDown && share.claims > share.quota &&
          members_[m].total < members_[m].most()) {
        round(p, m, Rounded::kUp);
      }
    }
  }

  void deal_to_neediest(std::size_t p) {
    while (spare_[p] > 0) {
      const auto neediest = std::ranges::max_element(members_, {}, [&](const Member& member) {
        return std::pair(member.in_pool[p] == Rounded::kDown, member.need());
      });
      round(p, static_cast<std::size_t>(neediest - members_.begin()), Rounded::kUp);
    }
  }

  /// Moves one spare task from `start` (or to it) along the shortest chain of trades that ends at a
  /// member who can afford it. One always exists, since the fair shares are a fractional solution.
  void pass_along(std::size_t start, bool shedding) {
    const Rounded has = shedding ? Rounded::kUp : Rounded::kDown;
    const Rounded lacks = shedding ? Rounded::kDown : Rounded::kUp;
    std::vector<std::optional<Step>> reached(members_.size());
    std::vector<bool> traded(pools_.size());
    reached[start] = Step{};
    for (std::deque<std::size_t> queue{start}; !queue.empty(); queue.pop_front()) {
      const std::size_t from = queue.front();
      for (const std::size_t p : cheapest_first(from, has)) {
        if (traded[p]) continue;
        traded[p] = true;
        for (std::size_t to = 0; to < members_.size(); ++to) {
          const Member& member = members_[to];
          if (reached[to] || member.in_pool[p] != lacks) continue;
          reached[to] = Step{from, p};
          queue.push_back(to);
          if (shedding ? member.total >= member.most() : member.total <= member.least()) continue;
          for (std::size_t m = to; m != start; m = reached[m]->from) {
            round(reached[m]->pool, m, has);
            round(reached[m]->pool, reached[m]->from, lacks);
          }
          return;
        }
      }
    }
    detail::check(false, "fair shares can always be rounded");
  }

  /// The pools in which a member is rounded this way, starting with those it would miss least.
  std::vector<std::size_t> cheapest_first(std::size_t m, Rounded way) const {
    std::vector<std::size_t> found;
    for (std::size_t p = pools_.size(); p-- > 0;) {
      if (members_[m].in_pool[p] == way) found.push_back(p);
    }
    std::ranges::stable_partition(found, [&](std::size_t p) {
      const Pool::Share& share = pools_[p].shares[m];
      return way == Rounded::kUp ? share.claims < share.quota : share.claims > share.quota;
    });
    return found;
  }

  std::span<Pool> pools_;
  std::vector<Member> members_;
  std::vector<std::int64_t> spare_;
};

}  // namespace

void set_quotas(std::span<Pool> pools) {
  if (pools.empty()) return;
  Rounding rounding(pools);
  rounding.deal();
  rounding.even_out();
}

}  // namespace weir::engine
