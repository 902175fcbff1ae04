#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <weir/store.h>
#include <weir/types.h>

#include "engine/clock.h"

namespace weir::engine {

/// The keys that recent commits changed, in the stores that someone is watching. A worker adds one
/// entry for a store's share of a commit, whether there is one watcher or many, and never waits for
/// them: a watcher that falls off the end has to read everything again. Safe for any thread.
class KeyJournal {
 public:
  static constexpr std::size_t kMostBytes = std::size_t{8} << 20U;
  static constexpr std::size_t kMostBytesPerEntry = kMostBytes / 4;

  struct Entry {
    std::uint64_t task = 0;  ///< ServedTask::life().
    std::string store{};
    std::vector<std::string> keys{};  ///< Sorted, and distinct.
    std::size_t bytes = 0;
    bool complete = true;  ///< False if the keys were too many to list.
    /// In a consistent store, the changes may not show until the cut has reached this commit.
    std::optional<CommitNumber> ceiling{};
  };

  struct Question {
    std::uint64_t task = 0;
    std::string store{};
    KeyRange keys{};
    std::uint64_t from = 0;  ///< What `start` or the last reading gave.
    std::optional<CommitNumber> cut{};
  };

  struct Reading {
    std::vector<std::string> keys{};  ///< Sorted, and distinct.
    /// It stays short of any entry above the cut, whose keys are therefore given again.
    std::uint64_t next = 0;
  };

  explicit KeyJournal(const Clock& clock) : clock_(clock) {}

  /// Whether the store's changes are wanted. That lapses some seconds after the last reading.
  bool follows(const std::string& store);
  void add(Entry entry);

  /// Has the store followed from now on, and returns where to read from.
  std::uint64_t start(const std::string& store);
  /// None if some changes since `from` are not known.
  std::optional<Reading> read(const Question& question);

 private:
  struct Interest {
    std::uint64_t since = 0;
    Instant until;
  };

  std::uint64_t end() const { return first_ + entries_.size(); }

  const Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, Interest> interests_;
  std::deque<std::shared_ptr<const Entry>> entries_;
  std::uint64_t first_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace weir::engine
