// The outbox pattern: events that were written with a database transaction go out to their topics.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include <weir/builder.h>
#include <weir/debezium.h>
#include <weir/stream.h>
#include <weir/transaction.h>

namespace weir {

/// Which of the rows that snapshots read are events to send.
enum class OutboxSnapshots : std::uint8_t {
  kInitial,  ///< Those from before the connector began. Later snapshots hold events already sent.
  kNone,
  kAll,  ///< As in Debezium's EventRouter, where each new snapshot sends the table again.
};

struct OutboxOptions {
  /// The outbox table, named as in Change::table.
  std::string table{};
  /// In its place or beside it: the prefix of logical messages whose content is a row in JSON.
  std::string message_prefix{};
  /// The options of Debezium's EventRouter, under their own names, which docs/outbox.md lists:
  /// {{"route.by.field", "type"}, {"table.field.event.key", "tenant_id"}}.
  std::map<std::string, std::string, std::less<>> router{};
  /// Keys each event with a UUID of its own, which spreads events evenly and keeps no order.
  bool random_key = false;
  OutboxSnapshots snapshots = OutboxSnapshots::kInitial;
};

/// Sends each event once, to the topic that it names. With CommitOrder::kStrict, the events of one
/// key are in the order in which the database committed them. An event that cannot be routed is a
/// bad record, and the rest of its transaction is not.
void route_outbox(const Stream<std::string, TransactionChunk>& transactions,
                  const OutboxOptions& options, Where at = Where::current());

/// The same for a connector with no usable markers. Repeats are dropped by position, in the store
/// `name`. Events keep their order only within a partition of the outbox topic, and a warning says
/// so.
void route_outbox_without_markers(const Debezium& database, std::string_view name,
                                  const OutboxOptions& options, Where at = Where::current());

/// Reads the outbox of `source`, and routes it in the first way if `topics` has its marker topic
/// with one partition, or else in the second. `name` names the stores. If a later start would take
/// the other way, it stops and says so.
void route_outbox(Builder& builder, DebeziumOptions source, std::span<const TopicInfo> topics,
                  std::string_view name, const OutboxOptions& options, Where at = Where::current());

}  // namespace weir
