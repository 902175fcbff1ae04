#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/log/log.h"
#include "engine/placement/grant.h"
#include "engine/task/parts.h"
#include "engine/task/task.h"

namespace weir::engine {

/// A worker's transactional producer, and the commit protocol.
class Transactor {
 public:
  Transactor(Workbench& bench, std::string transactional_id);

  /// Makes sure that there is a producer. A new one settles whatever the last one left open, so
  /// this comes before any task reads its offsets.
  log::Outcome<> prepare();

  /// Sends the output that is waiting, in a transaction that begins if it has to.
  log::Outcome<> send_output();

  /// Commits all that `tasks` have done, and returns their offsets: none if they changed nothing.
  /// The caller then marks them committed.
  /// After a failure, the caller must abort and destroy the tasks.
  log::Outcome<log::Checkpoints> commit(std::span<Task* const> tasks, const Grant& grant);

  /// Ends any open transaction with no effect. If the producer cannot, its successor will.
  void abort();
  void drop_producer();

 private:
  using Route = log::TransactionalProducer::Route;

  /// A store's share of a commit.
  struct Logged {
    state::BufferedStore* store;
    const Changelog* changelog;
    std::optional<Route> route{};  // None if nothing had to be sent.
  };

  log::Outcome<> begin();
  log::Outcome<> send(Destination to, const RawRecord& record);
  log::Outcome<std::vector<Logged>> send_changelogs(std::span<Task* const> tasks);
  log::Outcome<> send_cut(std::span<const Lanes::Due> lanes);
  void hand_to_copies(std::span<const Logged> stores);
  void guard_against_stray_end();

  Workbench& bench_;
  std::string transactional_id_;
  std::unique_ptr<log::TransactionalProducer> producer_;
  std::vector<Route> routes_;  // By destination.
  std::vector<bool> written_;  // By destination: whether the open transaction has.
  bool open_ = false;
};

}  // namespace weir::engine
