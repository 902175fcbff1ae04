#include "engine/log/kafka/token.h"

#include <cstring>
#include <string>
#include <string_view>

namespace weir::log::kafka {

// Old versions have no accessors. All versions serialise a token as its magic, the generation in
// host order, and then the group's id and the member's, each ended by a zero byte.
std::optional<Generation> GroupToken::generation() const {
  constexpr std::string_view kMagic = "CGMDv2:";
  if (!metadata_) return std::nullopt;
  void* buffer = nullptr;
  std::size_t size = 0;
  if (const ErrorPtr error{rd_kafka_consumer_group_metadata_write(get(), &buffer, &size)}) {
    return std::nullopt;
  }
  const std::string bytes{static_cast<const char*>(buffer), size};
  rd_kafka_mem_free(nullptr, buffer);
  detail::check(bytes.starts_with(kMagic), "librdkafka writes group metadata in a known format");

  Generation generation;
  std::memcpy(&generation.value, &bytes[kMagic.size()], sizeof generation.value);
  const std::size_t member_id = bytes.find('\0', kMagic.size() + sizeof generation.value) + 1;
  if (generation.value < 0 || bytes[member_id] == '\0') return std::nullopt;
  return generation;
}

}  // namespace weir::log::kafka
