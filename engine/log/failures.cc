#include "engine/log/failures.h"

#include <fmt/core.h>

namespace weir::log {

std::string name_of(const TopicPartition& place) {
  return fmt::format("{}[{}]", place.topic, place.partition.value);
}

Failure no_such_topic(std::string_view topic) {
  return {Fault::kPermanent,
          fmt::format("topic {} does not exist: create it, or correct its name", topic)};
}

Failure no_such_partition(const TopicPartition& place) {
  return {Fault::kPermanent,
          fmt::format("{} does not exist: create the topic with enough partitions, or correct its "
                      "name",
                      name_of(place))};
}

Failure already_open(const TopicPartition& place) {
  return {Fault::kClientDead, name_of(place) + " was opened twice on one consumer"};
}

Failure out_of_range(const TopicPartition& place, NextOffset offset) {
  return {Fault::kOutOfRange,
          fmt::format("offset {} is no longer, or not yet, in {}", offset.value, name_of(place))};
}

Failure too_large(const TopicPartition& to, std::size_t size, std::size_t limit) {
  return {Fault::kPermanent,
          fmt::format("a record of {} bytes for {} is over the limit of {}: raise the property "
                      "message.max.bytes and the topic's max.message.bytes",
                      size, name_of(to), limit)};
}

}  // namespace weir::log
