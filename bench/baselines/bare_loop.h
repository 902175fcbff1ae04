#pragma once

#include <cstdint>
#include <string>

#include <weir/types.h>

#include "bench/harness/workload.h"

namespace weir::bench {

struct CopyJob {
  std::string brokers;
  std::string group;
  std::string input;
  std::string output;
  std::int32_t partitions = 0;
  std::int64_t records = 0;
  Duration commit_interval{};
};

/// Copies a topic in transactions, with librdkafka alone and as fast as we could make it go. It
/// does less than Weir: it joins no group, hashes no keys, and neither orders by time nor copies
/// headers.
void copy_with_bare_librdkafka(const CopyJob& job, Meter& meter);

}  // namespace weir::bench
