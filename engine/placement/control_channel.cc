#include "engine/placement/control_channel.h"

#include <cstddef>
#include <span>
#include <utility>

namespace weir::engine {

ControlChannel::ControlChannel(log::Log& log, std::string topic, log::Waker waker)
    : log_(log), topic_{std::move(topic), {0}}, waker_(std::move(waker)) {}

log::Outcome<> ControlChannel::start() {
  const auto marks = log_.admin()->watermarks(std::span(&topic_, 1));
  if (!marks) return marks.error();
  position_ = marks->front().end;
  return {};
}

log::Outcome<std::vector<std::string>> ControlChannel::read() {
  constexpr std::size_t kMostAtOnce = 512;
  if (!consumer_) consumer_ = log_.consumer(log::ReadPattern::kControl, waker_);
  if (!feed_) {
    auto feed = consumer_->open(topic_, position_.value());
    if (!feed) return reader_failed(feed.error());
    feed_ = std::move(*feed);
  }
  if (const auto served = consumer_->serve(); !served) return reader_failed(served.error());

  std::vector<std::string> values;
  while (values.size() < kMostAtOnce) {
    const log::Message* message = feed_->peek();
    if (message == nullptr) break;
    values.emplace_back(message->record.value.value_or(""));
    position_ = message->offset.after();
    feed_->pop();
  }
  if (values.empty() && feed_->failure() != nullptr) return reader_failed(*feed_->failure());
  return values;
}

log::Failure ControlChannel::reader_failed(log::Failure failure) {
  if (failure.fault == log::Fault::kRetriable) return failure;
  if (failure.fault == log::Fault::kOutOfRange) position_.reset();
  feed_.reset();
  consumer_.reset();
  return failure;
}

void ControlChannel::write(std::string value) { outbox_.push_back(std::move(value)); }

log::Outcome<> ControlChannel::deliver(Timestamp now) {
  // It is made before there is anything to send, so that the first report finds it connected.
  if (!producer_) producer_ = log_.producer();
  if (outbox_.empty()) return {};

  const auto failed = [&](log::Failure failure) {
    producer_.reset();
    sent_ = 0;
    return failure;
  };
  for (; sent_ < outbox_.size(); ++sent_) {
    const auto sent = producer_->send(topic_, {.key = "", .value = outbox_[sent_], .time = now});
    if (!sent) return failed(sent.error());
  }
  const auto acknowledged = producer_->flush(Duration::zero());
  if (!acknowledged) return failed(acknowledged.error());
  if (*acknowledged) drop_unsent();
  return {};
}

void ControlChannel::drop_unsent() {
  outbox_.clear();
  sent_ = 0;
}

}  // namespace weir::engine
