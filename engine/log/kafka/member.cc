#include <set>
#include <utility>

#include "engine/log/kafka/client.h"
#include "engine/log/kafka/token.h"

namespace weir::log::kafka {
namespace {

void deliver_rebalances_as_events(rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_REBALANCE);
}

class KafkaMember final : public Member {
 public:
  KafkaMember(const Cluster& cluster, Waker waker)
      : waker_(std::move(waker)),
        client_(cluster, Role::kMember, {}, deliver_rebalances_as_events) {
    if (client_.get() == nullptr) return;
    rd_kafka_poll_set_consumer(client_.get());
    events_ = std::make_unique<WakingQueue>(rd_kafka_queue_get_consumer(client_.get()), waker_);
  }

  ~KafkaMember() override {
    if (client_.alive()) leave();
  }

  Outcome<> subscribe(const std::string& slot_topic, std::span<const std::string> others) override {
    if (auto alive = client_.alive(); !alive) return alive;
    std::set<std::string> topics{others.begin(), others.end()};
    topics.insert(slot_topic);
    slot_topic_ = slot_topic;
    if (topics == topics_) return {};
    topics_ = std::move(topics);
    return join();
  }

  Outcome<std::optional<Assignment>> poll() override {
    if (const auto alive = client_.alive(); !alive) return alive.error();
    while (const EventPtr event{rd_kafka_queue_poll(events_->get(), 0)}) {
      if (const auto handled = handle(event.get()); !handled) return handled.error();
    }
    if (const auto connected = client_.connected(); !connected) return connected.error();
    return std::exchange(newest_, std::nullopt);
  }

 private:
  Failure failure(Fault otherwise, Code code, std::string_view detail = {}) const {
    return client_.failure(otherwise, "join group " + client_.options().group, code, detail);
  }

  Outcome<> join() {
    PartitionList list;
    for (const std::string& topic : topics_) list.add({topic, {RD_KAFKA_PARTITION_UA}});
    const Code code = rd_kafka_subscribe(client_.get(), list.get());
    if (code != kNoError) return failure(Fault::kClientDead, code);
    return {};
  }

  Outcome<> handle(rd_kafka_event_t* event) {
    const Code code = rd_kafka_event_error(event);
    if (rd_kafka_event_type(event) == RD_KAFKA_EVENT_REBALANCE) {
      if (code != RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS) return decline(event);
      return take(event);
    }
    if (rd_kafka_event_type(event) != RD_KAFKA_EVENT_ERROR) return {};
    // librdkafka recovers by itself from the rest, and a missing topic is not this client's news.
    const Failure failed = failure(Fault::kRetriable, code, rd_kafka_event_error_string(event));
    if (failed.fault == Fault::kPermanent && code != RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC)
      return failed;
    if (code == RD_KAFKA_RESP_ERR__MAX_POLL_EXCEEDED || code > kNoError) {
      client_.warn("GROUP", failed.message);
    }
    return client_.alive();
  }

  Outcome<> take(rd_kafka_event_t* event) {
    // The token comes first: until the event is answered, the member cannot move to a generation
    // that these slots do not belong to.
    auto token =
        std::make_shared<const GroupToken>(rd_kafka_consumer_group_metadata(client_.get()));
    if (auto declined = decline(event); !declined) return declined;
    const std::optional<Generation> generation = token->generation();
    if (!generation) {
      rd_kafka_unsubscribe(client_.get());
      return join();
    }
    std::set<Partition> slots;
    for (const auto& element : elements_of(*rd_kafka_event_topic_partition_list(event))) {
      if (element.topic == slot_topic_) slots.insert({element.partition});
    }
    newest_ = {*generation, {slots.begin(), slots.end()}, std::move(token)};
    return {};
  }

  /// Lets a rebalance go on, with nothing to fetch.
  Outcome<> decline(rd_kafka_event_t* event) {
    const PartitionList nothing;
    const bool assigns = rd_kafka_event_error(event) == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
    const Code code = rd_kafka_assign(client_.get(), assigns ? nothing.get() : nullptr);
    if (code != kNoError) return failure(Fault::kClientDead, code);
    return {};
  }

  /// Says goodbye, so that the others need not wait for the session to time out.
  void leave() {
    constexpr int kStepMillis = 5;  // No event marks the end of a close.
    const QueuePtr closing{rd_kafka_queue_new(client_.get())};
    if (const ErrorPtr error{rd_kafka_consumer_close_queue(client_.get(), closing.get())}) return;
    const Deadline deadline{Client::kCloseTime};
    while (rd_kafka_consumer_closed(client_.get()) == 0 && !deadline.passed()) {
      const EventPtr event{rd_kafka_queue_poll(closing.get(), kStepMillis)};
      if (rd_kafka_event_type(event.get()) == RD_KAFKA_EVENT_REBALANCE) (void)decline(event.get());
    }
    rd_kafka_queue_forward(events_->get(), nullptr);
  }

  Waker waker_;
  Client client_;
  std::unique_ptr<WakingQueue> events_;
  std::string slot_topic_;
  std::set<std::string> topics_;
  std::optional<Assignment> newest_;
};

}  // namespace

std::unique_ptr<Member> make_member(const Cluster& cluster, Waker waker) {
  return std::make_unique<KafkaMember>(cluster, std::move(waker));
}

}  // namespace weir::log::kafka
