// The programs that race. Each runs in a process of its own, which is watched from outside.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <sys/types.h>

#include "bench/versus/job.h"

namespace weir::bench {

/// What is the same for every contender.
struct Terms {
  std::string scratch;
  std::int32_t threads = 1;
  Duration commit_interval{100};
};

/// What Kafka Streams may be tuned by, from one job to the next.
struct StreamsTuning {
  std::int64_t heap_mib = 0;
  bool transactional_stores = false;
};

class Runner {
 public:
  virtual ~Runner() = default;

  /// Starts the job from the beginning of its input, with no state. `run` is a new name, of the
  /// application and of its output topic.
  virtual void start(const std::string& run) = 0;
  virtual void stop() = 0;

  /// Throws, with its log, if the process has ended.
  virtual pid_t pid() = 0;
  virtual std::string group_of(const std::string& run) const { return run; }
};

std::unique_ptr<Runner> weir_runner(const Job& job, const Input& input, const Terms& terms);
/// It can only copy records.
std::unique_ptr<Runner> bare_runner(const Input& input, const Terms& terms);
/// One JVM does all its runs, so each is warmer than the last.
std::unique_ptr<Runner> streams_runner(const Job& job, const Input& input, const Terms& terms,
                                       const StreamsTuning& tuning);

}  // namespace weir::bench
