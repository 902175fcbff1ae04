#include "engine/restore/replay.h"

#include <algorithm>
#include <utility>

namespace weir::engine {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{2} << 20U;
constexpr std::size_t kBytesPerWrite = 16;

}  // namespace

const char* why_unusable(const state::CopyPosition& position, const Changelog& changelog,
                         log::Watermarks extent, Timestamp now) {
  if (position.incarnation != changelog.incarnation) return "it is of another changelog";
  if (position.next > extent.end) return "it is ahead of its changelog";
  if (position.next < extent.start) return "its changelog now starts later";
  // A missed deletion takes two offsets, with its commit marker. The margin is for the replay.
  const bool may_have_missed_any = extent.end.value - position.next.value > 1;
  if (may_have_missed_any && now - position.caught_up_at > changelog.tombstone_lifetime * 3 / 4) {
    return "deletions that it missed may have been compacted away";
  }
  return nullptr;
}

NextOffset stage_fetched(log::Feed& feed, state::Copy& copy, state::Disk::Batch& batch,
                         std::optional<NextOffset> end) {
  for (std::size_t bytes = 0;;) {
    // The last offset is seldom a record, so it is the position that has to reach the end.
    const log::Message* message = feed.peek();
    const NextOffset next = message != nullptr ? message->offset.before() : feed.position();
    if (end && next >= *end) return *end;
    if (message == nullptr || bytes >= kBatchBytes) return next;

    const RawRecord& record = message->record;
    if (record.key) copy.stage(batch, {*record.key, record.value});
    bytes += kBytesPerWrite + record.key.value_or("").size() + record.value.value_or("").size();
    feed.pop();
  }
}

Replay::Replay(const Services& services, state::Copy& copy, log::Watermarks extent)
    : services_(&services), copy_(&copy), end_(extent.end) {
  const Changelog& changelog = services.deployment.changelogs.at(copy.id().store);
  const Timestamp now = services.clock.now();
  changelog_ = {changelog.topic, copy.id().partition};
  position_ = {changelog.incarnation, extent.start, now};

  const std::optional<state::CopyPosition> stored = copy.position();
  if (!stored) return;
  if (const char* reason = why_unusable(*stored, changelog, extent, now)) {
    services.logger(LogLevel::kWarning, "rebuilding the local copy of {}: {}", describe(changelog_),
                    reason);
    copy.wipe();
  } else {
    position_ = *stored;
  }
}

log::Outcome<bool> Replay::step(log::Consumer& consumer) {
  if (!feed_) {
    auto opened = consumer.open(changelog_, position_.next);
    if (!opened) return opened.error();
    feed_ = *std::move(opened);
  }

  const std::unique_ptr<state::Disk::Batch> batch = services_->local_state.disk().batch();
  const NextOffset next = stage_fetched(*feed_, *copy_, *batch, end_);
  if (next <= position_.next) {
    if (const log::Failure* failure = feed_->failure()) return *failure;
    return false;
  }

  position_.next = next;
  if (next == end_) {
    position_.caught_up_at = services_->clock.now();
    feed_.reset();
  }
  copy_->advance(*batch, position_);
  batch->apply();
  return true;
}

}  // namespace weir::engine
