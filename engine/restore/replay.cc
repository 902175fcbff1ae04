#include "engine/restore/replay.h"

#include <algorithm>
#include <utility>

namespace weir::engine {
namespace {

// A catch-up shorter than this never queues behind other restores.
constexpr std::int64_t kBulkOffsets = 10'000;

// A missed deletion takes two offsets, with its commit marker.
bool may_have_missed_deletions(NextOffset next, NextOffset end) {
  return end.value - next.value > 1;
}

// The margin is for the time that a fetch takes to get from the broker to the disk.
bool outlived_tombstones(const state::CopyPosition& position, const Changelog& changelog,
                         Timestamp now) {
  return now - position.caught_up_at > changelog.tombstone_lifetime * 3 / 4;
}

}  // namespace

bool lease_all(state::LocalState& state, std::span<const std::string> stores, Partition partition,
               std::vector<std::unique_ptr<state::Copy>>& copies) {
  while (copies.size() < stores.size()) {
    auto copy = state.try_lease({stores[copies.size()], partition});
    if (!copy) return false;
    copies.push_back(std::move(copy));
  }
  return true;
}

const char* why_unusable(const state::CopyPosition& position, const Changelog& changelog,
                         log::Watermarks extent, Timestamp now) {
  if (position.incarnation != changelog.incarnation) return "it is of another changelog";
  if (position.next > extent.end) return "it is ahead of its changelog";
  if (position.next < extent.start) return "its changelog now starts later";
  if (may_have_missed_deletions(position.next, extent.end) &&
      outlived_tombstones(position, changelog, now)) {
    return "deletions that it missed may have been compacted away";
  }
  return nullptr;
}

Replay::Replay(const Services& services, state::Copy& copy, log::Watermarks extent,
               Timestamp seen_at, Until until)
    : services_(&services),
      copy_(&copy),
      changelog_(&services.deployment.changelogs.at(copy.id().store)),
      until_(until),
      position_{changelog_->incarnation, extent.start, seen_at},
      end_(extent.end),
      end_seen_at_(seen_at),
      writes_(MemoryShares(services.settings.config).restore_batch) {
  if (const std::optional<state::CopyPosition> stored = copy.position()) {
    if (const char* reason = why_unusable(*stored, *changelog_, extent, seen_at)) {
      services.logger(LogLevel::kWarning, "rebuilding the local copy of {}: {}",
                      describe(TopicPartition{changelog_->topic, copy.id().partition}), reason);
      copy.wipe();
    } else {
      position_.next = stored->next;
      if (may_have_missed_deletions(stored->next, end_)) position_ = *stored;
    }
  }
  taken_ = position_.next;
  note_if_complete();
}

void Replay::aim_at(NextOffset end, Timestamp seen_at) {
  if (!reached_end() || outlived_tombstones(position_, *changelog_, seen_at)) return;
  end_ = end;
  end_seen_at_ = seen_at;
  note_if_complete();
  // Or the copy of a quiet changelog would look ancient after a restart.
  const std::optional<state::CopyPosition>& stored = copy_->position();
  if (reached_end() &&
      (!stored || seen_at - stored->caught_up_at > changelog_->tombstone_lifetime / 8)) {
    write();
  }
}

log::Outcome<bool> Replay::step(log::Consumer& consumer, bool may_start_bulk_read) {
  const TopicPartition source{changelog_->topic, copy_->id().partition};
  if (outlived_tombstones(position_, *changelog_, services_->clock.now())) {
    return log::Failure{log::Fault::kRetriable,
                        "reading " + describe(source) +
                            " has fallen behind by most of the topic's delete.retention.ms"};
  }
  if (!feed_) {
    if (remaining() >= kBulkOffsets && !may_start_bulk_read) return false;
    auto opened = consumer.open(source, taken_);
    if (!opened) return opened.error();
    feed_ = *std::move(opened);
    in_bulk_ = remaining() >= kBulkOffsets;
  }

  const NextOffset next =
      writes_.take_from(*feed_, until_ == Until::kEnd ? std::optional(end_) : std::nullopt);
  if (next <= taken_) {
    if (const log::Failure* failure = feed_->failure()) return *failure;
    return false;
  }
  taken_ = next;
  in_bulk_ = in_bulk_ && remaining() >= kBulkOffsets;
  if (!in_bulk_ || writes_.full()) write();
  if (until_ == Until::kEnd && reached_end()) feed_.reset();
  return true;
}

std::int64_t Replay::remaining() const {
  NextOffset end = end_;
  if (until_ == Until::kDropped && feed_) end = std::max(end, feed_->known_end().value_or(end));
  return std::max<std::int64_t>(0, end.value - taken_.value);
}

void Replay::note_if_complete() {
  if (reached_end()) complete_at_ = position_.caught_up_at = end_seen_at_;
}

void Replay::write() {
  const std::unique_ptr<state::Disk::Batch> batch = services_->local_state.disk().batch();
  writes_.stage(*copy_, *batch);
  position_.next = taken_;
  note_if_complete();
  copy_->advance(*batch, position_);
  batch->apply();
}

}  // namespace weir::engine
