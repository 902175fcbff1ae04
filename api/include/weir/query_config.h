// The settings of the query service. See docs/queries.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <weir/types.h>

namespace weir {

/// Paths of PEM files, which are read once, at the start.
struct TlsFiles {
  std::string certificate{};  ///< This side's own, followed by any intermediate ones.
  std::string key{};
  /// Who may sign the other side's certificate. If empty, the system's authorities may sign a
  /// server's.
  std::string authority{};
};

/// What is asked beyond these is refused at once, with RESOURCE_EXHAUSTED.
struct QueryLimits {
  std::size_t request_bytes = std::size_t{1} << 20U;
  std::size_t response_bytes = std::size_t{4} << 20U;  ///< Of one message.
  std::int32_t keys = 1'000;                           ///< In one request.
  /// A scan that has more stops here, with a token to go on from.
  std::int64_t scan_entries = 1'000'000;
  std::int32_t calls = 64;  ///< At once, not counting watches.
  std::int32_t watches = 32;
  /// How long a call with no deadline of its own waits for an owner or a position.
  Duration wait{10'000};
};

struct QueryConfig {
  /// Where to serve gRPC: `HOST:PORT`, or only a port, which means loopback. Port 0 takes a free
  /// one. If empty, nothing listens. The program must link weir::query.
  std::string listen{};
  /// Where the other instances reach this one, as `HOST` or `HOST:PORT`. If empty, `listen`.
  std::string advertise{};

  /// With a certificate, the server speaks only TLS, and calls its peers the same way.
  TlsFiles tls{};
  /// Refuses clients and peers that have no certificate signed by `tls.authority`.
  bool mutual_tls = false;
  /// Allows listening beyond loopback with no TLS, where anyone who can connect can read.
  bool allow_plaintext = false;

  QueryLimits limits{};
};

}  // namespace weir
