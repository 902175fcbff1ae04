#include "engine/cut/mark.h"

#include <algorithm>

#include "engine/cut/mark.pb.h"

namespace weir::engine {

std::string encode_mark(const CommitMark& mark) {
  format::Mark stored;
  stored.set_commit(mark.commit.value);
  stored.set_position(mark.position);
  stored.set_position_bytes(mark.position_bytes);
  stored.set_source_time_ms(mark.source_time.time_since_epoch().count());
  stored.set_state(static_cast<std::uint32_t>(mark.state));
  return stored.SerializeAsString();
}

std::optional<CommitMark> decode_mark(Bytes bytes) {
  format::Mark stored;
  if (!stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !stored.has_commit()) {
    return std::nullopt;
  }
  const auto state = std::min(stored.state(), static_cast<std::uint32_t>(TableState::kDegraded));
  return CommitMark{.commit = {stored.commit()},
                    .position = stored.position(),
                    .position_bytes = stored.position_bytes(),
                    .source_time = Timestamp(Duration(stored.source_time_ms())),
                    .state = static_cast<TableState>(state)};
}

}  // namespace weir::engine
