// The options of Debezium's EventRouter, checked and given types.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/outbox.h>
#include <weir/result.h>

namespace weir::cdc {

/// One entry of `table.fields.additional.placement`.
struct Placement {
  enum class Target : std::uint8_t { kHeader, kEnvelope, kPartition };

  std::string column{};
  Target target = Target::kHeader;
  std::string alias{};
};

enum class OnUpdate : std::uint8_t { kWarn, kError, kFatal };

/// Immutable once parsed, and safe to share between threads.
struct RouterOptions {
  std::string id_column{};
  std::string key_column{};  ///< Empty for a random key.
  std::string payload_column{};
  std::string timestamp_column{};  ///< Empty for the time of the commit.
  std::string route_column{};
  /// From the value of `route_column`. It may throw if the expression is too costly to match.
  std::function<std::string(std::string_view)> topic_of{};
  std::vector<Placement> placements{};
  bool ignore_missing_placements = false;
  bool tombstone_on_empty_payload = false;
  bool expand_payload = false;
  bool keep_nulls = false;
  bool keep_empty_arrays = false;
  OnUpdate on_update = OnUpdate::kWarn;

  static Result<RouterOptions> parse(const OutboxOptions& options);
};

}  // namespace weir::cdc
