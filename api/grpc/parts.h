// The parts of the gRPC transport.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include <weir/query_config.h>
#include <weir/result.h>

#include "api/query/transport.h"

namespace weir::query {

/// The contents of TlsFiles.
struct Pems {
  std::string certificate{};
  std::string key{};
  std::string authority{};

  static Result<Pems> read(const TlsFiles& files);
};

Result<std::unique_ptr<Server>> listen(Service& service, const QueryConfig& config);
Result<std::unique_ptr<Peers>> make_peers(const QueryConfig& config);
Result<std::shared_ptr<Endpoint>> dial(const std::string& address,
                                       const std::optional<TlsFiles>& tls);

}  // namespace weir::query
