#include "tests/support/topics.h"

#include <array>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <utility>

#include <librdkafka/rdkafka.h>

#include "tests/support/stack.h"

namespace weir::live {
namespace {

constexpr int kTimeoutMs = 30'000;

using Client = std::shared_ptr<rd_kafka_t>;
using Reason = std::array<char, 512>;

template <class T>
std::unique_ptr<T, void (*)(T*)> own(T* handle, void (*destroy)(T*)) {
  return {handle, destroy};
}

void check(rd_kafka_resp_err_t error, const std::string& topic) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw std::runtime_error(topic + ": " + rd_kafka_err2str(error));
  }
}

Client open_client(rd_kafka_type_t type,
                   std::initializer_list<std::pair<const char*, const char*>> properties = {}) {
  Reason reason{};
  auto conf = own(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  const auto set = [&](const char* name, const char* value) {
    if (rd_kafka_conf_set(conf.get(), name, value, reason.data(), reason.size()) !=
        RD_KAFKA_CONF_OK) {
      throw std::runtime_error(reason.data());
    }
  };
  set("bootstrap.servers", brokers().c_str());
  set("log_level", "2");  // Tests stop brokers, so lost connections are no news.
  for (const auto& [name, value] : properties) set(name, value);
  rd_kafka_t* client = rd_kafka_new(type, conf.release(), reason.data(), reason.size());
  if (client == nullptr) throw std::runtime_error(reason.data());
  return {client, rd_kafka_destroy};
}

// Asks about all topics, because asking about one can create it.
std::int32_t count_partitions(rd_kafka_t* client, const std::string& topic) {
  const rd_kafka_metadata_t* found = nullptr;
  check(rd_kafka_metadata(client, 1, nullptr, &found, kTimeoutMs), topic);
  const auto metadata = own(found, rd_kafka_metadata_destroy);
  for (int i = 0; i < metadata->topic_cnt; ++i) {
    if (metadata->topics[i].topic == topic) return metadata->topics[i].partition_cnt;
  }
  return 0;
}

// A new partition refuses this for a moment.
std::int64_t await_end(rd_kafka_t* client, const std::string& topic, std::int32_t partition) {
  std::int64_t start = 0;
  std::int64_t end = 0;
  await("the end offsets of " + topic, [&] {
    return rd_kafka_query_watermark_offsets(client, topic.c_str(), partition, &start, &end, 2000) ==
           RD_KAFKA_RESP_ERR_NO_ERROR;
  });
  return end;
}

std::int32_t await_partitions(rd_kafka_t* client, const std::string& topic) {
  std::int32_t partitions = 0;
  await("the topic " + topic, [&] { return (partitions = count_partitions(client, topic)) > 0; });
  for (std::int32_t p = 0; p < partitions; ++p) await_end(client, topic, p);
  return partitions;
}

std::string text(const void* bytes, std::size_t size) {
  return size == 0 ? std::string() : std::string(static_cast<const char*>(bytes), size);
}

}  // namespace

void create_topic(const std::string& topic, std::int32_t partitions) {
  const Client client = open_client(RD_KAFKA_PRODUCER);
  constexpr int kBrokersDefault = -1;
  const auto request =
      own(rd_kafka_NewTopic_new(topic.c_str(), partitions, kBrokersDefault, nullptr, 0),
          rd_kafka_NewTopic_destroy);
  const auto replies = own(rd_kafka_queue_new(client.get()), rd_kafka_queue_destroy);
  rd_kafka_NewTopic_t* requests = request.get();
  rd_kafka_CreateTopics(client.get(), &requests, 1, nullptr, replies.get());
  const auto reply = own(rd_kafka_queue_poll(replies.get(), -1), rd_kafka_event_destroy);
  check(rd_kafka_event_error(reply.get()), topic);
  std::size_t count = 0;
  const auto* results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply.get()), &count);
  check(rd_kafka_topic_result_error(results[0]), topic);
  await_partitions(client.get(), topic);
}

void await_topic(const std::string& topic) {
  await_partitions(open_client(RD_KAFKA_PRODUCER).get(), topic);
}

std::vector<Replicas> list_replicas(const std::string& brokers) {
  const Client client = open_client(RD_KAFKA_PRODUCER, {{"bootstrap.servers", brokers.c_str()}});
  const rd_kafka_metadata_t* found = nullptr;
  if (rd_kafka_metadata(client.get(), 1, nullptr, &found, 5000) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    return {};
  }
  const auto metadata = own(found, rd_kafka_metadata_destroy);
  std::vector<Replicas> all;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    for (const auto& partition : std::span(topic.partitions, topic.partition_cnt)) {
      all.push_back({partition.leader,
                     {partition.replicas, partition.replicas + partition.replica_cnt},
                     {partition.isrs, partition.isrs + partition.isr_cnt}});
    }
  }
  return all;
}

TopicWriter::TopicWriter(std::string topic)
    : topic_(std::move(topic)),
      producer_(open_client(RD_KAFKA_PRODUCER, {{"enable.idempotence", "true"}})) {}

void TopicWriter::write(const std::vector<Message>& messages) {
  const auto handle =
      own(rd_kafka_topic_new(producer_.get(), topic_.c_str(), nullptr), rd_kafka_topic_destroy);
  for (const auto& [key, value] : messages) {
    if (rd_kafka_produce(handle.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY,
                         value ? const_cast<char*>(value->data()) : nullptr,
                         value ? value->size() : 0, key.data(), key.size(), nullptr) != 0) {
      check(rd_kafka_last_error(), topic_);
    }
  }
  check(rd_kafka_flush(producer_.get(), kTimeoutMs), topic_);
}

TopicReader::TopicReader(std::string topic, const ReadOptions& options)
    : topic_(std::move(topic)),
      consumer_(open_client(
          RD_KAFKA_CONSUMER,
          {{"group.id", "weir-test-reader"},
           {"isolation.level", options.uncommitted ? "read_uncommitted" : "read_committed"},
           {"auto.offset.reset", "error"},
           {"enable.auto.commit", "false"},
           {"enable.partition.eof", "true"},
           {"fetch.wait.max.ms", std::to_string(options.fetch_wait.count()).c_str()}})) {
  const std::int32_t partitions = await_partitions(consumer_.get(), topic_);
  next_offsets_.resize(partitions);
  const auto assignment =
      own(rd_kafka_topic_partition_list_new(partitions), rd_kafka_topic_partition_list_destroy);
  for (std::int32_t p = 0; p < partitions; ++p) {
    rd_kafka_topic_partition_list_add(assignment.get(), topic_.c_str(), p)->offset = 0;
  }
  check(rd_kafka_assign(consumer_.get(), assignment.get()), topic_);
}

const std::vector<Message>& TopicReader::poll() {
  while (const auto message =
             own(rd_kafka_consumer_poll(consumer_.get(), 0), rd_kafka_message_destroy)) {
    if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      next_offsets_.at(message->partition) = message->offset;
      continue;
    }
    check(message->err, topic_);
    next_offsets_.at(message->partition) = message->offset + 1;
    Message& kept = messages_.emplace_back(Message{.key = text(message->key, message->key_len)});
    if (message->payload != nullptr) kept.value = text(message->payload, message->len);
  }
  return messages_;
}

const std::vector<Message>& TopicReader::read_to_end() {
  // The high watermark, so that an open transaction cannot hide what was committed behind it.
  const Client uncommitted =
      open_client(RD_KAFKA_CONSUMER, {{"isolation.level", "read_uncommitted"}});
  for (std::int32_t p = 0; p < std::ssize(next_offsets_); ++p) {
    const std::int64_t end = await_end(uncommitted.get(), topic_, p);
    await("the end of " + topic_, [&] {
      poll();
      return next_offsets_[p] >= end;
    });
  }
  return messages_;
}

}  // namespace weir::live
