#include "api/app/rehearsal.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>
#include <utility>

#include "api/app/capture.h"
#include "api/app/reporter.h"
#include "api/app/servers.h"
#include "api/app/setup.h"
#include "api/app/state_directory.h"
#include "api/app/stop_signals.h"
#include "api/app/tail.h"
#include "engine/executor/stepper.h"
#include "engine/log/overlay.h"

namespace weir::app {
namespace {

using engine::Pace;

constexpr std::int32_t kStepsPerCommit = 32;
constexpr Duration kPause{10};
// Nothing competes with a rehearsal, and printing may hold it up for any length of time.
constexpr Duration kNever = std::chrono::years{100};

void print_capture_line(const Origin& origin, const RawRecord& record) {
  const std::string line = to_capture_line(origin, record) + '\n';
  (void)std::fwrite(line.data(), 1, line.size(), stdout);
}

bool reads(const Topology& topology, const std::string& topic) {
  return std::ranges::any_of(topology.nodes(), [&](const Node& node) {
    const auto* source = std::get_if<SourceSpec>(&node.spec);
    return source != nullptr && (std::ranges::count(source->topics, topic) != 0 ||
                                 (source->also_reads && source->also_reads(topic)));
  });
}

class Rehearsal {
 public:
  Rehearsal(const Program& program, const Invocation& asked)
      : program_(program),
        asked_(asked),
        settings_{.config = asked.config,
                  .instance = "rehearsal",
                  .input_seed = asked.seed,
                  .ephemeral = true} {
    settings_.config.workers = 1;
  }

  Status run() {
    if (Status opened = open_disk(); !opened) return opened;
    const Result<std::vector<TopicInfo>> topics = live() ? connect() : load();
    if (!topics) return topics.error();
    if (Status started = start(*topics); !started) return started;

    // Only now, so that a signal still ends a wait for standard input or for a broker.
    const StopSignals signals;
    stop_ = signals.token();
    (void)std::signal(SIGPIPE, SIG_IGN);
    Status ended = engine::drain(clock_, [this] { return settle(); });
    if (reader_left_) return {};
    if (stop_.stop_requested() && live() && stepper_) ended = stepper_->finish();
    const Status printed = print_output();
    if (!printed) return ended ? printed : ended;
    return asked_.stay && !stop_.stop_requested() ? stay(ended) : ended;
  }

 private:
  bool live() const { return asked_.capture.empty(); }

  Status open_disk() {
    std::filesystem::path parent;
    if (asked_.state_dir_given) {
      auto locked = StateDirectory::lock(std::filesystem::path(asked_.config.state_dir) /
                                         asked_.config.app_id);
      if (!locked) return locked.error();
      directory_ = *std::move(locked);
      parent = directory_->path();
    } else {
      std::error_code cause;
      parent = std::filesystem::temp_directory_path(cause);
      if (cause) return Error{"there is no temporary directory; set TMPDIR, or give --state-dir"};
    }
    auto scratch = ScratchDirectory::make_in(parent);
    if (!scratch) return scratch.error();
    scratch_ = *std::move(scratch);
    auto disk = state::open_rocksdb(scratch_->path(), engine::MemoryShares(settings_.config).disk,
                                    settings_.config.log);
    if (!disk) return disk.error();
    disk_ = *std::move(disk);
    return {};
  }

  log::EmbeddedOptions embedded_options() const {
    return {.group = settings_.names().group(), .transaction_timeout = kNever};
  }

  Result<std::vector<TopicInfo>> load() {
    Result<CaptureSummary> capture = load_capture(asked_.capture, cluster_);
    if (!capture) return capture.error();
    if (capture->topics.empty()) {
      return Error{"the capture holds no records; record some with `kcat -C -J -e -t TOPIC`"};
    }
    clock_.advance(capture->latest - clock_.now());
    log_ = cluster_.connect(embedded_options());
    // What was captured is input, even if the program writes to a topic of the same name.
    for (const TopicInfo& topic : capture->topics)
      tail_.read(topic, [](const auto&, const auto&) {});
    return std::move(capture->topics);
  }

  Result<std::vector<TopicInfo>> connect() {
    auto kafka = open_kafka(settings_.config);
    if (!kafka) return kafka.error();
    kafka_ = *std::move(kafka);
    clock_.advance(real_clock_.now() - clock_.now());
    log_ = log::make_overlay(*kafka_, cluster_, embedded_options(), settings_.names().prefix());
    return list_topics(settings_.config);
  }

  Status start(const std::vector<TopicInfo>& topics) {
    Result<Topology> topology = program_.topology(topics);
    if (!topology) return topology.error();
    topology_ = *std::move(topology);
    if (!live()) level_partitions(*topology_, topics, cluster_);

    settings_.new_output_partitions = 1;
    for (const TopicInfo& topic : topics) {
      if (!reads(*topology_, topic.name)) continue;
      settings_.new_output_partitions = std::max(settings_.new_output_partitions, topic.partitions);
    }
    auto instance = open_instance(*topology_, settings_, {*log_, *disk_, clock_});
    if (!instance) return instance.error();
    instance_ = *std::move(instance);
    auto servers = Servers::start(*instance_, scratch_->path());
    if (!servers) return servers.error();
    servers_ = *std::move(servers);
    stepper_.emplace(*instance_, kStepsPerCommit);
    return {};
  }

  Result<Pace> step() {
    Result<Pace> pace = stepper_->step();
    if (!pace) {
      stepper_.reset();
      Progress last = instance_->progress();
      last.phase = Phase::kFailed;
      last.error = pace.error();
      servers_->outlive(last);
    }
    return pace;
  }

  // On real brokers the input ends only with --exit-at-end; otherwise this runs until a signal.
  Result<std::vector<engine::Instance*>> settle() {
    while (!stop_.stop_requested() && !reader_left_) {
      const Result<Pace> pace = step();
      if (!pace) return pace.error();
      if (Status printed = print_output(); !printed) return printed.error();
      reporter_.tick([this] { return instance_->progress(); });

      const bool ended = *pace == Pace::kSettled && !instance_->blocked() &&
                         (!live() || (asked_.exit_at_end && instance_->caught_up()));
      if (ended) return std::vector{instance_.get()};
      pass_time(*pace);
    }
    return Error{"stopped before the end of the capture"};
  }

  // Goes on until a signal as a live instance would on quiet inputs. If the instance has failed,
  // the status page stays to show why.
  Status stay(Status ended) {
    const engine::Logger logger(settings_.config.log);
    if (!ended) logger(LogLevel::kError, "{}", ended.error().message);
    const bool serves = !asked_.config.http.empty() || !asked_.config.query.listen.empty();
    logger(LogLevel::kInfo, "the run has ended; serving until Ctrl-C{}",
           serves ? "" : ", but to nobody: give --http or --grpc too");
    staying_ = true;
    while (!stop_.stop_requested() && !reader_left_) {
      const Result<Pace> pace = stepper_ ? step() : Pace::kSettled;
      if (!pace) ended = pace.error();
      if (Status printed = print_output(); !printed && !reader_left_) return printed;
      pass_time(pace ? *pace : Pace::kSettled);
    }
    return ended;
  }

  void pass_time(Pace pace) {
    const bool real_time = live() || staying_;
    if (pace != Pace::kBusy && (real_time || instance_->blocked())) {
      instance_->workers().front()->bell().sleep(kPause);
    }
    const engine::Instant before = std::exchange(last_tick_, real_clock_.instant());
    if (real_time) {
      clock_.advance(last_tick_ - before);
    } else if (pace != Pace::kBusy) {
      clock_.advance(kPause);
    }
  }

  Status print_output() {
    const std::int64_t commits = instance_->progress().counts.commits;
    if (std::exchange(printed_commits_, commits) == commits) return {};

    const auto& print = program_.print ? program_.print : print_capture_line;
    for (const TopicInfo& topic : tail_.topics()) {
      if (settings_.names().is_machinery(topic.name)) continue;
      tail_.read(topic, print);
      if (!reads(*topology_, topic.name)) tail_.trim(topic);
    }
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return {};
    reader_left_ = errno == EPIPE;
    return Error{"cannot write to standard output: " + std::generic_category().message(errno)};
  }

  const Program& program_;
  const Invocation& asked_;
  engine::Settings settings_;
  Reporter reporter_{settings_.config.log};
  std::stop_token stop_;
  bool reader_left_ = false;
  bool staying_ = false;
  std::int64_t printed_commits_ = 0;

  engine::SystemClock real_clock_;
  engine::Instant last_tick_ = real_clock_.instant();
  engine::VirtualClock clock_;
  log::EmbeddedCluster cluster_{clock_};
  Tail tail_{cluster_};
  std::unique_ptr<log::Log> kafka_;
  std::unique_ptr<log::Log> log_;

  std::unique_ptr<StateDirectory> directory_;
  std::unique_ptr<ScratchDirectory> scratch_;
  std::unique_ptr<state::Disk> disk_;
  std::optional<Topology> topology_;
  std::unique_ptr<engine::Instance> instance_;
  std::unique_ptr<Servers> servers_;
  std::optional<engine::Stepper> stepper_;  // None once the instance has failed.
};

}  // namespace

Status rehearse(const Program& program, const Invocation& asked) {
  return Rehearsal(program, asked).run();
}

}  // namespace weir::app
