#include "api/http/health.h"

#include <algorithm>
#include <optional>

#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>

namespace weir::http {
namespace {

constexpr auto kProblem = Finding::Severity::kProblem;
constexpr auto kNotice = Finding::Severity::kNotice;

std::string in_words(Duration span) {
  return absl::FormatDuration(absl::FromChrono(std::chrono::floor<std::chrono::seconds>(span)));
}

double gauge_of(const TaskProgress& task, std::string_view name) {
  double sum = 0;
  for (const Gauge& gauge : task.gauges) sum += gauge.name == name ? gauge.value : 0;
  return sum;
}

/// The task by which a measure is furthest past its limit.
struct Culprit {
  const TaskProgress* task = nullptr;
  std::string others{};  ///< Says how many more are past it, if any are.

  std::string notes() const { return absl::StrJoin(task->notes, "\n"); }
};

template <class Limit, class Measure>
Culprit worst_beyond(Limit limit, const Progress& progress, Measure measure) {
  const auto beyond =
      std::ranges::count_if(progress.tasks, [&](Limit value) { return value > limit; }, measure);
  if (beyond == 0) return {};
  return {&*std::ranges::max_element(progress.tasks, {}, measure),
          beyond == 1 ? "" : fmt::format(" (the worst of {} tasks)", beyond)};
}

Culprit with_any(std::string_view gauge, const Progress& progress) {
  return worst_beyond(0.0, progress, [&](const auto& task) { return gauge_of(task, gauge); });
}

void find_causes(const Progress& progress, std::vector<Finding>& found) {
  if (progress.unresponsive_for > kTooLong) {
    found.push_back({kProblem, "unresponsive",
                     "A worker has been in one call for " + in_words(progress.unresponsive_for), "",
                     "A callback is not returning, or the disk is not answering. Take the "
                     "weir-worker threads' stacks before restarting."});
  }
  if (const Culprit culprit = with_any("incomplete_transactions", progress); culprit.task) {
    found.push_back({kProblem, "incomplete-transaction",
                     "A transaction is incomplete in " + name_of(*culprit.task) + culprit.others,
                     culprit.notes(),
                     "Check that the connector is running and that no transform drops rows."});
  }
  if (const Culprit culprit = worst_beyond(kTooLong, progress, &TaskProgress::stalled_for);
      culprit.task) {
    found.push_back({kProblem, "stalled",
                     fmt::format("{} has got no further for {}{}", name_of(*culprit.task),
                                 in_words(culprit.task->stalled_for), culprit.others),
                     culprit.notes(),
                     "Mend what it is waiting for; the log has each failure. It will go on by "
                     "itself."});
  }
}

void find_staleness(const Progress& progress, std::vector<Finding>& found) {
  for (const Cut& cut : progress.cuts) {
    if (cut.staleness <= kTooLong) continue;
    Finding& stale = found.emplace_back(
        Finding{kProblem, "stale",
                fmt::format("The cut of {} is {} behind", cut.timeline, in_words(cut.staleness))});
    if (cut.held_by.empty()) {
      stale.detail = "Weir has applied all that it was sent, but has heard nothing since.";
      stale.advice = "Check that the connector is running, and that it sends heartbeats.";
    } else {
      stale.detail = fmt::format("It waits for {}: {}", cut.held_by, cut.held_because);
    }
  }
  const Culprit culprit = worst_beyond(kTooLong, progress, &TaskProgress::staleness);
  if (culprit.task == nullptr) return;
  const bool just_slow = !culprit.task->restoring && culprit.task->stalled_for <= kTooLong;
  found.push_back({kProblem, "stale",
                   fmt::format("{} is {} behind{}", name_of(*culprit.task),
                               in_words(culprit.task->staleness), culprit.others),
                   "", just_slow ? "If the lag keeps growing, add workers or instances." : ""});
}

void find_notices(const Snapshot& snapshot, std::vector<Finding>& found) {
  const Progress& progress = snapshot.progress;
  if (progress.phase == Phase::kJoining) {
    found.push_back({kNotice, "joining", "Waiting for the group to share out the tasks", "",
                     "If this lasts, check the brokers, and that there are no more instances than "
                     "--max-instances."});
  }
  if (const auto restoring = std::ranges::count_if(progress.tasks, &TaskProgress::restoring)) {
    found.push_back({kNotice, "restoring",
                     fmt::format("Restoring {} of {} tasks", restoring, progress.tasks.size())});
  }
  if (const Culprit culprit = with_any("set_aside_transactions", progress); culprit.task) {
    found.push_back({kNotice, "set-aside",
                     "Transactions are set aside in " + name_of(*culprit.task) + culprit.others, "",
                     "`weir set-aside list` shows what each lacks."});
  }
  for (const Cut& cut : progress.cuts) {
    if (cut.mark.state == TableState::kConsistent) continue;
    found.push_back({kNotice, "table-state",
                     fmt::format("A table of {} is {}, so results may differ from the database's",
                                 cut.timeline, to_string(cut.mark.state))});
  }
  if (!std::ranges::all_of(progress.instances, &InstanceInfo::same_topology)) {
    found.push_back({kNotice, "upgrade", "The instances run different topologies", "",
                     "This is expected during an upgrade."});
  }
  const Resources& used = snapshot.resources;
  if (used.disk_free < used.disk) {
    found.push_back({kNotice, "disk", "The disk has less room left than the stores take", "",
                     "Compaction needs room, and a full disk stops the instance."});
  }
}

}  // namespace

Status check_live(const Progress& progress) {
  if (progress.error) return Error{"failed: " + progress.error->message};
  if (progress.unresponsive_for > kHung) {
    return Error{"a worker has been in one call for " + in_words(progress.unresponsive_for)};
  }
  return {};
}

Status check_ready(const Progress& progress) {
  if (Status live = check_live(progress); !live) return live;
  if (progress.phase != Phase::kRunning) return Error{std::string(name_of(progress.phase))};
  return {};
}

std::vector<Finding> examine(const Snapshot& snapshot) {
  if (const std::optional<Error>& error = snapshot.progress.error) {
    return {{kProblem, "failed", "The instance has failed", error->message,
             "What it had not committed is discarded. A restart goes on from the last commit."}};
  }
  std::vector<Finding> found;
  find_causes(snapshot.progress, found);
  if (!snapshot.rehearsal) find_staleness(snapshot.progress, found);
  find_notices(snapshot, found);
  return found;
}

}  // namespace weir::http
