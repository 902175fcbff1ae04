#include "engine/log/kafka/tap.h"

#include "engine/log/failures.h"

namespace weir::log::kafka {

Tap::Tap(const Client& client, const TopicPartition& source, const Waker& waker)
    : client_(client),
      on_news_([this, &waker] {
        news_.store(true, std::memory_order_release);
        if (waker) waker();
      }),
      // Making the topic's handle looks its leaders up now, instead of within a second.
      topic_(rd_kafka_topic_new(client.get(), source.topic.c_str(), nullptr)),
      fetched_(
          rd_kafka_queue_get_partition(client.get(), source.topic.c_str(), source.partition.value),
          on_news_),
      set_aside_(rd_kafka_queue_new(client.get())) {
  partition_.add(source);
  rd_kafka_queue_forward(fetched_.get(), nullptr);  // Keeps its records off the consumer's queue.
}

Tap::~Tap() {
  if (!started_) return;
  const ErrorPtr ignored{rd_kafka_incremental_unassign(client_.get(), partition_.get())};
  // What was fetched is outdated now, and librdkafka frees it only as the queue is read.
  while (EventPtr{rd_kafka_queue_poll(fetched_.get(), 0)}) {
  }
}

Outcome<> Tap::start(NextOffset from) {
  rd_kafka_topic_partition_t& element = partition_.elements().front();
  element.offset = from.value;
  if (const ErrorPtr error{rd_kafka_incremental_assign(client_.get(), partition_.get())}) {
    return client_.failure(Fault::kClientDead, "read " + name_of(place_of(element)),
                           rd_kafka_error_code(error.get()), rd_kafka_error_string(error.get()));
  }
  started_ = true;
  on_news_();  // If an earlier tap left anything in the queue, no arrival would announce itself.
  return {};
}

// Only as events do all of a partition's errors come out of its queue.
EventPtr Tap::next(std::size_t allowance) {
  while (true) {
    if (has_set_aside_) {
      if (EventPtr event{rd_kafka_queue_poll(set_aside_.get(), 0)}) return event;
      has_set_aside_ = false;
    }
    if (surplus_ > 0) {
      --surplus_;
      if (EventPtr event{rd_kafka_queue_poll(fetched_.get(), 0)}) return event;
      surplus_ = 0;
    }
    news_.store(false);  // Before looking, so that an arrival just afterwards is not missed.
    const std::size_t waiting = rd_kafka_queue_length(fetched_.get());
    if (waiting == 0) return nullptr;
    news_.store(true);
    if (waiting > allowance) {
      surplus_ = waiting - allowance;
    } else {
      set_aside();
    }
  }
}

void Tap::set_aside() {
  rd_kafka_queue_forward(fetched_.get(), set_aside_.get());
  rd_kafka_queue_forward(fetched_.get(), nullptr);
  has_set_aside_ = true;
  client_.wake_fetchers();
}

std::optional<NextOffset> Tap::position() const {
  rd_kafka_position(client_.get(), partition_.get());
  const std::int64_t offset = partition_.elements().front().offset;
  if (offset < 0) return std::nullopt;
  return NextOffset{offset};
}

std::optional<NextOffset> Tap::high_watermark() const {
  const rd_kafka_topic_partition_t& element = partition_.elements().front();
  std::int64_t low = -1;
  std::int64_t high = -1;
  rd_kafka_get_watermark_offsets(client_.get(), element.topic, element.partition, &low, &high);
  if (high < 0) return std::nullopt;
  return NextOffset{high};
}

}  // namespace weir::log::kafka
