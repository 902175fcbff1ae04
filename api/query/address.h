// Where the query server listens, and where others are told to find it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/query_config.h>
#include <weir/result.h>

namespace weir::query {

struct Address {
  std::string host{};  ///< An IPv6 address keeps its brackets.
  std::uint16_t port = 0;

  /// From `HOST:PORT`, or from a port alone, which is on loopback.
  static Result<Address> parse(std::string_view text);

  std::string text() const { return host + ':' + std::to_string(port); }
  bool is_loopback() const;
};

/// Checks every setting, and reads no file.
Status check(const QueryConfig& config);

/// What peers are told, for a config that has passed `check`, once the server has its port.
Address advertised(const QueryConfig& config, std::uint16_t bound_port);

}  // namespace weir::query
