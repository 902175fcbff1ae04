#include "api/http/metrics.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <map>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

namespace weir::http {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;
using prometheus::MetricType;

double value_of(auto number) { return static_cast<double>(number); }
double value_of(Duration span) { return std::chrono::duration<double>(span).count(); }
double value_of(Timestamp time) { return value_of(time.time_since_epoch()); }

/// The answer to one scrape, as it is put together.
class Scrape {
 public:
  explicit Scrape(std::string app_id) : app_id_(std::move(app_id)) {}

  void gauge(const std::string& name, const char* help, auto value, Labels labels = {}) {
    add(name, help, MetricType::Gauge, std::move(labels)).gauge.value = value_of(value);
  }

  void counter(const std::string& name, const char* help, std::int64_t value, Labels labels = {}) {
    add(name, help, MetricType::Counter, std::move(labels)).counter.value = value_of(value);
  }

  void histogram(const std::string& name, const char* help, const Timings& timings) {
    auto& histogram = add(name, help, MetricType::Histogram, {}).histogram;
    histogram.sample_sum = value_of(timings.total);
    for (std::size_t bucket = 0; bucket < timings.counts.size(); ++bucket) {
      histogram.sample_count += static_cast<std::uint64_t>(timings.counts.at(bucket));
      histogram.bucket.push_back(
          {histogram.sample_count, bucket < Timings::kBounds.size()
                                       ? value_of(Timings::kBounds.at(bucket))
                                       : std::numeric_limits<double>::infinity()});
    }
  }

  std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  prometheus::ClientMetric& add(const std::string& name, const char* help, MetricType type,
                                Labels labels) {
    const auto [place, fresh] = places_.try_emplace(name, families_.size());
    if (fresh) families_.push_back({"weir_" + name, help, type, {}});
    labels.insert(labels.begin(), {"app_id", app_id_});
    for (auto& label : labels) label.value = as_utf8(label.value);
    prometheus::ClientMetric& metric = families_[place->second].metric.emplace_back();
    metric.label = std::move(labels);
    return metric;
  }

  std::string app_id_;
  std::vector<prometheus::MetricFamily> families_;
  std::map<std::string, std::size_t> places_;
};

void add_instance(Scrape& scrape, const Snapshot& snapshot) {
  const Progress& progress = snapshot.progress;
  scrape.gauge("info", "Always 1.", 1,
               {{"instance_id", progress.instance}, {"version", WEIR_VERSION}});
  scrape.gauge("start_time_seconds", "When the instance started.", snapshot.started);
  for (const std::string_view phase : kPhaseNames) {
    scrape.gauge("phase", "1 for the phase that the instance is in.",
                 phase == name_of(progress.phase), {{"phase", std::string(phase)}});
  }
  scrape.gauge("generation", "The group's, at the latest plan.", progress.generation);
  scrape.gauge("instances", "How many the latest plan has.", progress.instances.size());
  scrape.gauge("unresponsive_seconds", "The longest that a worker has gone without reporting.",
               progress.unresponsive_for);

  const Resources& used = snapshot.resources;
  scrape.gauge("memory_bytes", "The resident memory of the process.", used.memory);
  scrape.gauge("memory_budget_bytes", "The memory budget.", used.memory_budget);
  scrape.gauge("disk_bytes", "The size of the stores' files.", used.disk);
  scrape.gauge("disk_free_bytes", "The room left on their file system.", used.disk_free);
}

void add_counts(Scrape& scrape, const Counts& counts) {
  const auto by_topic = [&](const char* name, const char* help, const auto& stages) {
    for (const auto& [stage, topics] : stages) {
      for (const auto& [topic, count] : topics) {
        scrape.counter(name, help, count, {{"stage", stage}, {"topic", topic}});
      }
    }
  };
  by_topic("records_read_total", "Records processed and committed.", counts.reads);
  by_topic("records_written_total", "Records written and committed.", counts.writes);
  scrape.counter("bad_records_total", "Records skipped or dead-lettered.", counts.bad_records);
  for (const auto& [reason, count] : counts.drops) {
    scrape.counter("drops_total", "What operators drop by definition.", count,
                   {{"reason", reason}});
  }
  scrape.counter("aborts_total", "Times that uncommitted work was discarded.", counts.aborts);
  scrape.histogram("commit_duration_seconds", "The time that a commit takes.", counts.commit_times);
}

Labels labels_of(const auto& task) {
  return {{"stage", task.stage}, {"partition", std::to_string(task.partition.value)}};
}

void add_tasks(Scrape& scrape, const std::vector<TaskProgress>& tasks) {
  std::map<std::pair<std::string, std::string>, std::int64_t> topic_lags;
  for (const TaskProgress& task : tasks) {
    const auto gauge = [&](const char* name, const char* help, auto value) {
      scrape.gauge(name, help, value, labels_of(task));
    };
    gauge("task_lag_offsets", "Input that it has yet to finish.", task.restoring ? 0 : task.lag);
    gauge("task_staleness_seconds", "How long that may have waited.", task.staleness);
    gauge("task_stalled_seconds", "How long it has had work and got no further.", task.stalled_for);
    gauge("task_restoring", "1 while its stores are catching up.", task.restoring);
    gauge("task_restore_remaining_offsets", "What its restore has yet to read.",
          task.restoring ? task.lag : 0);
    gauge("task_restore_size_offsets", "What its restore had to read.", task.restore_size);
    if (task.restore_time_left) {
      gauge("task_restore_left_seconds", "How long its restore may yet take.",
            *task.restore_time_left);
    }
    for (const auto& [topic, lag] : task.lag_by_topic) topic_lags[{task.stage, topic}] += lag;
  }
  for (const auto& [input, lag] : topic_lags) {
    scrape.gauge("topic_lag_offsets", "What this instance's tasks have yet to read of a topic.",
                 lag, {{"stage", input.first}, {"topic", input.second}});
  }
}

void add_standby(Scrape& scrape, const StandbyProgress& standby) {
  const Labels labels = labels_of(standby);
  scrape.gauge("standby_lag_offsets", "Changelog that it has yet to read.", standby.lag, labels);
  scrape.gauge("standby_warm", "1 if it could take the task over at once.", standby.warm, labels);
  scrape.gauge("standby_heir", "1 if it will be given the task once warm.", standby.heir, labels);
  if (!standby.staleness) return;
  scrape.gauge("standby_staleness_seconds", "Since it last had everything.", *standby.staleness,
               labels);
}

// Operators are anyone's, and Prometheus refuses a whole scrape for one bad name.
void add_operators_gauges(Scrape& scrape, const TaskProgress& task) {
  std::map<std::pair<std::string, std::string>, double> sums;
  for (const Gauge& gauge : task.gauges) {
    std::string name = gauge.name;
    std::ranges::replace_if(name, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
    sums[{name, gauge.subject}] += gauge.value;
  }
  for (const auto& [gauge, value] : sums) {
    Labels labels = labels_of(task);
    labels.push_back({"subject", gauge.second});
    scrape.gauge(gauge.first, "Reported by an operator.", value, std::move(labels));
  }
}

void add_cut(Scrape& scrape, const Cut& cut) {
  const Labels::value_type timeline{"timeline", cut.timeline};
  scrape.gauge("cut_commit", "The commit that every task has applied.", cut.mark.commit.value,
               {timeline});
  scrape.gauge("cut_source_time_seconds", "When the database made that commit.",
               cut.mark.source_time, {timeline});
  scrape.gauge("cut_staleness_seconds", "How long the database may have been ahead of the cut.",
               cut.staleness, {timeline});
  scrape.gauge("cut_state", "1, with the worst state among the tables.", 1,
               {timeline, {"state", std::string(to_string(cut.mark.state))}});
  if (cut.held_by.empty()) return;
  scrape.gauge("cut_held", "1, with the task that the cut waits for.", 1,
               {timeline, {"task", cut.held_by}});
}

}  // namespace

std::string to_metrics(const Snapshot& snapshot) {
  const Progress& progress = snapshot.progress;
  Scrape scrape(snapshot.app_id);
  add_instance(scrape, snapshot);
  add_counts(scrape, progress.counts);
  add_tasks(scrape, progress.tasks);
  for (const StandbyProgress& standby : progress.standbys) add_standby(scrape, standby);
  for (const Cut& cut : progress.cuts) add_cut(scrape, cut);
  for (const TaskProgress& task : progress.tasks) add_operators_gauges(scrape, task);
  return scrape.text();
}

}  // namespace weir::http
