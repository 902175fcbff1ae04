// The operators behind latest.h. The DSL wires them:
//
//     changes - intake - (repartitions, live and backfill) - keeper - updates
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>

#include <weir/graph.h>
#include <weir/latest.h>

#include "operators/cdc/latest/edit.h"

namespace weir::latest {

struct Plan {
  std::string name;
  KeyedTable table;
  LatestOptions options;

  std::string backfill_repartition() const { return name + "-backfill"; }
  std::string schemas() const { return name + "-schemas"; }  ///< A store, and a topic.
  std::string conflicts_topic() const { return name + "-conflicts"; }
};

/// The value of what the keeper forwards, under a RowKey. A row that is not there is null.
struct RowUpdate {
  const Row* before = nullptr;
  const Row* after = nullptr;
  Sequence sequence{};

  static const RowUpdate& of(const AnyRecord& record) {
    return *static_cast<const RowUpdate*>(record.value);
  }
};

/// The intake's outputs, each of Record<Bytes, Bytes>: a key and an Edit.
inline constexpr Port kLive{0};
inline constexpr Port kReads{1};

OperatorSpec intake(const Plan& plan);
OperatorSpec keeper(const Plan& plan);

/// From updates to Record<RowKey, Row>: what each group has gained since the last commit.
OperatorSpec gains(const std::string& store, const TotalsOptions& options);
/// Adds one of those to a total.
void add_gain(Row& total, const Row& gain, const TotalsOptions& options);

/// How far behind the database a task is, while it has input waiting.
class Staleness {
 public:
  /// Reads are taken only when no change waits.
  void note(const Edit& edit) {
    changed_ = edit.is_read() ? std::nullopt : std::optional(edit.time);
  }

  Gauge gauge(const Context& context, const std::string& name) const {
    bool behind = false;
    for (const InputPosition& input : context.inputs()) behind |= !input.at_end;
    const Instant now = context.now();
    const std::chrono::duration<double> age = behind && changed_ && *changed_ < now
                                                  ? now - std::max(*changed_, Instant())
                                                  : Instant::duration();
    return {"source_staleness_seconds", age.count(), name};
  }

 private:
  std::optional<Instant> changed_;
};

}  // namespace weir::latest
