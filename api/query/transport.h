// The seam between the query service and gRPC, which is in a library of its own: weir::query.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <weir/query_config.h>
#include <weir/result.h>

namespace weir::query {

class Endpoint;
class Peers;
class Service;

/// Destroying it ends its calls, and waits for that.
class Server {
 public:
  virtual ~Server() = default;

  virtual std::uint16_t port() const = 0;
};

struct Transport {
  Result<std::unique_ptr<Server>> (*listen)(Service& service, const QueryConfig& config);
  Result<std::unique_ptr<Peers>> (*peers)(const QueryConfig& config);
  Result<std::shared_ptr<Endpoint>> (*dial)(const std::string& address,
                                            const std::optional<TlsFiles>& tls);
};

/// Fails, with the remedy, in a program that was linked without one.
Result<const Transport*> linked_transport();

}  // namespace weir::query

/// Defined by weir::query, which has the linker take it in. The rest of Weir refers to it weakly,
/// so a program that serves no queries needs no gRPC, and nothing has to be registered.
extern "C" [[gnu::weak]] const weir::query::Transport* weir_query_transport();
