// The operators that read a Debezium connector's topics. The DSL wires them:
//
//     in commit order   source - decode - assemble
//     in any order      source - decode - route - (repartition by transaction) - assemble
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <weir/debezium_options.h>
#include <weir/graph.h>
#include <weir/transaction.h>

#include "operators/cdc/assembly/topics.h"

namespace weir::cdc {

/// What one call of Debezium::transactions asked for. Every task shares it.
struct AssemblyPlan {
  std::string name;
  DebeziumOptions source;
  TransactionOptions options;
  ConnectorTopics topics;

  std::string large_values_store() const { return name + "-large-values"; }
  std::string router_store() const { return name + "-router"; }
  std::string set_aside_topic() const { return name + "-set-aside"; }
  bool sets_aside() const { return options.on_incomplete == IncompletePolicy::kSetAside; }
  bool refills() const { return options.refill_unchanged && options.order == CommitOrder::kStrict; }
};

using SharedPlan = std::shared_ptr<const AssemblyPlan>;

/// The two outputs of decode_events, which are the two inputs of the step after it.
inline constexpr Port kEvents{0};    ///< The value is an Event: a change or a marker.
inline constexpr Port kRequests{1};  ///< The value is a Request.

/// From raw records to Record<Row, Change>.
OperatorSpec decode_changes(const DebeziumOptions& source);
OperatorSpec decode_events(const SharedPlan& plan);

OperatorSpec assemble_in_commit_order(const SharedPlan& plan);
/// Forwards Record<Bytes, Bytes>, keyed by transaction, for assemble_in_any_order.
OperatorSpec route_by_transaction(const SharedPlan& plan);
OperatorSpec assemble_in_any_order(const SharedPlan& plan);

/// The timers of these operators. Each only brings on a resume, apart from kPatience.
enum class TimerId : std::uint8_t { kSettle, kPatience, kRecount, kBatch };

inline void set_timer(Context& context, TimerId id, Timestamp due) {
  context.set_timer({.id = static_cast<std::uint64_t>(id), .due = due});
}

}  // namespace weir::cdc
