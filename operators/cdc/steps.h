// The operators behind gather.h, dedup.h and outbox.h. The DSL gives them their inputs.
#pragma once

#include <string>

#include <weir/gather.h>
#include <weir/graph.h>
#include <weir/record.h>

namespace weir::cdc {

/// From TransactionChunk to Family. Parents with too many children leave by kOversized.
OperatorSpec gather_operator(const std::string& name, GatherOptions options);
inline constexpr Port kOversized{1};
/// Makes a bad record of each of those.
OperatorSpec refuse_oversized_operator(const std::string& name, const GatherOptions& options);

/// A record's time and origin, kept beyond the call that received it.
struct Provenance {
  Timestamp time{};
  std::string topic{};  ///< Empty if the record had no origin.
  Partition partition{};
  Offset offset{};

  static Provenance of(const AnyRecord& record) {
    if (record.origin == nullptr) return {record.time};
    const auto& [topic, partition, offset] = *record.origin;
    return {record.time, std::string(topic), partition, offset};
  }

  /// Forwards a record that comes of that one. An empty key is none.
  void forward(Context& context, const Row& key, const void* value, Port output = {}) const {
    const Origin origin{topic, partition, offset};
    context.forward({.key = key.empty() ? nullptr : &key,
                     .value = value,
                     .time = time,
                     .origin = topic.empty() ? nullptr : &origin},
                    output);
  }
};

}  // namespace weir::cdc
