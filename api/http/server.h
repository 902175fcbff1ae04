#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <weir/result.h>
#include <weir/types.h>

#include "api/query/address.h"

namespace weir::http {

struct Response {
  unsigned status = 200;
  std::string body{};
  std::string_view content_type = "text/plain; charset=utf-8";
};

struct Limits {
  std::uint32_t header_bytes = 16U << 10U;  ///< A request may have no body.
  Duration exchange{10'000};                ///< From connecting to the answer's last byte.
  /// One more closes the oldest, so that idle clients cannot keep a health check out.
  std::size_t connections = 32;
};

/// Answers GET and HEAD, one request to a connection, on a thread of its own.
class Server {
 public:
  /// Both are called only on that thread, and never after the server's destruction.
  struct Hooks {
    std::function<Response(std::string_view path)> answer;
    std::function<void()> every_second = [] {};
  };

  static Result<std::unique_ptr<Server>> start(const query::Address& address, Hooks hooks,
                                               const Limits& limits = {});

  ~Server();

  /// With the port that it was given, if it asked for port 0.
  const query::Address& address() const;

 private:
  class Listener;

  explicit Server(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace weir::http
