#include "engine/task/jobs.h"

#include <pthread.h>

namespace weir::engine {

void JobThreads::run(std::function<void()> work) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(work));
  if (queue_.size() > idle_) {
    ++idle_;
    threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }
  queued_.notify_one();
}

void JobThreads::serve(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "weir-job");
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !queue_.empty(); })) {
    std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    --idle_;
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
    ++idle_;
  }
}

bool JobThreads::admit(const Owner& owner, const std::shared_ptr<void>& presence) {
  const std::scoped_lock lock(mutex_);
  std::weak_ptr<void>& present = present_[owner];
  if (present.expired()) present = presence;
  return present.lock() == presence;
}

/// What a task shares with its running jobs, which may outlive it.
struct Jobs::Mailbox {
  void run(std::uint64_t serial, const std::function<void(std::stop_token)>& work) {
    std::exception_ptr failure;
    try {
      if (!stop.stop_requested()) work(stop.get_token());
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex);
    ended.emplace_back(serial, std::move(failure));
    arrived.notify_one();
    if (waker) waker();
  }

  std::stop_source stop;
  std::mutex mutex;
  std::condition_variable arrived;
  std::deque<std::pair<std::uint64_t, std::exception_ptr>> ended;
  std::function<void()> waker;
};

Jobs::Jobs(JobThreads& threads, JobThreads::Owner owner, std::function<void()> waker,
           std::optional<std::uint64_t> seed)
    : threads_(threads), owner_(std::move(owner)), mailbox_(std::make_shared<Mailbox>()) {
  mailbox_->waker = std::move(waker);
  if (seed) random_.emplace(*seed);
}

Jobs::~Jobs() {
  mailbox_->stop.request_stop();
  const std::scoped_lock lock(mailbox_->mutex);
  mailbox_->waker = nullptr;
}

void Jobs::add(std::size_t step, Job job) { waiting_.emplace_back(step, std::move(job)); }

bool Jobs::launch() {
  // What this task began before it was rebuilt must not overtake what it begins now.
  if (waiting_.empty() || !threads_.admit(owner_, mailbox_)) return false;

  if (random_ && !threads_.enabled()) {
    std::swap(waiting_.front(), waiting_[(*random_)() % waiting_.size()]);
  }
  while (!waiting_.empty()) {
    auto [step, job] = std::move(waiting_.front());
    waiting_.pop_front();
    running_[++launched_] = {step, std::move(job.done)};
    if (!threads_.enabled()) {
      mailbox_->run(launched_, job.work);
      break;
    }
    threads_.run([mailbox = mailbox_, serial = launched_, work = std::move(job.work)] {
      mailbox->run(serial, work);
    });
  }
  return true;
}

std::optional<Jobs::Ended> Jobs::take_ended() {
  if (running_.empty()) return std::nullopt;
  const std::scoped_lock lock(mailbox_->mutex);
  if (mailbox_->ended.empty()) return std::nullopt;
  auto [serial, failure] = std::move(mailbox_->ended.front());
  mailbox_->ended.pop_front();
  Ended ended = std::move(running_.extract(serial).mapped());
  ended.failure = std::move(failure);
  return ended;
}

bool Jobs::await(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mailbox_->mutex);
  return !running_.empty() &&
         mailbox_->arrived.wait_until(lock, deadline, [this] { return !mailbox_->ended.empty(); });
}

}  // namespace weir::engine
