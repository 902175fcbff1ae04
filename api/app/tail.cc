#include "api/app/tail.h"

#include <algorithm>

namespace weir::app {

Tail::Tail(log::EmbeddedCluster& cluster)
    : log_(cluster.connect({.group = "weir.tail"})),
      admin_(log_->admin()),
      consumer_(log_->consumer(log::ReadPattern::kInput, [] {})) {}

// No mishap is injected into this connection, so its calls cannot fail.
std::vector<TopicInfo> Tail::topics() { return *admin_->topics(); }

void Tail::read(const TopicInfo& topic, Visitor visit) {
  for (TopicPartition place{topic.name, {}}; place.partition.value < topic.partitions;
       ++place.partition.value) {
    const log::Watermarks extent = admin_->watermarks({&place, 1})->front();
    NextOffset& next = positions_[place];
    next = std::max(next, extent.start);
    if (next >= extent.end) continue;

    const std::unique_ptr<log::Feed> feed = *consumer_->open(place, next);
    for (const log::Message* message = feed->peek(); message != nullptr; message = feed->peek()) {
      visit({place.topic, place.partition, message->offset}, message->record);
      feed->pop();
    }
    next = feed->position();
  }
}

void Tail::trim(const TopicInfo& topic) {
  const auto first = positions_.lower_bound({topic.name, {}});
  const auto last = positions_.lower_bound({topic.name, {topic.partitions}});
  detail::check(admin_->delete_before({first, last}).ok(), "an output topic can be trimmed");
}

}  // namespace weir::app
