#include "tests/support/proxy.h"

#include <arpa/inet.h>
#include <cerrno>
#include <cstring>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <sys/socket.h>
#include <unistd.h>
#include <utility>

namespace weir::live {
namespace {

constexpr std::size_t kLengthBytes = 4;
constexpr std::string_view kLoopback = "127.0.0.1";

class Address {
 public:
  explicit Address(std::uint16_t port) {
    address_.sin_family = AF_INET;
    address_.sin_port = htons(port);
    address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  }

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&address_); }
  std::uint16_t port() const { return ntohs(address_.sin_port); }

 private:
  sockaddr_in address_{};
};

// A program that the test starts must not inherit a connection, and so keep it open.
int new_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

/// One end of a connection that carries Kafka's frames: requests or replies, each after its length.
class Wire {
 public:
  explicit Wire(int socket) : socket_(socket) {
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire() { close(socket_); }

  bool connect_to(std::uint16_t port) const {
    return ::connect(socket_, Address{port}.get(), sizeof(sockaddr_in)) == 0;
  }
  void hang_up() const { shutdown(socket_, SHUT_RDWR); }

  /// Empty once the peer has gone.
  std::string receive() const {
    std::string frame(kLengthBytes, '\0');
    if (!receive_exactly(frame.data(), kLengthBytes)) return {};
    std::uint32_t length = 0;
    std::memcpy(&length, frame.data(), kLengthBytes);
    frame.resize(kLengthBytes + ntohl(length));
    if (!receive_exactly(&frame[kLengthBytes], ntohl(length))) return {};
    return frame;
  }

  bool send(const std::string& frame) const {
    return !frame.empty() &&
           std::cmp_equal(::send(socket_, frame.data(), frame.size(), MSG_NOSIGNAL), frame.size());
  }

 private:
  bool receive_exactly(char* into, std::size_t size) const {
    return std::cmp_equal(recv(socket_, into, size, MSG_WAITALL), size);
  }

  int socket_;
};

// In every version of the replies that name brokers, the port comes straight after the host.
std::string as_advertised(std::uint16_t port) {
  return std::string(kLoopback) +
         std::string{'\0', '\0', static_cast<char>(port >> 8U), static_cast<char>(port)};
}

bool is_awaited(std::atomic<Proxy::Api>& awaited, Proxy::Api api) {
  return awaited.compare_exchange_strong(api, Proxy::kNothing);
}

}  // namespace

LoopbackPort::LoopbackPort() : socket_(new_socket()) {
  Address address{0};
  socklen_t size = sizeof(sockaddr_in);
  if (bind(socket_, address.get(), size) != 0) throw std::runtime_error("no loopback port is free");
  getsockname(socket_, address.get(), &size);
  number_ = address.port();
}

LoopbackPort::~LoopbackPort() { close(socket_); }

void LoopbackPort::listen() const { ::listen(socket_, SOMAXCONN); }

/// A client's connection and its counterpart to the broker. A broker answers a connection's
/// requests one at a time anyway, so one thread will do.
class Proxy::Link {
 public:
  Link(Proxy& proxy, int accepted, std::uint16_t broker_port)
      : client(accepted), relay_([this, &proxy, broker_port] {
          bool open = broker.connect_to(broker_port);
          while (open) open = proxy.relay_one(*this, broker_port);
          hang_up();
          ended = true;
        }) {}
  ~Link() {
    hang_up();
    relay_.join();
  }

  Wire client;
  Wire broker{new_socket()};
  std::atomic<bool> ended = false;

 private:
  void hang_up() const {
    client.hang_up();
    broker.hang_up();
  }

  std::thread relay_;
};

Proxy::Proxy(const std::string& brokers) {
  std::istringstream list(brokers);
  for (std::string broker; std::getline(list, broker, ',');) {
    if (broker.substr(0, broker.rfind(':')) != kLoopback) {
      throw std::runtime_error("the proxy is for brokers on 127.0.0.1, not " + broker);
    }
    Gate& gate = gates_.emplace_back();
    gate.broker_port = static_cast<std::uint16_t>(std::stoi(broker.substr(kLoopback.size() + 1)));
    gate.port.listen();
  }
  for (Gate& gate : gates_) gate.acceptor = std::thread{[this, &gate] { accept_clients(gate); }};
}

Proxy::~Proxy() {
  for (Gate& gate : gates_) {
    shutdown(gate.port.socket(), SHUT_RDWR);
    gate.acceptor.join();
  }
}

std::string Proxy::address() const {
  std::string list;
  for (const Gate& gate : gates_) list += (list.empty() ? "" : ",") + gate.port.address();
  return list;
}

bool Proxy::release_held() {
  const std::scoped_lock lock{mutex_};
  const Wire broker{new_socket()};
  return !held_.empty() && broker.connect_to(held_for_) && broker.send(std::exchange(held_, {})) &&
         !broker.receive().empty();
}

void Proxy::accept_clients(const Gate& gate) {
  std::list<Link> links;
  for (int client = 0; client >= 0 || errno == ECONNABORTED;) {
    links.remove_if([](const Link& link) { return link.ended.load(); });
    client = accept4(gate.port.socket(), nullptr, nullptr, SOCK_CLOEXEC);
    if (client >= 0) links.emplace_back(*this, client, gate.broker_port);
  }
}

bool Proxy::relay_one(const Link& link, std::uint16_t broker_port) {
  const std::string request = link.client.receive();
  if (request.empty()) return false;
  const auto api = static_cast<Api>(request.at(kLengthBytes + 1));
  if (cut_off_) {
    ++disturbed_;
    return false;
  }
  if (is_awaited(to_hold_, api)) {
    const std::scoped_lock lock{mutex_};
    held_ = request;
    held_for_ = broker_port;
    ++disturbed_;
    return false;
  }
  if (const std::chrono::milliseconds delay = delay_; delay.count() > 0) {
    ++disturbed_;
    std::this_thread::sleep_for(delay);
  }
  if (!link.broker.send(request)) return false;
  std::string reply = link.broker.receive();
  if (!reply.empty() && is_awaited(to_lose_, api)) {
    ++disturbed_;
    return false;
  }
  if (api == kMetadata || api == kFindCoordinator) advertise_self(reply);
  return link.client.send(reply);
}

void Proxy::advertise_self(std::string& reply) const {
  for (const Gate& gate : gates_) {
    const std::string broker = as_advertised(gate.broker_port);
    const std::size_t at = reply.find(broker);
    if (at == std::string::npos) continue;
    reply.replace(at, broker.size(), as_advertised(gate.port.number()));
  }
}

}  // namespace weir::live
