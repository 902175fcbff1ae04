#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>

namespace weir::log::contract {

/// A TCP port on loopback that is ours. Until listen() it refuses connections, and after that it
/// leaves them unanswered, unless someone accepts them.
class LoopbackPort {
 public:
  LoopbackPort();
  LoopbackPort(const LoopbackPort&) = delete;
  LoopbackPort& operator=(const LoopbackPort&) = delete;
  ~LoopbackPort();

  void listen() const;
  int socket() const { return socket_; }
  std::uint16_t number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

 private:
  int socket_;
  std::uint16_t number_ = 0;
};

/// Stands between clients and one plaintext broker on loopback, and misbehaves when told to. It
/// puts its own port in the broker's replies, so that clients keep coming through it.
class Proxy {
 public:
  /// Kafka's numbers for its requests.
  enum Api : std::int16_t { kNothing = -1, kMetadata = 3, kFindCoordinator = 10, kEndTxn = 26 };

  explicit Proxy(const std::string& broker);
  ~Proxy();

  std::string address() const { return port_.address(); }

  /// The next such request is kept from the broker, and its client is disconnected.
  void hold_next(Api api) { to_hold_ = api; }
  /// Passes the held request on at last, and waits for the broker's reply.
  void release_held();
  /// While cut off, every request gets its client disconnected.
  void set_cut_off(bool cut_off) { cut_off_ = cut_off; }

 private:
  void accept_clients();
  void relay(int client);
  int connect_to_broker() const;
  void advertise_self(std::string& reply) const;

  std::string broker_host_;
  std::uint16_t broker_port_;
  LoopbackPort port_;
  std::atomic<Api> to_hold_ = kNothing;
  std::atomic<bool> cut_off_ = false;
  std::mutex mutex_;
  std::string held_;
  std::list<int> clients_;
  std::list<std::thread> relays_;
  std::thread acceptor_;
};

}  // namespace weir::log::contract
