#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include <weir/query_config.h>
#include <weir/result.h>

#include "api/proto/peer.pb.h"
#include "api/query/call.h"

namespace weir::query {

namespace wire = peer::v1;

/// The largest visit that an instance takes. It has room for any one task's share of a request,
/// which names each key twice, and may have been given it in a shorter form.
inline std::size_t largest_visit(const QueryLimits& limits) {
  return (4 * limits.request_bytes) + (std::size_t{64} << 10U);
}

/// The peers port: the way to the other instances. Safe to use from any thread.
class Peers {
 public:
  /// A visit under way. Destroying it cancels it.
  class Visit {
   public:
    virtual ~Visit() = default;

    /// Waits until the peer has answered, or `call` is over. Any failure is worth another try.
    virtual Result<wire::VisitResponse> finish(const Call& call) = 0;
  };

  virtual ~Peers() = default;

  /// Returns at once, so that several can be under way together.
  virtual std::unique_ptr<Visit> visit(const std::string& address,
                                       const wire::VisitRequest& request) = 0;
};

}  // namespace weir::query
