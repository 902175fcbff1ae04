// The operators behind gather.h, dedup.h and outbox.h. The DSL gives them their inputs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/dedup.h>
#include <weir/gather.h>
#include <weir/graph.h>
#include <weir/outbox.h>
#include <weir/record.h>

namespace weir::cdc {

/// From TransactionChunk to Family. Parents with too many children leave by kOversized.
OperatorSpec gather_operator(const std::string& name, GatherOptions options);
inline constexpr Port kOversized{1};
/// Makes a bad record of each of those.
OperatorSpec refuse_oversized_operator(const std::string& name, const GatherOptions& options);

/// Which snapshot rows pass.
enum class Reads : std::uint8_t { kAll, kInitialOnce };
/// The reason under which the others are counted.
inline constexpr std::string_view kSnapshotRow = "snapshot row";
/// From Change to Change. Its input must come straight from the connector's topics.
OperatorSpec dedup_by_position_operator(const std::string& name, DedupOptions options, Reads reads);

bool is_of_outbox(const Change& change, const OutboxOptions& options);
/// From TransactionChunk to each Change of the outbox.
OperatorSpec outbox_events_operator(const OutboxOptions& options);
/// From Change to the events' topics. `warning`, if any, is logged whenever it starts.
Result<OperatorSpec> outbox_router_operator(const OutboxOptions& outbox, std::string warning);
/// Takes any input, and stops the program if `store` says that the other way was taken before.
OperatorSpec outbox_way_guard(const std::string& store, bool by_markers);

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
