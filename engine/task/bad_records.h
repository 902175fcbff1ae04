#pragma once

#include <cstdint>
#include <string>

#include <weir/progress.h>
#include <weir/record.h>
#include <weir/result.h>

#include "engine/services.h"
#include "engine/task/outputs.h"

namespace weir::engine {

/// A record whose processing threw, and has been undone.
struct Casualty {
  const RawRecord* record = nullptr;  ///< Null if it cannot be turned into bytes.
  const Origin* origin = nullptr;     ///< Null if it came of no input record.
  std::string step;
  std::string reason;
  bool is_input = false;  ///< Whether it is the very record at `origin`, and so can be replayed.
};

/// A worker's bad-record policy.
class BadRecords {
 public:
  BadRecords(const Services& services, Outputs& outputs, Counts& counts)
      : services_(services), outputs_(outputs), counts_(counts) {}

  /// Skips or dead-letters the record. An error means that the application has to stop.
  Status handle(const Casualty& casualty);

 private:
  Status dead_letter(const Casualty& casualty, const RawRecord& record);

  const Services& services_;
  Outputs& outputs_;
  Counts& counts_;
};

}  // namespace weir::engine
