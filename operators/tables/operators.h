// The operators behind tables. None has its inputs yet: api/dsl/tables.cc wires them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <weir/detail/any_table.h>
#include <weir/graph.h>

namespace weir::detail {

using OpenTable = std::function<std::unique_ptr<TableReader>(Context&)>;

enum class Repeats : std::uint8_t { kForward, kDrop };

/// Record<Bytes, Bytes> to updates. A repeat is a record that leaves its row as it was.
OperatorSpec keep_operator(const TableStore& store, Repeats repeats);
OperatorSpec aggregate_operator(const char* verb, const TableStore& store, ErasedEncoder key,
                                Fold fold);
OpenTable open_store(const TableStore& store);

enum class Past : std::uint8_t { kForward, kDrop };

/// Updates to Record<Bytes, Bytes>. The past is the updates that are not the latest.
OperatorSpec changes_operator(Past past);

enum class Absences : std::uint8_t { kForward, kDrop };

/// An absence is an update to a row that neither was nor is in the result.
OperatorSpec row_operator(const char* label, RowMapper mapper, Absences absences);
OpenTable open_mapped(OpenTable table, RowMapper mapper);

/// Updates to Record<Bytes, Bytes> under the new key, and back again.
OperatorSpec regroup_sender(const std::string& name, RowMapper key_of);
OperatorSpec regroup_receiver(const std::string& name);

/// Its first input is the stream. Any other only puts the table in the same task.
OperatorSpec lookup_operator(std::string label, OpenTable table, LookupStep step);
OpenTable open_global(std::string topic);

struct JoinPlan {
  std::string name;
  JoinKind kind = JoinKind::kInner;
  OpenTable left;
  OpenTable right;
  RowCombiner combine;

  bool has_result(bool with_left, bool with_right) const {
    if (with_left) return with_right || kind != JoinKind::kInner;
    return with_right && kind == JoinKind::kOuter;
  }
};

/// The left table's updates and the right one's, to those of the result.
OperatorSpec table_join_operator(const JoinPlan& plan);
/// The same inputs, to Record<Bytes, Bytes> of the result as it now stands.
OperatorSpec table_rejoin_operator(const JoinPlan& plan);
OpenTable open_joined(const JoinPlan& plan);

// A foreign-key join, in the order that a record takes. A repartition follows the first two.

/// The left table's updates, to subscriptions.
OperatorSpec subscriber_operator(const std::string& name, RowMapper key_of);
/// Subscriptions and the right table's updates, to replies.
OperatorSpec publisher_operator(const JoinPlan& plan, const std::string& store);
/// The left table's updates and replies, to Record<Bytes, Bytes> of the result.
OperatorSpec resolver_operator(const JoinPlan& plan, RowMapper key_of);

}  // namespace weir::detail
