#include "bench/versus/track.h"

#include <algorithm>
#include <future>
#include <stdexcept>
#include <thread>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include "bench/versus/observer.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

double percentile(std::vector<double>& values, std::size_t percent) {
  std::ranges::sort(values);
  return values[values.size() * percent / 100];
}

}  // namespace

Track::Track(Job job, Input input, std::int64_t events)
    : job_(std::move(job)),
      input_(std::move(input)),
      topics_(input_.brokers),
      source_(job_.source(input_)) {
  while (events_ < events) source_->write(events_++);
  source_->flush();
}

Track::~Track() {
  try {
    clear_away(input_.prefix + ".");
  } catch (const std::exception& error) {
    fmt::print(stderr, "the input of {} stays on the broker: {}\n", job_.name, error.what());
  }
}

std::string Track::start(Runner& runner) {
  const std::string run = fmt::format("{}-run{:03}", input_.prefix, ++runs_);
  topics_.create(run, input_.partitions);
  runner.start(run);
  return run;
}

void Track::warm_up(Runner& runner, std::chrono::seconds duration) {
  for (Steady::duration left = duration; left > 1s;) {
    const std::string run = start(runner);
    const Stretch worked = Observer(input_, runner, run).watch_until_done(left);
    left -= std::max<Steady::duration>(worked.time, 1s);
    runner.stop();
    clear_away(run);
  }
}

Lap Track::race(Runner& runner, const Course& course) {
  const std::string run = start(runner);
  Observer observer(input_, runner, run);
  const Stretch backlog = observer.watch_until_done();
  if (backlog.share <= 0) {
    throw std::runtime_error("the run was over too soon to time: give it more --records");
  }
  const double records = backlog.share * static_cast<double>(events_ * job_.records_per_event);
  Lap lap{records / Seconds{backlog.time}.count(), records / Seconds{backlog.cpu}.count(),
          observer.peak_mib()};

  if (job_.prompt && course.live > 0s) {
    std::vector<double> latencies = time_live_events(run, course.live);
    if (latencies.size() >= 200) {
      lap.p50_ms = percentile(latencies, 50);
      lap.p99_ms = percentile(latencies, 99);
    }
    observer.watch_until_done();
  }
  if (course.idle > 0s) {
    std::this_thread::sleep_for(3s);
    const auto before = observer.cpu_time();
    std::this_thread::sleep_for(course.idle);
    lap.idle_percent = 100 * Seconds{observer.cpu_time() - before} / course.idle;
  }
  runner.stop();
  check(run);
  clear_away(run);
  return lap;
}

// Each event is timed from when it was due, so a sender that falls behind hides nothing.
std::vector<double> Track::time_live_events(const std::string& output,
                                            std::chrono::seconds duration) {
  constexpr Duration kBurst = 5ms;
  constexpr Duration kLeadIn = 1s;  // Lets the contender and the reader find their pace.
  const Timestamp first = time_of_event(events_);
  const Steady::time_point began = Steady::now() + 500ms;
  const auto due = [&](Timestamp event) { return began + (event - first) / kBurst * kBurst; };

  std::vector<double> latencies;
  std::stop_source stop;
  auto reader = std::async(std::launch::async, [&] {
    Topics{input_.brokers}.follow_all(output, stop.get_token(), [&](const RawRecord& result) {
      if (result.time < first + kLeadIn) return;
      latencies.push_back(1000 * Seconds{Steady::now() - due(result.time)}.count());
    });
  });
  const absl::Cleanup even_if_sending_fails = [&] { stop.request_stop(); };

  while (time_of_event(events_) < first + kLeadIn + duration) {
    std::this_thread::sleep_until(due(time_of_event(events_)));
    while (due(time_of_event(events_)) <= Steady::now()) source_->write(events_++);
    source_->flush();
  }
  std::this_thread::sleep_for(1s);
  stop.request_stop();
  reader.get();
  return latencies;
}

void Track::check(const std::string& output) {
  Tally expected(job_.kind);
  job_.model(events_, expected);
  Tally found(job_.kind);
  topics_.read(output, [&](Partition /*any*/, const RawRecord& result) {
    const Bytes key = result.key.value_or("");
    if (!job_.is_final || job_.is_final(events_, key)) found.add(key, result.value);
  });
  if (found.summary() == expected.summary()) return;
  throw std::runtime_error(
      fmt::format("{} has {}, and should have {}", output, found.summary(), expected.summary()));
}

void Track::clear_away(const std::string& run) {
  for (const std::string& topic : topics_.names()) {
    // Kafka will not empty a compacted topic.
    if (topic.starts_with(run) && !topic.ends_with("-changelog")) topics_.empty(topic);
  }
}

}  // namespace weir::bench
