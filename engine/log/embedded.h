#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <weir/record.h>
#include <weir/types.h>

#include "engine/clock.h"
#include "engine/log/log.h"

namespace weir::log {

/// The calls at which a fault can be injected.
enum class Call : std::uint8_t {
  kAdmin,
  kInit,
  kBegin,
  kSend,
  kSendOffsets,
  kCommit,
  kAbort,
  kPlainSend,
  kMemberPoll,
};

enum class Mishap : std::uint8_t {
  kNone,
  kRefused,      ///< No effect. kAbortable inside a transaction, else the mildest fault allowed.
  kRequestLost,  ///< No effect, and kClientDead.
  kReplyLost,    ///< Full effect, and kClientDead.
  kCrashBefore,  ///< No effect, and the whole connection is severed.
  kCrashAfter,   ///< Full effect, and the whole connection is severed.
  /// On commit or abort: it succeeds, but was sent twice. The spare arrives after the next send
  /// under the same producer epoch, and ends that transaction.
  kEndSentTwice,
};

/// One process's way to an EmbeddedCluster.
class EmbeddedLog : public Log {
 public:
  /// As if the process died: every later call fails with kClientDead and has no effect, open
  /// transactions stay open, and its member is evicted only when its session times out.
  virtual void sever() = 0;
  virtual bool severed() const = 0;
  /// As if the process were stopped or continued. While frozen, its member sends no heartbeats.
  virtual void set_frozen(bool frozen) = 0;
};

struct EmbeddedOptions {
  std::string group{};
  Duration session_timeout{10'000};
  Duration transaction_timeout{10'000};
  /// Asked before each call, with no lock held, so it may run other clients or move the clock.
  std::function<Mishap(Call)> mishap{};
  /// Told when an input is opened, and when a commit takes effect, whether or not the client hears
  /// of it. They must not call the cluster.
  std::function<void(const TopicPartition&, NextOffset)> on_read{};
  std::function<void(const Checkpoints&)> on_commit{};
};

/// Partitions, transactions, read_committed and group fencing, in memory and in this process. It
/// serves captures, tests and simulation; it is not a broker. Thread-safe, and deterministic when
/// driven from one thread. Timeouts fall due on the given clock, and are noticed at the next call.
class EmbeddedCluster {
 public:
  explicit EmbeddedCluster(const engine::Clock& clock);
  ~EmbeddedCluster();

  /// The cluster must outlive the result.
  std::unique_ptr<EmbeddedLog> connect(EmbeddedOptions options);

  /// Creates the topic, or grows it to at least this many partitions.
  void ensure_topic(const std::string& name, std::int32_t partitions);
  void delete_topic(const std::string& name);

  /// Appends with no transaction. `at` may skip ahead of the end, as compaction or retention would
  /// have left it: on a partition that never held a record, that also moves its start.
  Offset append(const TopicPartition& to, const RawRecord& record, std::optional<Offset> at = {});

  /// Keeps only the last committed record of each key, tombstones included.
  void compact(const std::string& topic);

  /// Forgets a group's offsets, as Kafka does some days after its last member has left.
  void expire_offsets(const std::string& group);

  /// Whether no transaction is open, and no group is waiting to rebalance.
  bool is_at_rest() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::log
