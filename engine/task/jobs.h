#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include <weir/processor.h>

namespace weir::engine {

/// The threads that run an instance's jobs. There are as many as have ever been busy at once, so no
/// job waits for another; operators limit their own. Thread-safe.
class JobThreads {
 public:
  /// A stage, and a task's index in it.
  using Owner = std::pair<std::size_t, Partition>;

  /// Until this is called there are no threads, and tasks run their jobs themselves.
  void enable() { enabled_ = true; }
  bool enabled() const { return enabled_; }

  void run(std::function<void()> work);

  /// Makes `presence` the one that runs jobs for `owner`. Fails while an earlier one still exists.
  bool admit(const Owner& owner, const std::shared_ptr<void>& presence);

 private:
  void serve(const std::stop_token& stop);

  bool enabled_ = false;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::function<void()>> queue_;
  std::size_t idle_ = 0;
  std::map<Owner, std::weak_ptr<void>> present_;
  std::vector<std::jthread> threads_;  // Last, so that they are joined first.
};

/// One task's jobs, from their start to their completion. Used on the task's thread.
class Jobs {
 public:
  struct Ended {
    std::size_t step = 0;
    std::function<void()> done{};
    std::exception_ptr failure{};
  };

  /// With no threads, the seed picks which of the waiting jobs runs next.
  Jobs(JobThreads& threads, JobThreads::Owner owner, std::function<void()> waker,
       std::optional<std::uint64_t> seed);
  Jobs(const Jobs&) = delete;
  Jobs& operator=(const Jobs&) = delete;
  /// Asks the running jobs to stop, and does not wait for them.
  ~Jobs();

  void add(std::size_t step, Job job);
  /// Hands the waiting jobs to the threads or, with none, runs one. Returns whether any started.
  bool launch();
  std::optional<Ended> take_ended();

  /// Whether any job has yet to be taken.
  bool outstanding() const { return !waiting_.empty() || !running_.empty(); }
  /// Waits until a job can be taken. Returns false if none is running, or once it is too late.
  bool await(std::chrono::steady_clock::time_point deadline);

 private:
  struct Mailbox;

  JobThreads& threads_;
  JobThreads::Owner owner_;
  std::shared_ptr<Mailbox> mailbox_;
  std::optional<std::minstd_rand> random_;
  std::deque<std::pair<std::size_t, Job>> waiting_;
  std::map<std::uint64_t, Ended> running_;
  std::uint64_t launched_ = 0;
};

}  // namespace weir::engine
