#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <boost/json/object.hpp>

#include "bench/versus/job.h"
#include "bench/versus/report.h"
#include "bench/versus/runner.h"

namespace weir::bench {

/// What bench/run was asked for.
struct Rules {
  std::string brokers;
  Terms terms;
  std::int32_t partitions = 4;
  bool quick = false;
  std::optional<std::int64_t> records;
  int rounds = 3;
  std::string only;
  std::optional<std::int64_t> heap_mib;
  std::optional<bool> transactional_stores;
};

/// Races the contenders at each of a match's jobs, and judges the outcome.
boost::json::object compare(const Match& match, const Rules& rules, Report& report);

/// Races Kafka Streams alone, in each size of heap, with transactional stores and without.
boost::json::object calibrate(const Match& match, const Rules& rules, Report& report);

/// Races Weir alone: with more input, workers and partitions, with quick commits, and idle.
boost::json::object scale(const Rules& rules, Report& report);

}  // namespace weir::bench
