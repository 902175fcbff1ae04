#include "engine/log/partitioner.h"

#include <librdkafka/rdkafka.h>

#include <weir/detail/check.h>

namespace weir::log {

Partition partition_of(Bytes key, std::int32_t partitions) {
  detail::check(partitions > 0, "a topic has at least one partition");
  // Unlike its "random" sibling, this partitioner never looks at the topic handle.
  return {rd_kafka_msg_partitioner_murmur2(nullptr, key.data(), key.size(), partitions, nullptr,
                                           nullptr)};
}

}  // namespace weir::log
