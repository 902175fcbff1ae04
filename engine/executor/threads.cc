#include "engine/executor/threads.h"

#include <mutex>
#include <optional>
#include <pthread.h>
#include <thread>
#include <vector>

namespace weir::engine {
namespace {

Status run(Actor& actor, const std::stop_token& stop) {
  const std::stop_callback wake(stop, actor.bell().ringer());
  while (!stop.stop_requested()) {
    const Result<bool> busy = actor.step();
    if (!busy) return busy.error();
    if (!*busy) actor.bell().sleep(actor.patience());
  }
  return actor.finish();
}

}  // namespace

Status run_on_threads(Instance& instance, std::stop_source stop) {
  instance.use_job_threads();
  std::mutex mutex;
  Status outcome;
  const auto launch = [&](Actor* actor, const char* name, const std::stop_token& until) {
    return std::jthread([&, actor, name, until] {
      pthread_setname_np(pthread_self(), name);
      const Status ended = catching_fatal([&] { return run(*actor, until); });
      if (ended) return;
      const std::scoped_lock lock(mutex);
      if (outcome) outcome = ended;
      stop.request_stop();
    });
  };

  std::stop_source workers_done;
  std::vector<std::jthread> helpers;
  std::vector<std::jthread> workers;
  for (Actor* actor : instance.helpers()) {
    helpers.push_back(launch(actor, "weir-helper", workers_done.get_token()));
  }
  for (Actor* actor : instance.workers()) {
    workers.push_back(launch(actor, "weir-worker", stop.get_token()));
  }
  workers.clear();
  workers_done.request_stop();
  helpers.clear();
  return outcome;
}

}  // namespace weir::engine
