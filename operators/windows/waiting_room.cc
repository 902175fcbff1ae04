// Holds a stream's records for a grace, by the stream's own time, so that a versioned table has
// caught up when they reach it. They leave in the order of their times, then of their keys.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <weir/detail/steps.h>
#include <weir/detail/table_joins.h>

#include "operators/stores/idle_watch.h"
#include "operators/tables/piece.h"
#include "operators/windows/bounds.h"
#include "operators/windows/notes.h"
#include "operators/windows/packing.h"
#include "operators/windows/waiting_records.h"

namespace weir::detail {
namespace {

class WaitingRoom final : public Operator {
 public:
  WaitingRoom(Context& context, const std::string& store, const StreamTableJoinOptions& wait)
      : context_(context),
        store_(context.store(store)),
        grace_(wait.grace),
        idle_(context, wait.idle_timeout) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    check_record_time(erased.time);
    idle_.hear();
    const RawRecord record = to_raw(assume_types<Bytes, Bytes>(erased));
    Progress progress = notes_.load();
    if (progress.is_busy()) {
      progress.inbox.push(store_, pack(record, WaitingRecords::padding_for(record, ' ')));
    } else if (!hold(record, progress)) {
      return context_.forward(erased, Port{});
    }
    notes_.save(progress);
    if (progress.is_busy()) context_.request_resume();
  }

  // Records that have waited leave only from here, so that one which fails downstream is not blamed
  // on the record that ended its wait.
  void resume() override {
    Progress progress = notes_.load();
    if (progress.first <= progress.horizon) {
      progress.first = release_some(progress.horizon);
    } else if (!progress.inbox.empty()) {
      const Unpacked next = progress.inbox.front(store_);
      progress.inbox.pop(store_);
      if (!hold(next.record(), progress)) let_through(next.record());
    } else if (const auto time = idle_.advance([&] { return deadlines(); })) {
      progress.horizon = *time - grace_;
    } else {
      return;
    }
    notes_.save(progress);
    context_.request_resume();
  }

 private:
  struct Progress {
    Timestamp horizon = kLongAgo;  ///< Records of this time or an earlier one are due.
    Timestamp first = kFarAhead;   ///< The earliest that waits.
    Inbox inbox{};
    std::int64_t serial = 0;

    bool is_busy() const { return first <= horizon || !inbox.empty(); }
  };

  /// Returns false if the record has nothing to wait for.
  bool hold(const RawRecord& record, Progress& progress) {
    if (!record.key || !record.value || record.time <= progress.horizon) return false;
    waiting_.add(record, {record.time, progress.serial++});
    progress.first = std::min(progress.first, record.time);
    progress.horizon = std::max(progress.horizon, record.time - grace_);
    return true;
  }

  /// Returns the time of the first record that is left.
  Timestamp release_some(Timestamp horizon) {
    std::optional<WaitingRecords::Place> next = waiting_.first_from(kEpoch);
    Piece piece;
    for (bool has_room = true; has_room && next && next->time <= horizon;) {
      const Unpacked due = waiting_.take(*next);
      has_room = piece.add(due.record().value->size());
      let_through(due.record());
      next = waiting_.first_after(*next);
    }
    return next ? next->time : kFarAhead;
  }

  void let_through(const RawRecord& record) {
    context_.forward(
        {pointer_to(record.key), pointer_to(record.value), record.time, record.headers}, Port{});
  }

  std::optional<Deadlines> deadlines() {
    const std::optional<WaitingRecords::Place> first = waiting_.first_from(kEpoch);
    if (!first) return std::nullopt;
    return Deadlines{first->time + grace_, waiting_.last().value().time + grace_};
  }

  Context& context_;
  Store& store_;
  Duration grace_;
  WaitingRecords waiting_{store_, 'w'};
  Notes<Progress> notes_{store_};
  IdleWatch idle_;
};

}  // namespace

OperatorSpec wait_for_table(std::string_view name, const AnyTable& table,
                            const StreamTableJoinOptions& wait, Where at) {
  check_span(*table.graph, "grace", wait.grace, Duration::zero(), at);
  check_span(*table.graph, "idle_timeout", wait.idle_timeout, Duration::zero(), at);
  if (wait.grace > table.history.value_or(Duration::zero())) {
    table.graph->report(
        fmt::format("the join '{}' waits {} ms, and then needs the table as it was that long "
                    "before; keep the table in a VersionedStore with at least that much history",
                    name, wait.grace.count()),
        at);
  }
  StoreSpec store{std::string(name)};
  store.shape = "records that wait for a table";
  const auto make = [name = store.name, wait](Context& context) {
    return std::make_unique<WaitingRoom>(context, name, wait);
  };
  return {.label = "join " + store.name,
          .make = make,
          .stores = {store},
          .forgetful = true,
          .encode_key = encoder_of<Bytes>(),
          .encode_value = encoder_of<Bytes>()};
}

}  // namespace weir::detail
