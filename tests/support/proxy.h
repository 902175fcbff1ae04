// A network between clients and brokers that misbehaves when told to.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>

namespace weir::live {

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

/// Stands between clients and plaintext brokers on loopback, with a port for each broker. It puts
/// those ports in the brokers' replies, so that clients keep coming through it. Thread-safe.
class Proxy {
 public:
  /// Kafka's numbers for its requests.
  enum Api : std::int16_t { kNothing = -1, kMetadata = 3, kFindCoordinator = 10, kEndTxn = 26 };

  /// Both are lists of `127.0.0.1:PORT`, separated by commas.
  explicit Proxy(const std::string& brokers);
  std::string address() const;
  ~Proxy();

  /// The next such request is kept from its broker, and its client is disconnected.
  void hold_next(Api api) { to_hold_ = api; }
  /// Passes the held request on at last. Returns whether its broker answered.
  bool release_held();
  /// The next such request is carried out, but its client is disconnected before the reply.
  void lose_next_reply(Api api) { to_lose_ = api; }
  /// While cut off, every request gets its client disconnected.
  void set_cut_off(bool cut_off) { cut_off_ = cut_off; }
  /// Each request waits this long. It is then passed on even if its client has given up.
  void set_delay(std::chrono::milliseconds delay) { delay_ = delay; }

  /// How many requests it has held, left unanswered, refused or delayed.
  std::int64_t disturbed() const { return disturbed_; }

 private:
  struct Gate {
    std::uint16_t broker_port = 0;
    LoopbackPort port;
    std::thread acceptor;
  };
  class Link;

  void accept_clients(const Gate& gate);
  bool relay_one(const Link& link, std::uint16_t broker_port);
  void advertise_self(std::string& reply) const;

  std::list<Gate> gates_;
  std::atomic<Api> to_hold_ = kNothing;
  std::atomic<Api> to_lose_ = kNothing;
  std::atomic<bool> cut_off_ = false;
  std::atomic<std::chrono::milliseconds> delay_{};
  std::atomic<std::int64_t> disturbed_ = 0;
  std::mutex mutex_;
  std::string held_;
  std::uint16_t held_for_ = 0;
};

}  // namespace weir::live
