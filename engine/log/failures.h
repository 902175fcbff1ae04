// The limits and messages that both forms of the log share.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <weir/record.h>
#include <weir/types.h>

#include "engine/log/log.h"

namespace weir::log {

/// librdkafka's default message.max.bytes, which is a little under the broker's.
inline constexpr std::size_t kDefaultMessageBytes = 1'000'000;
/// What is set aside of that for the framing of a batch, a record and its headers.
inline constexpr std::size_t kFramingBytes = 512;

/// What counts against Log::max_record_bytes().
inline std::size_t size_of(const RawRecord& record) {
  std::size_t size = record.key.value_or(Bytes{}).size() + record.value.value_or(Bytes{}).size();
  for (const Header& header : record.headers) {
    size += header.name.size() + header.value.value_or(Bytes{}).size();
  }
  return size;
}

/// As in "orders[3]".
std::string name_of(const TopicPartition& place);

Failure no_such_topic(std::string_view topic);
Failure no_such_partition(const TopicPartition& place);
Failure already_open(const TopicPartition& place);
Failure out_of_range(const TopicPartition& place, NextOffset offset);
Failure too_large(const TopicPartition& to, std::size_t size, std::size_t limit);

}  // namespace weir::log
