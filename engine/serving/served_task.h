#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include <weir/processor.h>
#include <weir/store_spec.h>
#include <weir/types.h>

#include "engine/log/log.h"
#include "engine/serving/key_journal.h"

namespace weir::state {
class BufferedStore;
}

namespace weir::engine {

/// What other threads may know of one life of a task, from its recovery until it is discarded. For
/// that long its copies hold whole commits, and all that there are.
class ServedTask {
 public:
  ServedTask(log::Generation generation, std::uint32_t serial, KeyJournal& journal)
      : generation_(generation), serial_(serial), journal_(journal) {}

  // The task calls these, in this order for each commit.

  void begin_commit();
  /// The disk has the commit, and `store` still has its writes. Every version in a consistent store
  /// is at or below `ceiling`.
  void note_store(const StoreSpec& spec, state::BufferedStore& store,
                  std::optional<CommitNumber> ceiling);
  /// With `unfinished`, the work that the last record began is still going on.
  void end_commit(std::span<const InputPosition> inputs, bool unfinished);
  /// Before it lets go of its copies, which a restore may then write to.
  void withdraw() { withdrawn_ = true; }

  // Any thread may call the rest.

  /// A snapshot of the disk is sound if this is false after it was taken.
  bool withdrawn() const { return withdrawn_; }
  log::Generation generation() const { return generation_; }
  /// Tells this life from every other of the same task, on any instance.
  std::uint64_t life() const {
    return static_cast<std::uint64_t>(generation_.value) << 32U | serial_;
  }

  /// The disk has all that came of the input's records before this.
  std::optional<NextOffset> applied(const TopicPartition& input) const;
  std::optional<CommitNumber> ceiling(const std::string& store) const;

  /// Whether the disk has this task's part in a cut that the caller has seen. Kafka has a commit
  /// before the disk does, so the answer may have to wait for the one in progress: ask again.
  bool has_on_disk(const std::string& timeline, CommitNumber cut);

 private:
  struct Cuts {
    CommitNumber on_disk{-1};
    CommitNumber seen{-1};
  };

  log::Generation generation_;
  std::uint32_t serial_;
  KeyJournal& journal_;
  std::atomic<bool> withdrawn_ = false;

  mutable std::mutex mutex_;
  bool committing_ = false;
  std::map<TopicPartition, NextOffset> applied_;
  std::map<std::string, CommitNumber> ceilings_;
  std::map<std::string, Cuts> cuts_;
};

}  // namespace weir::engine
