// Both ends of a repartition topic's protocol. See docs/formats/internal-topics.md.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <weir/processor.h>

namespace weir::engine {

/// Sends records by key and, before each commit, a frontier that has advanced to every partition.
std::unique_ptr<Operator> make_repartition_writer(Context& context, const std::string& topic,
                                                  std::int32_t partitions, bool keyless_to_all);

struct FrontierRecord {
  Partition sender;
  CommitNumber frontier;
  std::optional<CommitMark> mark;
};

/// None for an ordinary record.
std::optional<FrontierRecord> as_frontier(const RawRecord& record);

}  // namespace weir::engine
