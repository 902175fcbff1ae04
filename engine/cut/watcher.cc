#include "engine/cut/watcher.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/cut/board.h"

namespace weir::engine {

CutWatcher::CutWatcher(const Services& services)
    : services_(services), topic_{services.settings.names().cut(), {0}}, admin_(services.log) {}

Result<bool> CutWatcher::step() {
  if (!backoff_.ready(services_.clock.instant())) return false;
  const log::Outcome<bool> worked = read();
  if (worked) {
    backoff_.succeeded();
    return *worked;
  }
  const auto& [fault, message] = worked.error();
  if (fault == log::Fault::kPermanent) return Error{message};
  services_.logger(LogLevel::kWarning, "cannot follow the cut: {}", message);
  backoff_.failed(services_.clock.instant());
  if (fault != log::Fault::kRetriable) {
    feed_.reset();
    consumer_.reset();
  }
  return false;
}

log::Outcome<> CutWatcher::open() {
  const auto extents = admin_.watermarks({&topic_, 1});
  if (!extents) return extents.error();
  if (!consumer_) consumer_ = services_.log.consumer(log::ReadPattern::kControl, bell().ringer());
  auto feed = consumer_->open(topic_, extents->front().start);
  if (!feed) return feed.error();
  feed_ = *std::move(feed);
  present_ = extents->front().end;
  return {};
}

log::Outcome<bool> CutWatcher::read() {
  constexpr int kMostAtOnce = 512;
  if (!feed_) {
    if (log::Outcome<> opened = open(); !opened) return opened.error();
  }
  if (log::Outcome<> served = consumer_->serve(); !served) return served.error();

  int taken = 0;
  for (; taken < kMostAtOnce; ++taken) {
    const log::Message* message = feed_->peek();
    if (message == nullptr) break;
    const RawRecord& record = message->record;
    auto report =
        parse_lane_report(record.value ? record.key.value_or("") : "", record.value.value_or(""));
    if (!report) {
      throw Fatal(fmt::format("cannot read offset {} of topic {}: {}", message->offset.value,
                              topic_.topic, report.error().message));
    }
    if (*report) keep(std::move(**report));
    feed_->pop();
  }
  if (taken == 0 && feed_->failure() != nullptr) return *feed_->failure();

  if (!unshown_.empty() && feed_->position() >= present_) {
    services_.cuts.take(unshown_);
    unshown_.clear();
  }
  return taken > 0;
}

void CutWatcher::keep(LaneReport report) {
  std::erase_if(unshown_, [&](const LaneReport& older) { return older.lane == report.lane; });
  unshown_.push_back(std::move(report));
}

}  // namespace weir::engine
