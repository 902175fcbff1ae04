#include "bench/harness/topics.h"

#include <span>
#include <thread>

#include "bench/harness/workload.h"
#include "engine/log/kafka.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

/// Takes what each feed has at hand, or waits a moment if none has any.
void take_or_wait(log::Consumer& consumer, std::span<const std::unique_ptr<log::Feed>> feeds,
                  detail::FunctionRef<void(const RawRecord&)> visit) {
  bool took = false;
  for (const auto& feed : feeds) {
    for (; const log::Message* message = feed->peek(); feed->pop()) {
      visit(message->record);
      took = true;
    }
    if (const log::Failure* failure = feed->failure()) throw std::runtime_error(failure->message);
  }
  if (took) return;
  must(consumer.serve());
  std::this_thread::sleep_for(1ms);
}

}  // namespace

Topics::Topics(const std::string& brokers)
    : log_(must(log::open_kafka({.brokers = brokers,
                                 .group = "bench",
                                 .properties = {{"linger.ms", "20"}},
                                 .deadline = 60s}))),
      admin_(log_->admin()) {}

void Topics::create(const std::string& topic, std::int32_t partitions) {
  must(admin_->create({topic, partitions, {{"retention.ms", "-1"}}}));
}

void Topics::write(const TopicPartition& to, const RawRecord& record) {
  if (!producer_) producer_ = log_->producer();
  must(producer_->send(to, record));
}

void Topics::flush() {
  if (producer_ && !must(producer_->flush(60s))) throw std::runtime_error("the broker is stuck");
}

void Topics::read(const std::string& topic,
                  detail::FunctionRef<void(Partition, const RawRecord&)> visit) {
  const auto consumer = log_->consumer(log::ReadPattern::kRestore, {});
  for (const auto& [place, marks] : extent_of(topic)) {
    const auto feed = must(consumer->open(place, marks.start));
    const Partition partition = place.partition;
    while (feed->position() < marks.end) {
      take_or_wait(*consumer, {&feed, 1},
                   [&](const RawRecord& record) { visit(partition, record); });
    }
  }
}

void Topics::follow(const TopicPartition& place, const std::stop_token& stop,
                    detail::FunctionRef<void(const RawRecord&)> visit) {
  const auto consumer = log_->consumer(log::ReadPattern::kControl, {});
  const auto feed = must(consumer->open(place, {}));
  while (!stop.stop_requested()) take_or_wait(*consumer, {&feed, 1}, visit);
}

void Topics::follow_all(const std::string& topic, const std::stop_token& stop,
                        detail::FunctionRef<void(const RawRecord&)> visit) {
  const auto consumer = log_->consumer(log::ReadPattern::kControl, {});
  std::vector<std::unique_ptr<log::Feed>> feeds;
  for (const auto& [place, marks] : extent_of(topic)) {
    feeds.push_back(must(consumer->open(place, marks.end)));
  }
  while (!stop.stop_requested()) take_or_wait(*consumer, feeds, visit);
}

std::vector<std::string> Topics::names() {
  std::vector<std::string> names;
  for (const TopicInfo& listed : must(admin_->topics())) names.push_back(listed.name);
  return names;
}

void Topics::empty(const std::string& topic) {
  std::map<TopicPartition, NextOffset> ends;
  for (const auto& [place, marks] : extent_of(topic)) ends.emplace(place, marks.end);
  must(admin_->delete_before(ends));
}

std::map<TopicPartition, log::Watermarks> Topics::extent_of(const std::string& topic) {
  std::map<TopicPartition, log::Watermarks> extent;
  for (const TopicInfo& listed : must(admin_->topics())) {
    for (std::int32_t index = 0; listed.name == topic && index < listed.partitions; ++index) {
      const TopicPartition place{topic, {index}};
      extent.emplace(place, must(admin_->watermarks({&place, 1})).front());
    }
  }
  if (extent.empty()) throw std::runtime_error("there is no topic " + topic);
  return extent;
}

}  // namespace weir::bench
