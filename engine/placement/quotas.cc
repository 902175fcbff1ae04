#include "engine/placement/quotas.h"

#include <algorithm>
#include <limits>
#include <utility>

#include <weir/detail/check.h>

namespace weir::engine {
namespace {

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

/// In a graph where each node leads to at most one other. kNone if it has no cycle.
std::size_t node_on_a_cycle(const std::vector<std::size_t>& leads_to) {
  std::vector<std::size_t> reached_from(leads_to.size(), kNone);
  for (std::size_t start = 0; start < leads_to.size(); ++start) {
    std::size_t node = start;
    for (; node != kNone && reached_from[node] == kNone; node = leads_to[node]) {
      reached_from[node] = start;
    }
    if (node != kNone && reached_from[node] == start) return node;
  }
  return kNone;
}

/// Every share is first rounded down. That leaves each pool a few spare tasks, at most one to a
/// member. Who gets them is a minimum-cost flow: they are dealt out greedily, and then traded round
/// any cycle that lowers the cost. A fair outcome exists, as the shares are a fractional one.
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

  void improve() {
    while (trade_round_a_cycle()) {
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

    /// Of taking the task that brings its total to `count`. Fairness outweighs any move.
    std::int64_t cost_of_reaching(std::int64_t count) const {
      constexpr std::int64_t kUnfair = std::int64_t{1} << 32U;
      if (static_cast<double>(count) < fair + kTolerance) return -kUnfair;
      return static_cast<double>(count - 1) < fair - kTolerance ? 0 : kUnfair;
    }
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
      if (members_[m].in_pool[p] == Rounded::kDown && saving(p, m) > 0 && members_[m].need() > 0) {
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

  /// What is saved by a member's having a pool's spare task: a move, if it has the claim.
  std::int64_t saving(std::size_t p, std::size_t m) const {
    const Pool::Share& share = pools_[p].shares[m];
    const std::int64_t rounded_down =
        share.quota - (members_[m].in_pool[p] == Rounded::kUp ? 1 : 0);
    return share.claims > rounded_down ? pools_[p].cost_of_a_move : 0;
  }

  // The graph's nodes are the members, then the pools, then one that stands for members' totals.
  // An edge is a way for a task to travel.
  std::size_t totals_node() const { return members_.size() + pools_.size(); }

  void for_each_edge(const auto& visit) const {
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const Member& member = members_[m];
      visit(m, totals_node(), member.cost_of_reaching(member.total + 1));
      visit(totals_node(), m, -member.cost_of_reaching(member.total));
      for (std::size_t p = 0; p < pools_.size(); ++p) {
        if (member.in_pool[p] == Rounded::kDown) visit(members_.size() + p, m, -saving(p, m));
        if (member.in_pool[p] == Rounded::kUp) visit(m, members_.size() + p, saving(p, m));
      }
    }
  }

  /// Bellman-Ford from every node at once. Any cycle among the predecessors has a negative cost.
  bool trade_round_a_cycle() {
    std::vector<std::int64_t> distance(totals_node() + 1);
    std::vector<std::size_t> before(totals_node() + 1, kNone);
    std::size_t start = kNone;
    while (start == kNone) {
      bool shortened = false;
      for_each_edge([&](std::size_t from, std::size_t to, std::int64_t cost) {
        if (distance[from] + cost >= distance[to]) return;
        distance[to] = distance[from] + cost;
        before[to] = from;
        shortened = true;
      });
      if (!shortened) return false;
      start = node_on_a_cycle(before);
    }
    std::size_t to = start;
    do {
      const std::size_t from = before[to];
      if (from != totals_node() && to != totals_node()) {
        const auto [m, pool_node] = std::minmax(from, to);
        round(pool_node - members_.size(), m, to == m ? Rounded::kUp : Rounded::kDown);
      }
      to = from;
    } while (to != start);
    return true;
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
  rounding.improve();
}

}  // namespace weir::engine
