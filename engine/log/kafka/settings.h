#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <weir/result.h>

#include "engine/log/kafka.h"

namespace weir::log::kafka {

/// What a librdkafka client is for.
enum class Role : std::uint8_t {
  kAdmin,
  kMember,
  kBusyReader,     ///< Fetches inputs that are behind, and never waits long for any of them.
  kRestoreReader,  ///< The same for changelogs, in larger fetches.
  kIdleReader,     ///< Fetches partitions that are caught up, in long polls.
  kProducer,
  kTransactionalProducer,
};

/// In the order in which to set them, because some properties have two names.
using PropertyList = std::vector<std::pair<std::string, std::string>>;

/// A partition is fetched again when fewer than this many bytes, and records, are waiting.
inline constexpr std::size_t kRefillBytes = std::size_t{256} << 10U;
inline constexpr std::size_t kRefillRecords = 1000;

/// Refuses a librdkafka, or a user's property, with which Weir could not keep its promises.
Status check_library(int found);
Status check_options(const KafkaOptions& options);

/// Weir's defaults, then the user's properties, then what Weir depends on.
PropertyList properties_for(Role role, const KafkaOptions& options);

/// The producers' message.max.bytes.
std::size_t max_message_bytes(const KafkaOptions& options);
/// The values of those properties that are passwords, keys or tokens.
std::vector<std::string> secrets_in(const Properties& properties);

}  // namespace weir::log::kafka
