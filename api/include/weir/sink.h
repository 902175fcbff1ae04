// Applying a database's transactions to another system, exactly once. See docs/sinks.md.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <weir/change.h>
#include <weir/stream.h>
#include <weir/transaction.h>
#include <weir/types.h>

namespace weir {

/// How far a target has come. A value type, which the target stores with its data.
struct SinkPosition {
  /// Of the last transaction applied. It alone tells two positions apart.
  CommitNumber commit{};
  /// The furthest place in the source's log that has been applied. It may be empty.
  Position source{};
  /// When the source committed that transaction.
  Instant source_time{};
};

/// One session with a target that has transactions of its own. Its calls may block. They come one
/// at a time, but not all on one thread.
///
/// A call throws TryAgain if the target is unavailable or the outcome is unknown. Weir then
/// destroys the session, and after a pause opens another. Any other exception stops the program.
/// Destroying a session must discard what it has not committed, and must not block.
class TransactionalSink {
 public:
  virtual ~TransactionalSink() = default;

  /// The first call. Returns the position last committed, if any was. If an earlier session could
  /// be holding locks, this is the time to end it.
  virtual std::optional<SinkPosition> open() = 0;

  /// Adds a chunk to the target's transaction, which begins if none is open. No reader may see it
  /// before `commit`.
  virtual void write(const TransactionChunk& chunk) = 0;

  /// In one atomic and durable step: checks that the stored position is still `from`, stores `to`,
  /// and commits what was written. Throws TryAgain, committing nothing, if it is not `from`. That
  /// check is what keeps two instances from applying the same transaction.
  virtual void commit(const std::optional<SinkPosition>& from, const SinkPosition& to) = 0;
};

/// Makes a session for the sink `name`, on the thread that will open it. `stop` says that the task
/// has moved or the program is ending, and a call that is waiting should then throw TryAgain.
using SinkFactory =
    std::function<std::unique_ptr<TransactionalSink>(std::string_view name, std::stop_token stop)>;

struct TransactionalSinkOptions {
  /// How much is read ahead while the target is busy. Small transactions that have been read by the
  /// time that it is free share one commit.
  std::size_t batch_bytes = std::size_t{1} << 20U;
  /// The pause before another session doubles from the first to the longest, less up to a quarter.
  Duration first_backoff{100};
  Duration longest_backoff = std::chrono::seconds(10);
  /// Whether to go on, with a warning, if the target lacks transactions that can no longer be read.
  bool allow_gaps = false;
  /// Whether to write under --capture and --dry-run too.
  bool in_rehearsals = false;
};

/// Applies each transaction to the target whole, once and in order. `transactions` must be in
/// CommitOrder::kStrict, and steps before this one may change a chunk but not drop part of a
/// transaction. `name` names the topic and the store that the sink owns, and its position.
void to_sink(const Stream<std::string, TransactionChunk>& transactions, std::string_view name,
             SinkFactory make, const TransactionalSinkOptions& options = {},
             Where at = Where::current());

}  // namespace weir
