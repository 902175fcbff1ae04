#include "engine/restore/global_copy.h"

#include <algorithm>
#include <utility>

#include <absl/strings/numbers.h>

#include "engine/restore/replay.h"

namespace weir::engine {

GlobalCopy::GlobalCopy(const Services& services, RestoreClients& clients, std::string topic)
    : services_(services),
      clients_(clients),
      topic_(std::move(topic)),
      values_(services.local_state.try_lease(global_copy_id(topic_))) {}

// Takes up the partitions that it has no lane for: all of them at the start, and later new ones.
log::Outcome<> GlobalCopy::survey() {
  const std::shared_ptr<const Layout> layout = services_.catalog.layout();
  const auto known = layout->topics.find(topic_);
  const std::int32_t count = known == layout->topics.end() ? 0 : known->second;
  std::vector<TopicPartition> fresh;
  for (auto next = static_cast<std::int32_t>(lanes_.size()); next < count; ++next) {
    fresh.push_back({topic_, {next}});
  }
  if (fresh.empty()) return {};

  const auto extents = clients_.admin().watermarks(fresh);
  if (!extents) return extents.error();
  auto settings = clients_.admin().call([&](log::Admin& admin) { return admin.settings(topic_); });
  if (!settings) return settings.error();
  std::int64_t lifetime_ms = 0;  // If the broker does not say, no old copy is trusted.
  (void)absl::SimpleAtoi((*settings)["delete.retention.ms"], &lifetime_ms);

  const Timestamp now = services_.clock.now();
  const char* distrust = nullptr;
  for (std::size_t index = 0; index < fresh.size(); ++index) {
    auto mark = services_.local_state.try_lease({values_->id().store, fresh[index].partition});
    const log::Watermarks extent = (*extents)[index];
    const auto position = mark->position().value_or(state::CopyPosition{0, extent.start, now});
    if (const char* reason =
            why_unusable(position, {topic_, 0, Duration(lifetime_ms)}, extent, now)) {
      distrust = reason;
    }
    if (mark->position() && !values_->position()) distrust = "its last rebuilding was cut short";
    lanes_.push_back({std::move(mark), position, surveyed_ ? extent.start : extent.end});
  }
  if (distrust != nullptr && !surveyed_) {
    services_.logger(LogLevel::kWarning, "rebuilding the local copy of {}: {}", topic_, distrust);
    values_->wipe();
    const std::unique_ptr<state::Disk::Batch> batch = services_.local_state.disk().batch();
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
      lanes_[index].position = {0, (*extents)[index].start, now};
      lanes_[index].mark->advance(*batch, lanes_[index].position);
    }
    values_->advance(*batch, {});
    batch->apply();
  }
  surveyed_ = true;
  return {};
}

log::Outcome<bool> GlobalCopy::step() {
  if (log::Outcome<> surveyed = survey(); !surveyed) return surveyed.error();
  bool busy = false;
  for (Lane& lane : lanes_) {
    log::Outcome<bool> followed = follow(lane);
    if (!followed) return followed;
    busy |= *followed;
  }
  return busy;
}

log::Outcome<bool> GlobalCopy::follow(Lane& lane) {
  const TopicPartition source{topic_, lane.mark->id().partition};
  if (!lane.feed) {
    auto opened = clients_.consumer().open(source, lane.position.next);
    if (!opened) return opened.error();
    lane.feed = *std::move(opened);
  }

  FetchedWrites writes(MemoryShares(services_.settings.config).restore_batch);
  const NextOffset next = writes.take_from(*lane.feed, std::nullopt);
  if (next <= lane.position.next) {
    const log::Failure* failure = lane.feed->failure();
    if (failure == nullptr) return false;
    if (failure->fault != log::Fault::kOutOfRange) return *failure;
    // Tasks are reading the copy, so it cannot be rebuilt under them.
    return log::Failure{log::Fault::kPermanent,
                        "the global " + describe(source) +
                            " was trimmed or re-created past this instance's copy; start again to "
                            "rebuild the copy"};
  }

  lane.position.next = next;
  if (next >= lane.first_end) lane.position.caught_up_at = services_.clock.now();
  const std::unique_ptr<state::Disk::Batch> batch = services_.local_state.disk().batch();
  writes.stage(*values_, *batch);
  values_->advance(*batch, {});
  lane.mark->advance(*batch, lane.position);
  batch->apply();
  return true;
}

void GlobalCopy::start_over() {
  for (Lane& lane : lanes_) lane.feed.reset();
}

std::int64_t GlobalCopy::remaining() const {
  std::int64_t remaining = 0;
  for (const Lane& lane : lanes_) {
    remaining += std::max<std::int64_t>(0, lane.first_end.value - lane.position.next.value);
  }
  return remaining;
}

}  // namespace weir::engine
