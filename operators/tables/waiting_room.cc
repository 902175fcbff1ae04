// Holds a stream's records for a grace, by the stream's own time, so that a versioned table has
// caught up when they reach it. They leave in the order of their times, then of their keys.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <weir/detail/steps.h>

#include "operators/stores/keys.h"
#include "operators/tables/operators.h"
#include "operators/tables/piece.h"
#include "operators/tables/wire.h"

namespace weir::detail {
namespace {

class WaitingRoom final : public Operator {
 public:
  WaitingRoom(Context& context, const std::string& store, Duration grace)
      : context_(context), store_(context.store(store)), grace_(grace) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    const RawRecord record = to_raw(assume_types<Bytes, Bytes>(erased));
    Clock clock = read_clock();
    if (!record.key || !record.value || record.time <= clock.released) {
      return context_.forward(erased, Port{});
    }

    std::string key(1, kWaitingTag);
    append_time(key, record.time);
    append_delimited(key, *record.key);
    append_sorted(key, clock.arrivals++);
    store_.put(key, pack(record));

    // They leave in `resume`, where one that fails downstream is not blamed on this one.
    const Timestamp due = saturated_sum(record.time, -grace_);
    if (due > clock.released) context_.request_resume();
    clock.released = std::max(clock.released, due);
    write_clock(clock);
  }

  void resume() override {
    KeyRange due{std::string(1, kWaitingTag), std::string(1, kWaitingTag)};
    append_time(*due.until, saturated_sum(read_clock().released, Duration(1)));
    Piece piece;
    store_.scan(due, [&](Bytes key, Bytes value) {
      const bool has_room = piece.add(value.size());
      release(key, value);
      store_.erase(std::string(key));
      if (!has_room) context_.request_resume();
      return has_room;
    });
  }

 private:
  static constexpr char kWaitingTag = 'w';
  static constexpr Bytes kClockKey = "c";

  struct Clock {
    Timestamp released = Timestamp::min();  ///< Nothing waits at or before this.
    std::int64_t arrivals = 0;
  };

  Clock read_clock() {
    NullableBytes value = store_.get(kClockKey);
    if (!value) return {};
    take_version(*value, kTableWireVersion);
    return {take_time(*value), take_sorted(*value)};
  }

  void write_clock(const Clock& clock) {
    std::string value(1, kTableWireVersion);
    append_time(value, clock.released);
    append_sorted(value, clock.arrivals);
    store_.put(kClockKey, value);
  }

  static std::string pack(const RawRecord& record) {
    std::string value(1, kTableWireVersion);
    append_nullable(value, record.value);
    for (const Header& header : record.headers) {
      append_nullable(value, header.name);
      append_nullable(value, header.value);
    }
    return value;
  }

  void release(Bytes stored_key, Bytes packed) {
    stored_key.remove_prefix(1);
    const Timestamp time = take_time(stored_key);
    const std::string key = take_delimited(stored_key);
    WireReader reader(&packed);
    const Bytes value = reader.bytes();
    std::vector<Header> headers;
    while (!reader.at_end()) headers.push_back({reader.bytes(), reader.nullable()});
    forward_bytes(context_, key, value, time, {.headers = headers});
  }

  Context& context_;
  Store& store_;
  Duration grace_;
};

}  // namespace

OperatorSpec waiting_room_operator(const std::string& store, Duration grace) {
  return {
      .label = "join " + store,
      .make =
          [=](Context& context) { return std::make_unique<WaitingRoom>(context, store, grace); },
      .stores = {store},
      .forgetful = true,
      .encode_key = encoder_of<Bytes>(),
      .encode_value = encoder_of<Bytes>()};
}

}  // namespace weir::detail
