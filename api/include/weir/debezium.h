// A database, as read from the topics of its Debezium connector.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <weir/builder.h>
#include <weir/change.h>
#include <weir/debezium_options.h>
#include <weir/result.h>
#include <weir/stream.h>
#include <weir/transaction.h>
#include <weir/types.h>

namespace weir {

/// The way into a topology for one database. It is valid as long as its Builder. A topic is read
/// once, so call one of its methods once; the stream can feed any number of steps.
///
///     weir::Debezium db(builder, {.prefix = "shop", .tables = {"public.orders"}});
///     db.transactions("txns").flat_map(...);
class Debezium {
 public:
  Debezium(Builder& builder, DebeziumOptions options);

  /// Each transaction that changed one of the tables, once and whole, keyed by its id. `name` names
  /// the stores and topics that assembly owns. The connector needs
  /// `provide.transaction.metadata=true`.
  Stream<std::string, TransactionChunk> transactions(std::string_view name,
                                                     TransactionOptions options = {},
                                                     Where at = Where::current()) const;

  /// Each change as it arrives, keyed by its row's key if it has one: in order only within its
  /// partition, and repeated if the connector repeated it. It needs no markers.
  Stream<Row, Change> changes(Where at = Where::current()) const;

  /// What `topics` holds of the connector with this prefix: its tables, and whether it has written
  /// messages. With no prefix given, there must be just one connector.
  static Result<DebeziumOptions> discover(std::span<const TopicInfo> topics,
                                          std::string_view prefix = {});

 private:
  Graph* graph_;
  DebeziumOptions options_;
};

}  // namespace weir
