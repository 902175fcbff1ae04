// The first half of assembly in any order. It alone sees every partition, so it holds back each END
// until all that was written before it has been routed, and it says when a snapshot is over.
#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <weir/detail/steps.h>

#include "operators/cdc/assembly/assembler.h"
#include "operators/cdc/assembly/horizon.h"
#include "operators/cdc/assembly/parcel.h"
#include "operators/cdc/assembly/queue.h"
#include "operators/cdc/assembly/snapshots.h"

namespace weir::cdc {
namespace {

constexpr std::int64_t kEndsPerCall = 256;

struct RouterState {
  std::map<std::int32_t, EndOrder> ends{};  ///< By partition: a repeat has its original's key.
  SnapshotTracker snapshots{};
  Timestamp first_end = Timestamp::max();  ///< When they were written.
  Timestamp last_end = Timestamp::min();
  bool after_initial_snapshot = false;

  static void fields(auto& self, auto& io) {
    io(self.ends, self.snapshots, self.first_end, self.last_end, self.after_initial_snapshot);
  }
};

class Router final : public Operator {
 public:
  Router(Context& context, SharedPlan plan)
      : context_(&context),
        plan_(std::move(plan)),
        state_(context.store(plan_->router_store()), "S"),
        held_(context.store(plan_->router_store())),
        horizon_(context, context.store(plan_->router_store())) {}

  void process(const AnyRecord& record, Port input) override {
    Parcel parcel{.address = Address::of(*record.origin), .written = record.time};
    if (input == kRequests) {
      parcel.kind = Parcel::Kind::kRequest;
      parcel.request = *static_cast<const Request*>(record.value);
      parcel.name = parcel.request.id.substr(0, parcel.request.id.find('@'));
      return send(parcel);
    }
    const Event& event = *static_cast<const Event*>(record.value);
    event.kind == EventKind::kChange ? route(event.change, parcel) : route(event, parcel);
    horizon_.note(*record.origin, record.time);
    if (!held_.empty() || !state_->snapshots.empty()) context_->request_resume();
  }

  void resume() override {
    if (close_interlude() || send_ends()) context_->request_resume();
    context_->set_buffered_bytes(held_.buffered_bytes());
  }

  void before_commit() override {
    held_.flush();
    horizon_.save();
    state_.save();
    context_->set_buffered_bytes(0);
  }

  void on_timer(const Timer& /*timer*/) override { context_->request_resume(); }

  std::string status() const override {
    const Interlude* interlude = state_->snapshots.oldest();
    return interlude != nullptr ? interlude->describe() : "";
  }

 private:
  /// Each END in a round was read before the round's sample was taken.
  struct Round {
    std::int64_t ends = 0;
    Timestamp written{};
    std::string subject{};
    bool passed = false;
  };

  void route(const Change& change, Parcel& parcel) {
    change_bytes_.clear();
    change.append_stored(change_bytes_);
    parcel.change = change_bytes_;
    if (change.kind != ChangeKind::kRead && !change.transaction.id.empty()) {
      parcel.name = change.transaction.id;
      parcel.may_be_trimmed = horizon_.may_have_lost(plan_->topics.markers(), parcel.written);
      return send(parcel);
    }
    parcel.kind = Parcel::Kind::kLooseRow;
    if (change.kind != ChangeKind::kRead || !interrupts_log(change)) {
      parcel.name = kLooseBatch;
      return send(parcel);
    }
    std::string key = SnapshotTracker::key_of(change);
    Interlude* interlude = state_->snapshots.find(key);
    if (interlude == nullptr) interlude = &state_->snapshots.open(std::move(key), true);
    parcel.name = interlude->key;
    send(parcel);
    interlude->add(change, parcel.written);
  }

  void route(const Event& event, Parcel& parcel) {
    const Marker& marker = event.marker;
    parcel.name = marker.id;
    parcel.lsn = marker.lsn;
    parcel.commit_time = marker.time;
    if (event.kind == EventKind::kBegin) {
      parcel.kind = Parcel::Kind::kBegin;
      return send(parcel);
    }
    EndOrder& order = state_->ends[parcel.address.partition];
    if (order.admit(marker, plan_->source.decode.epoch) == EndOrder::Kind::kSeen) {
      return context_->count_drop("repeat");
    }
    parcel.kind = Parcel::Kind::kEnd;
    for (const auto& [table, count] : marker.tables) {
      parcel.counts.push_back({.table = table, .expected = count});
    }
    state_->first_end = std::min(state_->first_end, parcel.written);
    state_->last_end = std::max(state_->last_end, parcel.written);
    held_.push(wire::encode(parcel));
  }

  bool close_interlude() {
    SnapshotTracker& snapshots = state_->snapshots;
    const Interlude* interlude = snapshots.oldest();
    if (interlude == nullptr) return false;
    const auto settle = snapshots.settling_time(*interlude, state_->last_end, plan_->options);
    if (!settle ||
        !horizon_.passed(snapshot_watch_, interlude->key, interlude->last_written, *settle)) {
      return false;
    }
    Parcel parcel{.kind = Parcel::Kind::kLaterInterlude,
                  .name = interlude->key,
                  .written = interlude->last_written};
    if (!state_->after_initial_snapshot && interlude->first_written <= state_->first_end) {
      const bool superseded = snapshots.superseded(*interlude);
      parcel.kind =
          superseded ? Parcel::Kind::kInterruptedSnapshot : Parcel::Kind::kInitialSnapshot;
      state_->after_initial_snapshot = !superseded;
    }
    send(parcel);
    snapshots.remove(parcel.name);
    return true;
  }

  bool send_ends() {
    if (round_.ends == 0) {
      if (held_.empty()) return false;
      round_ = {held_.size(), state_->last_end, std::to_string(++rounds_)};
    }
    if (!round_.passed && !horizon_.passed(end_watch_, round_.subject, round_.written))
      return false;
    round_.passed = true;
    // What was written before these ENDs has been read, so any snapshot before them is known.
    const Interlude* interlude = state_->snapshots.oldest();
    if (interlude != nullptr && interlude->first_written <= state_->first_end) return false;

    for (std::int64_t sent = 0; sent < kEndsPerCall && round_.ends > 0; ++sent, --round_.ends) {
      auto parcel = wire::decode_stored<Parcel>(held_.front());
      parcel.may_be_trimmed = horizon_.any_trimmed() && may_be_trimmed(parcel);
      send(parcel);
      held_.pop();
    }
    return true;
  }

  bool may_be_trimmed(const Parcel& end) const {
    // No row was written before the database committed it.
    return std::ranges::any_of(end.counts, [&](const TableTally& count) {
      return horizon_.may_have_lost(plan_->topics.topic_of(count.table), end.commit_time);
    });
  }

  void send(Parcel& parcel) {
    parcel.after_initial_snapshot = state_->after_initial_snapshot && !horizon_.any_trimmed();
    parcel_bytes_.clear();
    wire::Writer write(parcel_bytes_);
    write(parcel);
    const Bytes key = parcel.name;
    const Bytes value = parcel_bytes_;
    const Origin origin = parcel.address.origin();
    context_->forward({.key = &key, .value = &value, .time = parcel.written, .origin = &origin},
                      {});
  }

  Context* context_;
  SharedPlan plan_;
  wire::Saved<RouterState> state_;
  StoredQueue held_;
  Horizon horizon_;
  Horizon::Watch snapshot_watch_;
  Horizon::Watch end_watch_;
  Round round_;
  std::int64_t rounds_ = 0;
  std::string change_bytes_;
  std::string parcel_bytes_;
};

}  // namespace

OperatorSpec route_by_transaction(const SharedPlan& plan) {
  return {.label = "route " + plan->name,
          .make = [plan](Context& context) { return std::make_unique<Router>(context, plan); },
          .stores = {plan->router_store()},
          .changes_key = true,
          .encode_key = detail::encoder_of<Bytes>(),
          .encode_value = detail::encoder_of<Bytes>()};
}

}  // namespace weir::cdc
