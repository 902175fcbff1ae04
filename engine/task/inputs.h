#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <span>
#include <vector>

#include <weir/processor.h>

#include "engine/clock.h"
#include "engine/log/log.h"
#include "engine/task/input_note.h"

namespace weir::engine {

/// A task's input partitions: which record comes next, and how far each has been read.
class Inputs {
 public:
  /// With a seed, the order across partitions is random in place of oldest first.
  static log::Outcome<Inputs> open(log::Consumer& consumer, std::span<const StartingPoint> points,
                                   std::optional<std::uint64_t> seed);

  using TimeOf = std::function<Timestamp(const RawRecord&)>;

  /// Orders an input's records by this, which outlives the inputs, in place of their timestamps.
  void order_by(std::size_t input, const TimeOf& time_of) { lanes_[input].time_of = &time_of; }
  /// See Config::input_wait.
  void wait_for_producers(Duration wait) { wait_ = wait; }

  /// Looks again at inputs that were at their end. Doing that once a turn, and not once a record,
  /// makes an idle partition nearly free.
  void start_turn(Instant now);

  /// The input to take a record from. None if all are empty, or if one that may hold an older
  /// record is still being fetched or waited for.
  std::optional<std::size_t> choose();
  const log::Message& head(std::size_t input) const { return *lanes_[input].head; }
  /// None if the function that gives it threw.
  std::optional<Timestamp> head_time(std::size_t input) const { return lanes_[input].head_time; }
  void pop(std::size_t input);

  std::span<const InputPosition> positions() const { return positions_; }
  void prefer(std::size_t input, bool preferred) { lanes_.at(input).preferred = preferred; }

  void hold(std::size_t input, std::optional<NextOffset> at);
  /// The next `choose` goes back to the hold.
  void reread(std::size_t input);
  /// The input's position, or its hold if that is lower.
  NextOffset to_commit(std::size_t input) const;

  /// Whether any position has changed since the last commit.
  bool moved() const { return moved_; }
  void mark_committed() { moved_ = false; }

  bool at_end() const;
  std::int64_t lag() const;
  std::int64_t lag(std::size_t input) const;
  const log::Failure* failure() const;

 private:
  struct Lane {
    std::unique_ptr<log::Feed> feed;
    const log::Message* head = nullptr;
    std::optional<Timestamp> head_time{};
    const TimeOf* time_of = nullptr;
    std::optional<Instant> awaited_since{};  // When, being empty, it first held a record back.
    bool dry = false;                        // Found at its end in this turn.
    bool preferred = false;
    std::uint64_t weight = 1;
    std::optional<NextOffset> hold{};
    std::optional<NextOffset> reread_from{};
  };

  bool go_back();
  void look_at(std::size_t input);
  std::optional<std::size_t> choose_oldest(bool all_known) const;
  bool has_waited_for_empty_inputs();
  std::optional<std::size_t> choose_at_random(std::mt19937_64& random);

  log::Consumer* consumer_ = nullptr;
  std::vector<Lane> lanes_;
  std::vector<InputPosition> positions_;
  std::unique_ptr<std::mt19937_64> random_;
  Duration wait_{};
  Instant turn_began_{};
  bool moved_ = false;
  bool going_back_ = false;
  std::optional<log::Failure> reopening_failure_;
};

}  // namespace weir::engine
