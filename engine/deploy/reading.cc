#include "engine/deploy/reading.h"

#include <fmt/core.h>

#include "engine/actor.h"

namespace weir::engine {

log::Outcome<> read_stretch(log::Log& log, const TopicPartition& source, log::Watermarks stretch,
                            detail::FunctionRef<log::Outcome<>(const log::Message&)> visit) {
  constexpr Duration kLongestWait{10'000};
  if (stretch.start >= stretch.end) return {};

  Bell bell;
  const auto consumer = log.consumer(log::ReadPattern::kControl, bell.ringer());
  const auto opened = consumer->open(source, stretch.start);
  if (!opened) return opened.error();
  log::Feed& feed = **opened;

  const SystemClock clock;
  Instant deadline = clock.instant() + kLongestWait;
  while (feed.position() < stretch.end) {
    if (const log::Message* message = feed.peek()) {
      if (message->offset.before() >= stretch.end) break;
      if (log::Outcome<> visited = visit(*message); !visited) return visited;
      feed.pop();
      deadline = clock.instant() + kLongestWait;
    } else if (feed.position() < stretch.end) {
      if (feed.failure() != nullptr) return *feed.failure();
      if (log::Outcome<> served = consumer->serve(); !served) return served;
      if (clock.instant() > deadline) {
        return log::Failure{
            log::Fault::kRetriable,
            fmt::format("topic {} cannot be read to its end: its broker does not answer, or a "
                        "transaction is open on it",
                        source.topic)};
      }
      bell.sleep(Duration{10});
    }
  }
  return {};
}

}  // namespace weir::engine
