// What `weir load` does, a step at a time.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/clock.h"
#include "engine/logger.h"
#include "tools/load/ledger.h"

namespace weir::tools {

struct LoadOptions {
  std::filesystem::path directory{};
  std::string topic{};
  std::string backfill_topic{};  ///< If empty, backfills go to `topic`.
  std::string name{};            ///< If empty, `topic`.
  /// How long a file that cannot be read may stay unchanged before it is set aside.
  Duration patience{10'000};
  Duration poll{1'000};
  std::int64_t records_per_commit = 10'000;
};

/// Writes each record of each file once. A file is read through before any of it is sent, and a
/// backfill goes on only while no other file waits.
class Loader {
 public:
  /// The log and the clock must outlive it.
  Loader(log::Log& log, const engine::Clock& clock, LoadOptions options, LogSink sink);

  /// Makes at most one commit, and returns whether there is more to do at once. After a failure,
  /// the next step starts from what was committed.
  log::Outcome<bool> step();

  /// These two are as of the last look at the directory.
  bool awaits_files() const { return !troubled_.empty(); }
  const std::vector<std::string>& set_aside() const { return set_aside_; }

 private:
  struct Job {
    std::string path;
    Stamp stamp;
    std::unique_ptr<EventFile> file{};  ///< Null until it has been checked.
    std::int64_t records = 0;
  };

  struct Trouble {
    Stamp stamp;
    engine::Instant since;
    std::string reason;
  };

  log::Outcome<> connect();
  log::Outcome<bool> advance();
  log::Outcome<> scan();
  void consider(const std::string& path, Stamp stamp);
  /// These return whether the job is over.
  log::Outcome<bool> work_on(Job& job);
  log::Outcome<bool> check(Job& job);
  log::Outcome<bool> send_some(Job& job);
  log::Outcome<> record(const std::string& path, const FileEntry& entry);
  Extent loaded_of(const std::string& path) const;
  std::unique_ptr<EventFile> open(const std::string& path) const;

  log::Log& log_;
  const engine::Clock& clock_;
  LoadOptions options_;
  engine::Logger logger_;

  std::optional<Ledger> ledger_;
  std::map<std::string, std::int32_t> partitions_;  // By topic.
  std::optional<engine::Instant> scanned_;
  std::deque<Job> live_;
  std::deque<Job> backfills_;
  std::set<std::string> queued_;
  std::map<std::string, Trouble> troubled_;
  std::vector<std::string> set_aside_;
};

}  // namespace weir::tools
