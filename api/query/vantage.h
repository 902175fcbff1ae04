// What a read has to wait for, and the cuts that it is then made at.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>

#include <weir/commit.h>

#include "api/proto/query.pb.h"
#include "api/query/courier.h"

namespace weir::query {

struct Vantage {
  /// For the consistent stores, by the node that starts their timeline.
  std::map<std::size_t, v1::Cut> cuts{};
  /// A cut that was waited for on behalf of stores that are not consistent.
  std::optional<wire::Errand::Cut> awaited{};
  /// As wire::Read::exactly_at, for the consistent stores.
  std::string exactly_at{};

  /// None unless the store is consistent.
  std::optional<std::int64_t> commit_for(const ServedStore& store) const;
  wire::Errand errand(const std::string& stage, std::int32_t partition) const;

  template <class Response>
  void tell(Response& response) const {
    for (const auto& [node, cut] : cuts) *response.add_cuts() = cut;
  }
};

/// How stale a standby `options` would take for these stores, if they would take one.
Outcome<std::optional<Duration>> standby_limit(std::span<const ServedStore* const> stores,
                                               const v1::ReadOptions& options);

/// Waits for all that `options` ask.
Outcome<Vantage> take_vantage(std::span<const ServedStore* const> stores,
                              const v1::ReadOptions& options, const Courier& courier);

/// The cut of the timeline that `node` starts, once it has reached `commit`.
Outcome<Cut> await_cut(std::size_t node, CommitNumber commit, const Courier& courier);

v1::Cut to_message(const Cut& cut);

}  // namespace weir::query
