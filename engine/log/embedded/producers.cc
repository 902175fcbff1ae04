#include <algorithm>

#include "engine/log/embedded/link.h"

namespace weir::log::embedded {
namespace {

class EmbeddedProducer final : public Producer {
 public:
  explicit EmbeddedProducer(Link& link) : caller_(link) {}

  Outcome<> send(const TopicPartition& to, const RawRecord& record) override {
    return caller_.call(Call::kPlainSend, Fault::kClientDead,
                        [&](const Visit& broker) -> Outcome<> {
                          auto sent = broker.topics().produce(to, record, TransactionSerial::kNone);
                          if (!sent) return sent.error();
                          return {};
                        });
  }

  Outcome<bool> flush(Duration /*patience*/) override {
    if (const auto able = caller_.alive(); !able) return able.error();
    return true;
  }

 private:
  Caller caller_;
};

class EmbeddedTransactionalProducer final : public TransactionalProducer {
 public:
  EmbeddedTransactionalProducer(Link& link, std::string id)
      : caller_(link), holder_{std::move(id)} {}

  Outcome<> init() override {
    return step(Call::kInit, Phase::kNew, Phase::kReady, [&](const Visit& broker) {
      holder_ = broker.transactions().init(holder_.id, options().transaction_timeout);
      return Outcome<>{};
    });
  }

  Route route(const TopicPartition& to) override {
    const auto found = std::ranges::find(routes_, to, &Destination::place);
    const Route route{static_cast<std::size_t>(found - routes_.begin())};
    if (found == routes_.end()) routes_.push_back({to});
    return route;
  }

  Outcome<> begin() override {
    return step(Call::kBegin, Phase::kReady, Phase::kOpen, [&](const Visit& /*broker*/) {
      broker_knows_ = false;
      offsets_.clear();
      return Outcome<>{};
    });
  }

  Outcome<> send(Route route, const RawRecord& record) override {
    return step(Call::kSend, Phase::kOpen, Phase::kOpen, [&](const Visit& broker) -> Outcome<> {
      Destination& to = routes_.at(route.index);
      broker_knows_ = true;
      const auto offset = broker.transactions().send(holder_, to.place, record, broker.now());
      if (!offset) return offset.error();
      to.written_to = offset->after();
      return {};
    });
  }

  Outcome<> flush() override { return caller_.alive(); }

  Outcome<> send_offsets(const Checkpoints& offsets, const Token& token) override {
    detail::check(!offsets.empty(), "offsets are sent, so that the token is checked");
    return step(Call::kSendOffsets, Phase::kOpen, Phase::kOpen, [&](const Visit& broker) {
      broker_knows_ = true;
      if (options().on_commit) offsets_ = offsets;
      return broker.transactions().send_offsets(holder_, broker.group(options().group), offsets,
                                                dynamic_cast<const GroupToken&>(token),
                                                broker.now());
    });
  }

  Outcome<> commit() override { return end(Call::kCommit); }

  Outcome<> abort() override {
    doom_.reset();
    return end(Call::kAbort);
  }

  NextOffset written_to(Route route) const override { return routes_.at(route.index).written_to; }
  bool may_have_stray_end() const override { return end_sent_twice_; }

 private:
  enum class Phase : std::uint8_t { kNew, kReady, kOpen };

  struct Destination {
    TopicPartition place;
    NextOffset written_to{};
  };

  const EmbeddedOptions& options() const { return caller_.link().options(); }

  Outcome<> end(Call call) {
    return step(call, Phase::kOpen, Phase::kReady, [&](const Visit& broker) -> Outcome<> {
      // librdkafka ends an empty transaction without a request, so even a fenced producer can.
      if (!broker_knows_) return {};
      auto ended = broker.transactions().end(holder_, call == Call::kCommit);
      if (ended && call == Call::kCommit && options().on_commit) options().on_commit(offsets_);
      if (ended && caller_.mishap() == Mishap::kEndSentTwice) {
        end_sent_twice_ = true;
        broker.transactions().delay_end(holder_, call == Call::kCommit);
      }
      return ended;
    });
  }

  /// Makes a call that is legal only in phase `from`, and remembers what a failure forbids.
  template <class Effect>
  Outcome<> step(Call call, Phase from, Phase to, Effect effect) {
    if (auto able = caller_.alive(); !able) return able;
    if (doom_) return *doom_;
    const bool can_abort = from == Phase::kOpen && call != Call::kAbort;
    Outcome<> outcome =
        phase_ == from
            ? caller_.call(call, can_abort ? Fault::kAbortable : Fault::kClientDead, effect)
            : Failure{Fault::kClientDead, "producer " + holder_.id + " was called out of turn"};
    if (outcome) {
      phase_ = to;
    } else if (const Fault fault = outcome.error().fault;
               fault == Fault::kAbortable || fault == Fault::kStaleToken) {
      doom_ = outcome.error();
    } else {
      caller_.die(outcome.error());
    }
    return outcome;
  }

  Caller caller_;
  Holder holder_;
  Phase phase_ = Phase::kNew;
  std::vector<Destination> routes_;
  std::optional<Failure> doom_;  ///< Why the open transaction can only be aborted.
  Checkpoints offsets_;
  bool broker_knows_ = false;
  bool end_sent_twice_ = false;
};

}  // namespace

std::unique_ptr<Producer> make_producer(Link& link) {
  return std::make_unique<EmbeddedProducer>(link);
}

std::unique_ptr<TransactionalProducer> make_transactional_producer(Link& link, std::string id) {
  return std::make_unique<EmbeddedTransactionalProducer>(link, std::move(id));
}

}  // namespace weir::log::embedded
