#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "api/query/call.h"
#include "api/query/peers.h"
#include "api/query/station.h"

namespace weir::query {

/// Takes errands to the instances that the plan names, all at once, and takes again those that
/// could not be done yet.
class Courier {
 public:
  Courier(const Station& station, const Call& call, bool allow_stale,
          std::optional<Duration> standby_within = {})
      : station_(station),
        call_(call),
        allow_stale_(allow_stale),
        standby_within_(standby_within) {}

  const Station& station() const { return station_; }
  const Call& call() const { return call_; }

  /// One report for each errand, all of them done.
  Outcome<std::vector<wire::Report>> deliver(const std::vector<wire::Errand>& errands) const;

  /// Says in a response how stale the standbys that have answered were, if any has.
  template <class Response>
  void tell(Response& response) const {
    if (stalest_) response.set_standby_staleness_ms(stalest_->count());
  }

 private:
  void make_rounds(const engine::Grant& grant, const std::vector<wire::Errand>& errands,
                   std::vector<wire::Report>& reports, std::size_t attempt,
                   RealClock::time_point until) const;

  const Station& station_;
  const Call& call_;
  bool allow_stale_;
  std::optional<Duration> standby_within_;
  mutable std::optional<Duration> stalest_;
};

}  // namespace weir::query
