// How a Debezium connector's topics are read and assembled.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <weir/decode_options.h>
#include <weir/types.h>

namespace weir {

struct DebeziumOptions {
  /// The connector's `topic.prefix`.
  std::string prefix{};
  /// Named as in Change::table. A table's topic is read from whenever it comes to exist. If empty,
  /// every table is read.
  std::vector<std::string> tables{};
  /// Whether to read `<prefix>.message` too, where pg_logical_emit_message writes.
  bool messages = false;
  /// The connector's `topic.transaction`: what follows the prefix in the marker topic's name.
  std::string marker_suffix = "transaction";
  DecodeOptions decode{};
};

enum class CommitOrder : std::uint8_t {
  /// One task releases transactions as the database committed them. The marker topic must have one
  /// partition.
  kStrict,
  /// Transactions are spread over tasks by id, and each is released once it is complete, so a later
  /// one can overtake an earlier. Any marker topic will do.
  kAny,
};

/// What to do about a transaction that lacks changes although every input has been read to its end.
enum class IncompletePolicy : std::uint8_t {
  kWait,      ///< Say what is missing. In commit order, all later transactions wait too.
  kStop,      ///< Stop the program, saying what is missing.
  kSetAside,  ///< Report it on the topic `weir.<app_id>.<name>-set-aside`, and go on without it.
};

struct TransactionOptions {
  CommitOrder order = CommitOrder::kStrict;
  /// For kAny: how many tasks assemble.
  std::int32_t partitions = 8;

  IncompletePolicy on_incomplete = IncompletePolicy::kWait;
  /// How long a transaction may gain nothing before that policy applies. Make it longer than a
  /// restart of the connector takes.
  Duration patience = std::chrono::minutes(5);
  /// For kSetAside: where `weir set-aside retry` writes its requests. If empty, the topic is
  /// `weir.retry.<prefix>.<name>`. It is read from whenever it comes to exist.
  std::string retry_topic{};
  /// How long the connector's writes to one partition may trail its writes to another. A snapshot
  /// has no counts, so it stays open for this long after its last row.
  Duration settle = std::chrono::seconds(2);

  /// A chunk ends once it has reached either limit.
  std::size_t chunk_rows = 1000;
  std::size_t chunk_bytes = std::size_t{256} << 10U;
  /// The most that a task's waiting transactions may take on disk. Past it, the program stops.
  std::uint64_t spill_quota = std::uint64_t{64} << 30U;
  /// How many finished transactions a task knows by id. Older repeats are told by their position.
  std::size_t remembered = 100'000;

  /// Whether a repeated snapshot holds every row of its tables, so that rows it lacks are gone.
  /// Turn this off if you signal blocking snapshots with conditions.
  bool repeated_snapshots_are_full = true;
  /// Whether to put back the large (TOAST) values that PostgreSQL leaves out of an update. This
  /// keeps the large rows in a store, and needs kStrict.
  bool refill_unchanged = true;
};

}  // namespace weir
