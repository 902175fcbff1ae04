#include "tests/contract/proxy.h"

#include <arpa/inet.h>
#include <cstring>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weir/detail/check.h>

namespace weir::log::contract {
namespace {

constexpr std::size_t kLengthBytes = 4;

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

bool receive_exactly(int socket, char* into, std::size_t size) {
  return recv(socket, into, size, MSG_WAITALL) == static_cast<ssize_t>(size);
}

/// One request or reply, with its length in front. Empty once the peer has gone.
std::string receive_frame(int socket) {
  std::string frame(kLengthBytes, '\0');
  if (!receive_exactly(socket, frame.data(), kLengthBytes)) return {};
  std::uint32_t length = 0;
  std::memcpy(&length, frame.data(), kLengthBytes);
  frame.resize(kLengthBytes + ntohl(length));
  if (!receive_exactly(socket, &frame[kLengthBytes], ntohl(length))) return {};
  return frame;
}

bool send_frame(int socket, const std::string& frame) {
  return !frame.empty() && send(socket, frame.data(), frame.size(), MSG_NOSIGNAL) ==
                               static_cast<ssize_t>(frame.size());
}

std::string port_as_int32(std::uint16_t port) {
  return {'\0', '\0', static_cast<char>(port >> 8U), static_cast<char>(port)};
}

}  // namespace

LoopbackPort::LoopbackPort() : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
  Address address{0};
  socklen_t size = sizeof(sockaddr_in);
  detail::check(bind(socket_, address.get(), size) == 0, "a loopback port is free");
  getsockname(socket_, address.get(), &size);
  number_ = address.port();
}

LoopbackPort::~LoopbackPort() { close(socket_); }

void LoopbackPort::listen() const { ::listen(socket_, SOMAXCONN); }

Proxy::Proxy(const std::string& broker)
    : broker_host_(broker.substr(0, broker.rfind(':'))),
      broker_port_(static_cast<std::uint16_t>(std::stoi(broker.substr(broker.rfind(':') + 1)))) {
  detail::check(broker_host_ == "127.0.0.1", "WEIR_TEST_BROKERS is one broker on 127.0.0.1");
  port_.listen();
  acceptor_ = std::thread{[this] { accept_clients(); }};
}

Proxy::~Proxy() {
  shutdown(port_.socket(), SHUT_RDWR);
  acceptor_.join();
  for (const int client : clients_) shutdown(client, SHUT_RDWR);
  for (std::thread& relay : relays_) relay.join();
  for (const int client : clients_) close(client);
}

void Proxy::release_held() {
  const std::scoped_lock lock{mutex_};
  const int broker = connect_to_broker();
  detail::check(send_frame(broker, held_) && !receive_frame(broker).empty(), "a request was held");
  close(broker);
}

void Proxy::accept_clients() {
  for (int client = 0; (client = accept(port_.socket(), nullptr, nullptr)) >= 0;) {
    clients_.push_back(client);
    relays_.emplace_back([this, client] { relay(client); });
  }
}

// A broker answers a connection's requests one at a time anyway, so one thread will do.
void Proxy::relay(int client) {
  const int broker = connect_to_broker();
  for (std::string request; !(request = receive_frame(client)).empty() && !cut_off_;) {
    const auto api = static_cast<Api>(request[kLengthBytes + 1]);
    if (Api expected = api; to_hold_.compare_exchange_strong(expected, kNothing)) {
      const std::scoped_lock lock{mutex_};
      held_ = request;
      break;
    }
    if (!send_frame(broker, request)) break;
    std::string reply = receive_frame(broker);
    if (api == kMetadata || api == kFindCoordinator) advertise_self(reply);
    if (!send_frame(client, reply)) break;
  }
  close(broker);
  shutdown(client, SHUT_RDWR);
}

int Proxy::connect_to_broker() const {
  const int broker = socket(AF_INET, SOCK_STREAM, 0);
  detail::check(
      broker >= 0 && connect(broker, Address{broker_port_}.get(), sizeof(sockaddr_in)) == 0,
      "the broker is running");
  return broker;
}

// In every version of both replies, a broker's port comes straight after its host.
void Proxy::advertise_self(std::string& reply) const {
  const std::string broker = broker_host_ + port_as_int32(broker_port_);
  const std::size_t at = reply.find(broker);
  if (at == std::string::npos) return;
  reply.replace(at, broker.size(), broker_host_ + port_as_int32(port_.number()));
}

}  // namespace weir::log::contract
