#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include <weir/application.h>

#include "api/app/servers.h"
#include "api/app/setup.h"
#include "api/app/state_directory.h"
#include "engine/executor/heap_trimmer.h"
#include "engine/executor/threads.h"

namespace weir {
namespace {

/// All that a running instance holds, in the order that it is acquired.
struct Holdings {
  std::unique_ptr<app::StateDirectory> directory;
  std::unique_ptr<state::Disk> disk;
  engine::SystemClock clock;
  std::unique_ptr<log::Log> log;
  std::unique_ptr<engine::Instance> instance;
  std::shared_ptr<app::Servers> servers;
  std::jthread heap_trimmer;
};

Result<std::shared_ptr<Holdings>> acquire(const Topology& topology, const Config& config) {
  auto held = std::make_shared<Holdings>();
  auto directory =
      app::StateDirectory::lock(std::filesystem::path(config.state_dir) / config.app_id);
  if (!directory) return directory.error();
  held->directory = *std::move(directory);

  if (const auto reached = app::list_topics(config); !reached) return reached.error();
  auto log = app::open_kafka(config);
  if (!log) return log.error();
  held->log = *std::move(log);

  auto disk =
      state::open_rocksdb(held->directory->stores(), engine::MemoryShares(config).disk, config.log);
  if (!disk) return disk.error();
  held->disk = *std::move(disk);

  auto instance = app::open_instance(topology, {config, held->directory->instance()},
                                     {*held->log, *held->disk, held->clock});
  if (!instance) return instance.error();
  held->instance = *std::move(instance);

  auto servers = app::Servers::start(*held->instance, held->directory->stores());
  if (!servers) return servers.error();
  held->servers = *std::move(servers);
  held->heap_trimmer = engine::start_heap_trimmer(config.memory_budget);
  return held;
}

}  // namespace

class Application::Running {
 public:
  explicit Running(std::shared_ptr<Holdings> held)
      : http_address_(held->servers->http_address()),
        queries_(held->servers->queries()),
        held_(std::move(held)),
        supervisor_([this] { supervise(); }) {}

  ~Running() { request_stop(); }

  Progress progress() const {
    const std::scoped_lock lock(mutex_);
    return held_ ? held_->instance->progress() : last_;
  }

  const std::string& http_address() const { return http_address_; }
  const Queries& queries() const { return queries_; }

  bool caught_up() const {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Holdings> held = held_;
    lock.unlock();
    return held && held->instance->caught_up();
  }

  void request_stop() { stop_.request_stop(); }

  Status wait() {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [this] { return released_; });
    if (last_.error) return *last_.error;
    return {};
  }

 private:
  // Lets go of everything as soon as the work ends, so that the directory can be used again.
  void supervise() {
    const Status outcome = engine::run_on_threads(*held_->instance, stop_);

    std::unique_lock lock(mutex_);
    last_ = held_->instance->progress();
    last_.phase = outcome ? Phase::kStopped : Phase::kFailed;
    if (!outcome) last_.error = outcome.error();
    std::shared_ptr<Holdings> held = std::move(held_);
    lock.unlock();

    held->servers->outlive(last_);
    if (!outcome) showing_failure_ = held->servers;
    held.reset();
    lock.lock();
    released_ = true;
    ended_.notify_all();
  }

  std::string http_address_;
  Queries queries_;
  mutable std::mutex mutex_;
  std::condition_variable ended_;
  std::shared_ptr<Holdings> held_;
  Progress last_;
  std::shared_ptr<app::Servers> showing_failure_;
  bool released_ = false;
  std::stop_source stop_;
  std::jthread supervisor_;
};

Result<Application> Application::start(const Topology& topology, const Config& config) {
  const Result<Config> completed = app::complete(config);
  if (!completed) return completed.error();
  auto held = engine::catching_fatal([&] { return acquire(topology, *completed); });
  if (!held) return held.error();
  return Application(std::make_unique<Running>(*std::move(held)));
}

Application::Application(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Application::Application(Application&&) noexcept = default;
Application& Application::operator=(Application&&) noexcept = default;
Application::~Application() = default;

Progress Application::progress() const { return running_->progress(); }
std::string Application::http_address() const { return running_->http_address(); }
Queries Application::queries() const { return running_->queries(); }
bool Application::caught_up() const { return running_->caught_up(); }
void Application::request_stop() { running_->request_stop(); }
Status Application::wait() { return running_->wait(); }

}  // namespace weir
