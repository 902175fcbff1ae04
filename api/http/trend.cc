#include "api/http/trend.h"

#include <chrono>

#include "api/http/snapshot.h"

namespace weir::http {

void Trend::sample(engine::Instant now, const Progress& progress) {
  if (recent_.size() > kRateSeconds) recent_.pop_front();
  recent_.push_back({now, progress.counts});
  if (history_.size() == kHistorySeconds) history_.pop_front();
  history_.push_back(point_for(progress));
}

Trend::Point Trend::point_for(const Progress& progress) const {
  return {
      .read_per_second = per_second([](const Counts& counts) { return counts.records_read; }),
      .written_per_second = per_second([](const Counts& counts) { return counts.records_written; }),
      .lag = input_lag(progress),
      .staleness = staleness(progress),
      .commit_time = commit_time(),
  };
}

double Trend::per_second(detail::FunctionRef<std::int64_t(const Counts&)> count) const {
  if (recent_.empty() || recent_.back().at == recent_.front().at) return 0;
  const std::chrono::duration<double> span = recent_.back().at - recent_.front().at;
  const std::int64_t gained = count(recent_.back().counts) - count(recent_.front().counts);
  return static_cast<double>(gained) / span.count();
}

Duration Trend::commit_time() const {
  if (recent_.empty()) return {};
  const Counts& first = recent_.front().counts;
  const Counts& last = recent_.back().counts;
  if (last.commits == first.commits) return {};
  return (last.commit_times.total - first.commit_times.total) / (last.commits - first.commits);
}

}  // namespace weir::http
