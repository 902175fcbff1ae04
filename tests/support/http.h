// An HTTP client that can also misbehave. It uses nothing of Weir's, and throws when it fails.
#pragma once

#include <arpa/inet.h>
#include <array>
#include <cerrno>
#include <cstdint>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <sys/socket.h>
#include <system_error>
#include <unistd.h>

#include "tests/support/child.h"

namespace weir::live {

/// A connection to a server of the test's own, whose address is "127.0.0.1:PORT".
class Connection {
 public:
  explicit Connection(const std::string& address) {
    sockaddr_in peer{};
    peer.sin_family = AF_INET;
    peer.sin_port =
        htons(static_cast<std::uint16_t>(std::stoi(address.substr(address.find(':') + 1))));
    peer.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    const timeval patience{.tv_sec = kPatience.count(), .tv_usec = 0};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&peer), sizeof peer) == 0) return;
    const int cause = errno;
    close(socket_);
    throw std::system_error(cause, std::generic_category(), "connect to " + address);
  }

  ~Connection() { close(socket_); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  void send(std::string_view bytes) const {
    if (::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL) != std::ssize(bytes)) {
      throw std::system_error(errno, std::generic_category(), "send");
    }
  }

  /// All that comes until the server closes or resets the connection.
  std::string read_to_end() const {
    std::string text;
    std::array<char, 16'384> piece{};
    for (;;) {
      const ssize_t size = recv(socket_, piece.data(), piece.size(), 0);
      if (size == 0 || (size < 0 && errno == ECONNRESET)) return text;
      if (size < 0) throw std::system_error(errno, std::generic_category(), "recv");
      text.append(piece.data(), static_cast<std::size_t>(size));
    }
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
};

struct HttpAnswer {
  int status = 0;
  std::string head;
  std::string body;
};

inline HttpAnswer http_exchange(const std::string& address, std::string_view request) {
  const Connection connection(address);
  connection.send(request);
  const std::string text = connection.read_to_end();
  const std::size_t blank_line = text.find("\r\n\r\n");
  return {std::stoi(text.substr(text.find(' '))), text.substr(0, blank_line),
          text.substr(blank_line + 4)};
}

inline HttpAnswer http_get(const std::string& address, const std::string& path) {
  return http_exchange(address, "GET " + path + " HTTP/1.1\r\nHost: " + address + "\r\n\r\n");
}

/// The sum of a metric's series whose labels contain `labels`. None if there is no such series.
inline std::optional<double> metric(const std::string& scrape, const std::string& name,
                                    std::string_view labels = "") {
  std::optional<double> sum;
  std::istringstream lines(scrape);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(name + '{') || line.find(labels) == std::string::npos) continue;
    sum = sum.value_or(0) + std::stod(line.substr(line.rfind(' ')));
  }
  return sum;
}

}  // namespace weir::live
