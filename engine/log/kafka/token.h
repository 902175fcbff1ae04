#pragma once

#include <optional>

#include "engine/log/kafka/handles.h"
#include "engine/log/log.h"

namespace weir::log::kafka {

/// A consumer's group metadata, which the broker checks when a transaction commits offsets.
class GroupToken final : public Token {
 public:
  explicit GroupToken(rd_kafka_consumer_group_metadata_t* owned) : metadata_(owned) {}

  const rd_kafka_consumer_group_metadata_t* get() const { return metadata_.get(); }

  /// Nothing if the token has no generation or no member id. The broker checks neither then, so a
  /// zombie could commit with it.
  std::optional<Generation> generation() const;

 private:
  Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> metadata_;
};

}  // namespace weir::log::kafka
