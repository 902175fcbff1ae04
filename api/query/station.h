#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <weir/commit.h>
#include <weir/query_config.h>

#include "api/query/call.h"
#include "api/query/directory.h"
#include "api/query/home.h"
#include "api/query/peers.h"

namespace weir::query {

/// What all the calls to one instance share.
struct Station {
  Directory directory;
  QueryLimits limits{};
  std::unique_ptr<Peers> peers{};  ///< Null if it cannot call any.
  /// No other instance can exist, so this one needs no lease.
  bool alone = false;
  /// For a caller that steps the instance itself: does so in place of a sleep, and returns false
  /// once more waiting could change nothing.
  std::function<bool()> run_a_little{};
  Home home{};

  /// Null before the first.
  std::shared_ptr<const engine::Grant> grant() const;
  /// Of the timeline that `node` starts.
  std::optional<Cut> cut(std::size_t node) const;
  std::string timeline_name(std::size_t node) const;

  /// Returns false if it is not worth waiting any more.
  bool pass_time(Duration span) const;
};

/// Paces one wait, and says when to give it up. Queries look again and again, rather than being
/// woken, so that a worker never has to do anything for them.
class Patience {
 public:
  Patience(const Station& station, const Call& call);

  RealClock::time_point ends() const { return ends_; }

  /// Waits a little, or fails with `obstacle` if the time is up.
  Outcome<> endure(QueryError obstacle);

 private:
  const Station& station_;
  const Call& call_;
  RealClock::time_point ends_;
  Duration pause_{1};
};

/// The latest grant, once there is one.
Outcome<std::shared_ptr<const engine::Grant>> await_grant(const Station& station, const Call& call);

/// How many partitions the plan gives a store.
Outcome<std::int32_t> partitions_of(const ServedStore& store, const Station& station,
                                    const Call& call);

}  // namespace weir::query
