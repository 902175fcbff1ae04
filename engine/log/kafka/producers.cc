#include <utility>

#include "engine/log/kafka/sender.h"
#include "engine/log/kafka/token.h"

namespace weir::log::kafka {
namespace {

class KafkaProducer final : public Producer {
 public:
  explicit KafkaProducer(const Cluster& cluster)
      : sender_(cluster, Role::kProducer, {}, Fault::kClientDead) {}

  Outcome<> send(const TopicPartition& to, const RawRecord& record) override {
    if (auto alive = sender_.client().alive(); !alive) return alive;
    return sender_.send(sender_.route(to), record, sender_.client().options().deadline);
  }

  Outcome<bool> flush(Duration patience) override {
    const Client& client = sender_.client();
    if (const auto alive = client.alive(); !alive) return alive.error();
    const bool done = rd_kafka_flush(client.get(), static_cast<int>(patience.count())) == kNoError;
    if (const auto& loss = sender_.loss()) return *loss;
    if (const auto alive = client.alive(); !alive) return alive.error();
    return done;
  }

 private:
  Sender sender_;
};

class KafkaTransactionalProducer final : public TransactionalProducer {
 public:
  KafkaTransactionalProducer(const Cluster& cluster, const std::string& id)
      : id_(id),
        sender_(cluster, Role::kTransactionalProducer, {{"transactional.id", id}},
                Fault::kAbortable) {
    if (const auto alive = client().alive(); !alive) failure_ = alive.error();
  }

  Outcome<> init() override {
    return call("start",
                [&](int timeout) { return rd_kafka_init_transactions(handle(), timeout); });
  }

  Route route(const TopicPartition& to) override { return sender_.route(to); }

  Outcome<> begin() override {
    ends_before_ = client().ends_sent();
    auto begun = call("begin a transaction of",
                      [&](int /*timeout*/) { return rd_kafka_begin_transaction(handle()); });
    open_ = begun.ok();
    return begun;
  }

  Outcome<> send(Route route, const RawRecord& record) override {
    if (failure_) return *failure_;
    auto sent = sender_.send(route, record, client().options().deadline);
    if (sent) return sent;
    if (open_ && sent.error().fault == Fault::kAbortable && !sender_.loss()) {
      // A refused record gives no reason, but a begin that is bound to be refused does.
      return call("write in a transaction of",
                  [&](int /*timeout*/) { return rd_kafka_begin_transaction(handle()); });
    }
    return fail(sent.error());
  }

  // A record that was lost dooms the transaction, and the calls that follow say so.
  Outcome<> flush() override {
    if (failure_) return *failure_;
    const Code code = rd_kafka_flush(handle(), client().deadline().timeout());
    if (code == kNoError) return {};
    return fail(client().failure(Fault::kClientDead, "flush a transaction of producer " + id_, code,
                                 rd_kafka_err2str(code)));
  }

  Outcome<> send_offsets(const Checkpoints& offsets, const Token& token) override {
    detail::check(!offsets.empty(), "offsets are sent, so that the token is checked");
    PartitionList list;
    for (const auto& [place, checkpoint] : offsets) {
      detail::check(checkpoint.next.value >= 0, "offsets are real, or librdkafka would drop them");
      list.add(place, checkpoint);
    }
    finish_sending();  // A stale token makes librdkafka purge, as an abort does.
    const auto* metadata = dynamic_cast<const GroupToken&>(token).get();
    return call("send offsets in a transaction of", [&](int timeout) {
      return rd_kafka_send_offsets_to_transaction(handle(), list.get(), metadata, timeout);
    });
  }

  Outcome<> commit() override {
    return end("commit a transaction of", rd_kafka_commit_transaction);
  }

  Outcome<> abort() override {
    if (failure_ && can_abort(failure_->fault)) failure_.reset();
    finish_sending();
    auto aborted = end("abort a transaction of", rd_kafka_abort_transaction);
    if (aborted) {
      sender_.forget_loss();
    } else if (can_abort(aborted.error().fault)) {
      return fail({Fault::kClientDead, aborted.error().message});
    }
    return aborted;
  }

  NextOffset written_to(Route route) const override { return sender_.written_to(route); }
  bool may_have_stray_end() const override { return end_sent_twice_; }

 private:
  static bool can_abort(Fault fault) {
    return fault == Fault::kAbortable || fault == Fault::kStaleToken;
  }

  const Client& client() const { return sender_.client(); }
  rd_kafka_t* handle() const { return client().get(); }

  Failure fail(Failure failure) { return failure_.emplace(std::move(failure)); }

  /// An abort purges the requests that are not yet sent. That leaves a gap in the sequence numbers,
  /// for which the broker refuses the next transaction. So let them go out first.
  void finish_sending() const {
    const Duration patience = client().options().deadline / 10;
    if (!failure_) rd_kafka_flush(handle(), static_cast<int>(patience.count()));
  }

  Outcome<> end(std::string_view doing, rd_kafka_error_t* (*end_transaction)(rd_kafka_t*, int)) {
    auto ended = call(doing, [&](int timeout) { return end_transaction(handle(), timeout); });
    end_sent_twice_ |= client().ends_sent() - ends_before_ > 1;
    open_ = open_ && !ended;
    return ended;
  }

  /// Makes a transactional call, and resumes it for as long as librdkafka and the deadline allow.
  template <class Attempt>
  Outcome<> call(std::string_view doing, Attempt attempt) {
    if (failure_) return *failure_;
    const Deadline deadline = client().deadline();
    while (const ErrorPtr error{attempt(deadline.timeout())}) {
      const bool can_resume = rd_kafka_error_is_fatal(error.get()) == 0 &&
                              rd_kafka_error_txn_requires_abort(error.get()) == 0 &&
                              rd_kafka_error_is_retriable(error.get()) != 0;
      if (!can_resume || deadline.passed()) return fail(classify(doing, *error));
    }
    return {};
  }

  Failure classify(std::string_view doing, const rd_kafka_error_t& error) const {
    const Code code = rd_kafka_error_code(&error);
    Fault fault = Fault::kClientDead;  // Fatal, out of time, or with no class at all.
    if (rd_kafka_error_is_fatal(&error) == 0 && rd_kafka_error_txn_requires_abort(&error) != 0) {
      const bool is_stale = code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
                            code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
                            code == RD_KAFKA_RESP_ERR_FENCED_INSTANCE_ID;
      fault = is_stale ? Fault::kStaleToken : Fault::kAbortable;
    }
    rd_kafka_poll(handle(), 0);
    if (const auto& loss = sender_.loss(); loss && loss->fault == Fault::kPermanent) return *loss;
    return client().failure(fault, std::string{doing} + " producer " + id_, code,
                            rd_kafka_error_string(&error));
  }

  std::string id_;
  Sender sender_;
  std::optional<Failure> failure_;  ///< What every call says, until an abort cures it.
  bool open_ = false;
  std::size_t ends_before_ = 0;
  bool end_sent_twice_ = false;
};

}  // namespace

std::unique_ptr<Producer> make_producer(const Cluster& cluster) {
  return std::make_unique<KafkaProducer>(cluster);
}

std::unique_ptr<TransactionalProducer> make_transactional_producer(const Cluster& cluster,
                                                                   const std::string& id) {
  return std::make_unique<KafkaTransactionalProducer>(cluster, id);
}

}  // namespace weir::log::kafka
