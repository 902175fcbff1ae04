// Owning pointers for librdkafka's objects, and other small bridges to its C API.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>

#include <librdkafka/rdkafka.h>

#include <weir/types.h>

#include "engine/log/log.h"

namespace weir::log::kafka {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<Destroy>>;

using ConfPtr = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using ErrorPtr = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using EventPtr = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using MessagePtr = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using MetadataPtr = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;
using QueuePtr = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using TopicPtr = Owned<rd_kafka_topic_t, rd_kafka_topic_destroy>;

using Code = rd_kafka_resp_err_t;
inline constexpr Code kNoError = RD_KAFKA_RESP_ERR_NO_ERROR;

/// A version as rd_kafka_version() gives it, taking in its pre-releases.
constexpr int version(int major, int minor, int patch) {
  return (((((major * 256) + minor) * 256) + patch) * 256);
}

inline auto elements_of(const rd_kafka_topic_partition_list_t& list) {
  return std::span{list.elems, static_cast<std::size_t>(list.cnt)};
}

inline TopicPartition place_of(const rd_kafka_topic_partition_t& element) {
  return {element.topic, {element.partition}};
}

class PartitionList {
 public:
  rd_kafka_topic_partition_t& add(const TopicPartition& place,
                                  std::int64_t offset = RD_KAFKA_OFFSET_INVALID) {
    auto& element =
        *rd_kafka_topic_partition_list_add(get(), place.topic.c_str(), place.partition.value);
    element.offset = offset;
    return element;
  }

  void add(const TopicPartition& place, const Checkpoint& checkpoint) {
    auto& element = add(place, checkpoint.next.value);
    if (checkpoint.metadata.empty()) return;
    element.metadata_size = checkpoint.metadata.size();
    element.metadata = rd_kafka_mem_malloc(nullptr, element.metadata_size);  // The list frees it.
    checkpoint.metadata.copy(static_cast<char*>(element.metadata), element.metadata_size);
  }

  rd_kafka_topic_partition_list_t* get() const { return list_.get(); }
  auto elements() const { return elements_of(*list_); }

 private:
  Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> list_{
      rd_kafka_topic_partition_list_new(0)};
};

class Deadline {
 public:
  explicit Deadline(Duration after) : at_(std::chrono::steady_clock::now() + after) {}

  Duration left() const {
    return std::max(std::chrono::ceil<Duration>(at_ - std::chrono::steady_clock::now()),
                    Duration::zero());
  }
  bool passed() const { return left() == Duration::zero(); }
  /// As a librdkafka timeout. Never zero, which some calls take for no limit.
  int timeout() const { return static_cast<int>(std::max(left(), Duration{1}).count()); }

 private:
  std::chrono::steady_clock::time_point at_;
};

}  // namespace weir::log::kafka
