// The way from a client to the broker, which is where mishaps strike.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "engine/log/embedded.h"
#include "engine/log/embedded/broker.h"

namespace weir::log::embedded {

/// One process's connection, which all of its clients share.
class Link {
 public:
  Link(Broker& broker, EmbeddedOptions options)
      : broker_(broker), options_(std::move(options)), heartbeat_{options_.session_timeout} {}

  Visit visit() const { return Visit{broker_}; }
  const EmbeddedOptions& options() const { return options_; }
  /// To be read only during a visit.
  const Heartbeat& heartbeat() const { return heartbeat_; }

  bool severed() const { return severed_; }
  static Failure severance() { return {Fault::kClientDead, "the connection was severed"}; }

  void sever() {
    severed_ = true;
    set_frozen(true);
  }

  void set_frozen(bool frozen) {
    const Visit broker = visit();
    if (frozen && !heartbeat_.stopped_at) heartbeat_.stopped_at = broker.now();
    if (!frozen && !severed_) heartbeat_.stopped_at.reset();
  }

 private:
  Broker& broker_;
  EmbeddedOptions options_;
  Heartbeat heartbeat_;
  std::atomic<bool> severed_ = false;
};

/// Makes one client's calls, and remembers if the client has died.
class Caller {
 public:
  explicit Caller(Link& link) : link_(link) {}

  Link& link() const { return link_; }
  /// What befell the current call, or the last one.
  Mishap mishap() const { return mishap_; }
  void die(Failure failure) { death_ = std::move(failure); }

  Outcome<> alive() const {
    if (link_.severed()) return Link::severance();
    if (death_) return *death_;
    return {};
  }

  /// Runs `effect` on the broker, unless a mishap prevents it. kRefused fails with `refusal`.
  template <class Effect, class Returned = std::invoke_result_t<Effect, const Visit&>>
  Returned call(Call call, Fault refusal, Effect effect) {
    if (const auto sent = send_request(call, refusal); !sent) return sent.error();
    Returned outcome = effect(link_.visit());
    if (mishap_ == Mishap::kCrashAfter) link_.sever();
    if (mishap_ == Mishap::kReplyLost) die({Fault::kClientDead, "the reply was lost"});
    if (const auto received = alive(); !received) return received.error();
    return outcome;
  }

 private:
  Outcome<> send_request(Call call, Fault refusal) {
    if (auto able = alive(); !able) return able;
    const auto& ask = link_.options().mishap;
    mishap_ = ask ? ask(call) : Mishap::kNone;
    if (mishap_ == Mishap::kCrashBefore) link_.sever();
    if (mishap_ == Mishap::kRequestLost) die({Fault::kClientDead, "the request was lost"});
    if (auto able = alive(); !able || mishap_ != Mishap::kRefused) return able;
    Failure refused{refusal, "the request was refused"};
    if (refusal == Fault::kClientDead) die(refused);
    return refused;
  }

  Link& link_;
  Mishap mishap_ = Mishap::kNone;
  std::optional<Failure> death_;
};

std::unique_ptr<Admin> make_admin(Link& link);
std::unique_ptr<Member> make_member(Link& link, Waker waker);
std::unique_ptr<Consumer> make_consumer(Link& link, ReadPattern pattern, Waker waker);
std::unique_ptr<Producer> make_producer(Link& link);
std::unique_ptr<TransactionalProducer> make_transactional_producer(Link& link, std::string id);

}  // namespace weir::log::embedded
