#include "tools/topic_extent.h"

#include <cstddef>
#include <utility>

#include "engine/deploy/reading.h"

namespace weir::tools {

log::Outcome<TopicExtent> TopicExtent::of(log::Log& log, const TopicInfo& topic) {
  TopicExtent extent(log);
  for (Partition each; each.value < topic.partitions; ++each.value) {
    extent.partitions_.push_back({topic.name, each});
  }
  auto marks = log.admin()->watermarks(extent.partitions_);
  if (!marks) return marks.error();
  extent.marks_ = *std::move(marks);
  return extent;
}

log::Outcome<> TopicExtent::read(Visitor visit) const {
  for (std::size_t i = 0; i < partitions_.size(); ++i) {
    log::Outcome<> read = engine::read_stretch(
        *log_, partitions_[i], marks_[i],
        [&](const log::Message& message) { return visit(partitions_[i], message); });
    if (!read) return read;
  }
  return {};
}

}  // namespace weir::tools
