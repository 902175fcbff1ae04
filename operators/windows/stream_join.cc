// Joins two streams within a window. Each record goes through three stages, in order:
//
//   1. It moves the join's stream time, which may start a sweep.
//   2. The sweep emits the unmatched records whose wait is over.
//   3. It meets its partners, and is then kept for those still to come.
//
// Most records pass all three in `process`. One that needs a sweep, or has too many partners for
// one call, goes on in `resume` from the inbox, where any that follow it wait their turn.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <fmt/core.h>

#include <weir/stream_join.h>

#include "operators/stores/idle_watch.h"
#include "operators/tables/piece.h"
#include "operators/windows/bounds.h"
#include "operators/windows/join_rows.h"
#include "operators/windows/notes.h"
#include "operators/windows/packing.h"
#include "operators/windows/waiting_records.h"

namespace weir::detail {
namespace {

constexpr std::size_t kLeftSide = 0;
constexpr std::size_t kRightSide = 1;
constexpr std::array kSideNames{'l', 'r'};

struct StreamJoinPlan {
  std::string store;
  JoinKind kind;
  JoinWindow window;
  std::array<Encoders, 2> encoders;
};

class StreamJoin final : public Operator {
 public:
  StreamJoin(Context& context, const StreamJoinPlan& plan)
      : context_(context),
        plan_(plan),
        store_(context.store(plan.store)),
        sides_{make_side('l', 'L', plan.window.after, plan.kind != JoinKind::kInner),
               make_side('r', 'R', plan.window.before, plan.kind == JoinKind::kOuter)},
        idle_(context,
              plan.kind == JoinKind::kInner ? Duration::zero() : plan.window.idle_timeout) {}

  void process(const AnyRecord& record, Port input) override {
    check_record_time(record.time);
    idle_.hear();
    const Encoders& encode = plan_.encoders[input.index];
    const Arrival arrival{input.index,
                          {encode.key(record.key, key_buffer_),
                           encode.value(record.value, value_buffer_), record.time, record.headers},
                          record};
    now_ = notes_.load();
    if (now_.is_busy() || !advance(arrival)) postpone(arrival);
    notes_.save(now_);
    if (now_.is_busy() || has_expired(kLeftSide) || has_expired(kRightSide)) {
      context_.request_resume();
    }
  }

  void resume() override {
    now_ = notes_.load();
    if (now_.sweeping != 0) {
      sweep();
    } else if (!now_.inbox.empty()) {
      const Unpacked next = now_.inbox.front(store_);
      const std::size_t side =
          next.attachment()->front() == kSideNames[kLeftSide] ? kLeftSide : kRightSide;
      if (advance({side, next.record()})) now_.inbox.pop(store_);
    } else if (has_expired(kLeftSide) || has_expired(kRightSide)) {
      const std::size_t side = has_expired(kLeftSide) ? kLeftSide : kRightSide;
      sides_[side].rows.erase_before(oldest_kept(side));
      return context_.request_resume();
    } else if (const auto time = idle_.advance([&] { return deadlines(); })) {
      now_.stream_time = std::max(now_.stream_time, *time);
      now_.sweeping = 1;
    } else {
      return;
    }
    notes_.save(now_);
    context_.request_resume();
  }

 private:
  enum class Stage : std::int64_t { kNew, kLooking, kMatched };

  struct Progress {
    Timestamp stream_time = kLongAgo;
    std::array<Timestamp, 2> latest{kLongAgo, kLongAgo};  ///< Of the records that each side keeps.
    std::int64_t serial = 0;
    Timestamp sweep_mark = kFarAhead;  ///< No sweep starts until a record of this time is due.
    std::int64_t sweeping = 0;
    Inbox inbox{};
    Stage stage = Stage::kNew;  ///< Of the record at hand.
    JoinStamp next_partner{};

    bool is_busy() const { return sweeping != 0 || !inbox.empty(); }
  };

  struct Side {
    Duration reach;  ///< How much later a partner may be.
    bool preserved;  ///< Its records are emitted even with no partner.
    JoinRows rows;
    WaitingRecords unmatched;
  };

  struct Arrival {
    std::size_t side;
    RawRecord raw;
    AnyRecord decoded{};  ///< Empty if it comes from the store.
  };

  using Places = std::array<std::optional<WaitingRecords::Place>, 2>;

  Side make_side(char rows_tag, char unmatched_tag, Duration reach, bool preserved) {
    const Duration segment = std::max(plan_.window.before + plan_.window.after, kTick);
    return {reach, preserved, {store_, rows_tag, segment}, {store_, unmatched_tag}};
  }

  Duration wait_of(std::size_t side) const { return sides_[side].reach + plan_.window.grace; }
  bool is_due(std::size_t side, Timestamp time) const {
    return time + wait_of(side) < now_.stream_time;
  }

  // Each side forgets by its own time, so one that is ahead does not empty the other.
  Timestamp oldest_kept(std::size_t side) const {
    const Duration spare = std::max(sides_[1 - side].reach - kTick, Duration::zero());
    return now_.latest[side] - wait_of(side) - spare;
  }
  bool has_expired(std::size_t side) const {
    return sides_[side].rows.has_segment_before(oldest_kept(side));
  }

  void postpone(const Arrival& arrival) {
    const std::string side = WaitingRecords::padding_for(arrival.raw, kSideNames[arrival.side]);
    now_.inbox.push(store_, pack(arrival.raw, side));
  }

  /// Returns whether it is done with the record.
  bool advance(const Arrival& arrival) {
    if (now_.stage == Stage::kNew) {
      if (!admit(arrival)) return true;
      if (now_.sweeping != 0) return false;
    }
    if (!meet_partners(arrival)) return false;
    keep(arrival);
    now_.stage = Stage::kNew;
    return true;
  }

  /// Returns whether the record can have partners.
  bool admit(const Arrival& arrival) {
    const auto& [side, record, decoded] = arrival;
    now_.stream_time = std::max(now_.stream_time, record.time);
    if (!record.key || !record.value) {
      if (record.value && sides_[side].preserved) {
        emit(arrival, {}, record.time);
      } else {
        context_.count_drop(record.value ? "null key" : "null value");
      }
      return false;
    }
    if (is_due(side, record.time)) {
      emit(arrival, {}, record.time, side == kLeftSide ? kLateLeftPort : kLateRightPort);
    }
    if (starts_sweep(arrival)) start_sweep();
    now_.stage = Stage::kLooking;
    now_.next_partner = {std::max(record.time - sides_[1 - side].reach, oldest_kept(1 - side))};
    return true;
  }

  bool meet_partners(const Arrival& arrival) {
    const RawRecord& record = arrival.raw;
    Side& other = sides_[1 - arrival.side];
    const Timestamp until =
        std::min(record.time + sides_[arrival.side].reach, now_.latest[1 - arrival.side]);
    Piece piece;
    bool has_room = true;
    return other.rows.scan(*record.key, now_.next_partner, until, [&](const JoinRows::Row& row) {
      now_.next_partner = row.stamp;
      if (!has_room) return false;
      has_room = piece.add(record.value->size() + row.value.size());
      now_.stage = Stage::kMatched;
      if (row.was_unmatched) other.unmatched.remove(*record.key, row.stamp);
      emit(arrival, row.value, std::max(record.time, row.stamp.time));
      return true;
    });
  }

  void keep(const Arrival& arrival) {
    const RawRecord& record = arrival.raw;
    Side& own = sides_[arrival.side];
    const JoinStamp stamp{record.time, now_.serial++};
    const bool alone = now_.stage != Stage::kMatched;
    const bool waits = alone && own.preserved && record.time + own.reach >= now_.stream_time;
    if (waits) {
      own.unmatched.add(record, stamp);
      now_.sweep_mark = std::min(now_.sweep_mark, record.time);
    } else if (alone && own.preserved) {
      emit(arrival, {}, record.time);
    }

    now_.latest[arrival.side] = std::max(now_.latest[arrival.side], record.time);
    if (record.time >= oldest_kept(arrival.side)) {
      own.rows.add(*record.key, {stamp, *record.value, waits});
    } else if (alone && !own.preserved) {
      context_.count_drop("late");
    }
  }

  void emit(const Arrival& arrival, NullableBytes partner, Timestamp time, Port output = {}) {
    const JoinPart key{arrival.raw.key, arrival.decoded.key};
    const JoinPart own{arrival.raw.value, arrival.decoded.value};
    const JoinPair pair =
        arrival.side == kLeftSide ? JoinPair{own, {partner}} : JoinPair{{partner}, own};
    context_.forward({&key, &pair, time, arrival.raw.headers, arrival.decoded.origin}, output);
  }

  bool starts_sweep(const Arrival& arrival) const {
    if (plan_.window.prompt) {
      return is_due(kLeftSide, now_.sweep_mark) ||
             (sides_[kRightSide].preserved && is_due(kRightSide, now_.sweep_mark));
    }
    return arrival.raw.time == now_.stream_time && is_due(arrival.side, now_.sweep_mark);
  }

  void start_sweep() {
    const Places waiting = on_each_side([&](std::size_t side, WaitingRecords& unmatched) {
      return unmatched.first_from(now_.stream_time - wait_of(side));
    });
    now_.sweep_mark = plan_.window.prompt ? time_of_first(waiting) : batching_mark(waiting);
    now_.sweeping = 1;
  }

  // Kafka Streams times its next sweep by the last record that it looked at in this one. It looks
  // until it has passed one of each side that is still waiting.
  Timestamp batching_mark(const Places& waiting) {
    if (!waiting[kLeftSide] || !waiting[kRightSide]) {
      const auto [left, right] =
          on_each_side([](std::size_t, WaitingRecords& all) { return all.last(); });
      if (!left && !right) return kFarAhead;
      return std::max(left ? left->time : kLongAgo, right ? right->time : kLongAgo);
    }
    const std::size_t second = 1 - first_of(waiting).value();
    const WaitingRecords::Place& passed = *waiting[second];
    const Places next = on_each_side([&](std::size_t side, WaitingRecords& unmatched) {
      if (side == second) return unmatched.first_after(passed);
      return unmatched.first_from(side == kLeftSide ? passed.time : passed.time + kTick);
    });
    return first_of(next) ? time_of_first(next) : passed.time;
  }

  void sweep() {
    const auto if_due = [&](std::size_t side, const std::optional<WaitingRecords::Place>& place) {
      return place && is_due(side, place->time) ? place : std::nullopt;
    };
    Places due = on_each_side([&](std::size_t side, WaitingRecords& unmatched) {
      return if_due(side, unmatched.first_from(kEpoch));
    });
    Piece piece;
    for (bool has_room = true; has_room && first_of(due);) {
      const std::size_t side = *first_of(due);
      const Unpacked alone = sides_[side].unmatched.take(*due[side]);
      has_room = piece.add(alone.record().value->size());
      emit({side, alone.record()}, {}, alone.record().time);
      due[side] = if_due(side, sides_[side].unmatched.first_after(*due[side]));
    }
    now_.sweeping = first_of(due) ? 1 : 0;
  }

  std::optional<Deadlines> deadlines() {
    std::optional<Deadlines> all;
    for (const std::size_t side : {kLeftSide, kRightSide}) {
      if (!sides_[side].preserved) continue;
      const auto first = sides_[side].unmatched.first_from(kEpoch);
      if (!first) continue;
      const Duration wait = wait_of(side) + kTick;
      const Deadlines own{first->time + wait, sides_[side].unmatched.last()->time + wait};
      all = all ? Deadlines{std::min(all->first, own.first), std::max(all->last, own.last)} : own;
    }
    return all;
  }

  Places on_each_side(
      FunctionRef<std::optional<WaitingRecords::Place>(std::size_t, WaitingRecords&)> find) {
    Places places;
    for (const std::size_t side : {kLeftSide, kRightSide}) {
      if (sides_[side].preserved) places[side] = find(side, sides_[side].unmatched);
    }
    return places;
  }

  /// The side whose record is earlier. At equal times that is the right.
  static std::optional<std::size_t> first_of(const Places& places) {
    const auto& [left, right] = places;
    if (right && (!left || right->time <= left->time)) return kRightSide;
    return left ? std::optional(kLeftSide) : std::nullopt;
  }

  static Timestamp time_of_first(const Places& places) {
    const std::optional<std::size_t> side = first_of(places);
    return side ? places[*side]->time : kFarAhead;
  }

  Context& context_;
  const StreamJoinPlan& plan_;
  Store& store_;
  std::array<Side, 2> sides_;
  Notes<Progress> notes_{store_};
  IdleWatch idle_;
  Progress now_;  // As the notes have it, during a call.
  std::string key_buffer_;
  std::string value_buffer_;
};

NullableBytes key_to_dead_letter(const void* key, std::string& /*buffer*/) {
  return static_cast<const JoinPart*>(key)->encoded;
}

NullableBytes pair_to_dead_letter(const void* value, std::string& /*buffer*/) {
  const auto& [left, right] = *static_cast<const JoinPair*>(value);
  return left.encoded ? left.encoded : right.encoded;
}

}  // namespace

Edge join_streams(std::string_view name, JoinKind kind, const JoinInput& left,
                  const JoinInput& right, const JoinWindow& window, Where at) {
  Graph& graph = *left.graph;
  if (right.graph != left.graph) {
    graph.report("join() was given a stream of another Builder; use one for both", at);
    return left.edge;
  }
  check_span(graph, "before", window.before, Duration::zero(), at);
  check_span(graph, "after", window.after, Duration::zero(), at);
  check_span(graph, "grace", window.grace, Duration::zero(), at);
  check_span(graph, "idle_timeout", window.idle_timeout, Duration::zero(), at);

  const auto plan = std::make_shared<const StreamJoinPlan>(
      StreamJoinPlan{std::string(name), kind, window, {left.encoders, right.encoders}});
  constexpr std::array kKindNames{"inner", "left", "outer"};
  StoreSpec store(plan->store);
  store.shape = fmt::format("{} join from {} ms before to {} ms after",
                            kKindNames.at(static_cast<std::size_t>(kind)), window.before.count(),
                            window.after.count());
  return graph.add(
      OperatorSpec{
          .label = "join " + plan->store,
          .inputs = {left.edge, right.edge},
          .make = [plan](Context& context) { return std::make_unique<StreamJoin>(context, *plan); },
          .stores = {store},
          .forgetful = true,
          .groups_by_key = true,
          .encode_key = key_to_dead_letter,
          .encode_value = pair_to_dead_letter},
      at);
}

}  // namespace weir::detail
