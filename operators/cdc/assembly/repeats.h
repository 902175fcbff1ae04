// Telling what the connector has sent before from what is new, in bounded memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include <weir/change.h>
#include <weir/store.h>

#include "operators/cdc/assembly/completeness.h"
#include "operators/cdc/assembly/wire.h"
#include "operators/cdc/decode/decoder.h"

namespace weir::cdc {

/// Follows the ENDs of one marker partition, which rise except where the connector replays. It does
/// no I/O.
class EndOrder {
 public:
  enum class Kind : std::uint8_t {
    kNew,
    kSeen,       ///< It falls, and is no later than the ENDs before it.
    kUnordered,  ///< Its id says nothing of its place: PostgreSQL before Debezium 2.0.
  };

  /// Throws Fatal if the END falls and yet was committed later, as after the database is restored,
  /// unless `epoch` has been raised since the first END.
  Kind admit(const Marker& end, std::uint32_t epoch);
  /// For an END that was kSeen, but that the caller knows to be no repeat. Throws as `admit` does.
  void start_afresh(const Marker& end, std::uint32_t epoch);

  static void fields(auto& self, auto& io) {
    io(self.epoch_, self.newest_, self.highest_, self.gtids_);
  }

 private:
  Kind advance(const Marker& end);

  std::optional<std::uint32_t> epoch_;
  Timestamp newest_{};
  std::optional<Spot> highest_;
  /// By server, the first and last of each range. A replica may commit GTIDs out of order.
  std::map<std::string, std::map<std::uint64_t, std::uint64_t>, std::less<>> gtids_;
};

/// The transactions that are done with: the latest by id, and all before them by position and time.
class FinishedSet {
 public:
  FinishedSet(Store& store, std::size_t capacity);

  /// `position` is that of its last row, if it had any.
  void add(std::string_view id, Timestamp source_time, const Position& position);
  /// Nothing is known of what was committed before this.
  void start_at(Timestamp source_time);

  /// An id that returns with a later time is another transaction's: xids wrap around.
  bool contains(std::string_view id, Timestamp source_time) const;
  /// Whether `contains` would still know a transaction of this time.
  bool remembers(Timestamp source_time) const { return source_time > state_->forgotten; }
  /// Whether a row belongs to a transaction that is too old to be remembered. Position and time
  /// must agree, since a failover upsets the first and a long statement the second.
  bool has_passed(const Position& position, Timestamp source_time) const {
    return !remembers(source_time) && position < state_->highest;
  }

  void flush();

 private:
  struct Entry {
    std::uint64_t id = 0;
    Timestamp time{};

    static void fields(auto& self, auto& io) { io(self.id, self.time); }
  };
  struct State {
    std::int64_t first = 0;  ///< Entries are numbered, and stored a page at a time.
    std::int64_t end = 0;
    Timestamp forgotten = Timestamp::min();
    Position highest{};

    static void fields(auto& self, auto& io) {
      io(self.first, self.end, self.forgotten, self.highest);
    }
  };

  void forget_oldest_page();

  Store* store_;
  std::int64_t capacity_;
  wire::Saved<State> state_;
  std::int64_t stored_first_;
  std::int64_t stored_end_;
  std::deque<Entry> entries_;
  absl::flat_hash_map<std::uint64_t, Timestamp> times_;
};

}  // namespace weir::cdc
