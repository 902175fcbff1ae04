#include "engine/task/inputs.h"

#include <algorithm>
#include <utility>

namespace weir::engine {
namespace {

// Another core fetched these bytes, and other lanes' records usually go first. That is time enough
// to bring them into this core's cache.
void prefetch(Bytes bytes) {
  constexpr std::size_t kCacheLine = 64;
  constexpr std::size_t kMostBytes = 4096;
  for (std::size_t at = 0; at < std::min(bytes.size(), kMostBytes); at += kCacheLine) {
    __builtin_prefetch(bytes.data() + at, 0, 2);
  }
}

// The task calls `time_of` again, where a failure makes the record a bad one.
std::optional<Timestamp> time_or_none(const Inputs::TimeOf* time_of, const RawRecord& record) {
  if (time_of == nullptr) return record.time;
  try {
    return (*time_of)(record);
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace

log::Outcome<Inputs> Inputs::open(log::Consumer& consumer, std::span<const StartingPoint> points,
                                  std::optional<std::uint64_t> seed) {
  Inputs inputs;
  inputs.consumer_ = &consumer;
  std::uint64_t salt = 0;  // So that a rebuilt task does not repeat the same choices.
  for (const StartingPoint& point : points) {
    auto feed = consumer.open(point.input.source, point.next);
    if (!feed) return feed.error();
    inputs.lanes_.push_back({.feed = *std::move(feed)});
    inputs.positions_.push_back({point.input.source, point.note.first, point.next});
    salt += static_cast<std::uint64_t>(point.next.value);
  }
  if (seed) inputs.random_ = std::make_unique<std::mt19937_64>(*seed ^ (salt << 32U));
  return inputs;
}

void Inputs::start_turn(Instant now) {
  turn_began_ = now;
  for (Lane& lane : lanes_) lane.dry = false;
}

void Inputs::look_at(std::size_t input) {
  Lane& lane = lanes_[input];
  InputPosition& position = positions_[input];
  lane.head = lane.feed->peek();
  lane.dry = lane.head == nullptr && lane.feed->at_end();
  position.at_end = lane.dry;
  if (lane.head != nullptr) {
    lane.head_time = time_or_none(lane.time_of, lane.head->record);
    lane.awaited_since.reset();
  }
  if (lane.head != nullptr && lanes_.size() > 1) {
    prefetch(lane.head->record.key.value_or(""));
    prefetch(lane.head->record.value.value_or(""));
  }

  // Markers and aborted records are passed too. Committing that keeps the offset in range when
  // retention removes a quiet partition's last segment.
  const NextOffset next = lane.head != nullptr ? lane.head->offset.before() : lane.feed->position();
  if (next > position.next) {
    position.next = next;
    moved_ = true;
  }
}

void Inputs::hold(std::size_t input, std::optional<NextOffset> at) {
  const NextOffset before = to_commit(input);
  lanes_[input].hold = at;
  moved_ |= to_commit(input) != before;
}

NextOffset Inputs::to_commit(std::size_t input) const {
  const Lane& lane = lanes_.at(input);
  const NextOffset next = lane.reread_from.value_or(positions_[input].next);
  return std::min(next, lane.hold.value_or(next));
}

void Inputs::reread(std::size_t input) {
  lanes_[input].reread_from = to_commit(input);
  positions_[input].at_end = false;
  going_back_ = true;
}

bool Inputs::go_back() {
  for (std::size_t input = 0; input < lanes_.size() && !reopening_failure_; ++input) {
    Lane& lane = lanes_[input];
    if (!lane.reread_from) continue;
    lane.head = nullptr;
    lane.dry = false;
    lane.feed.reset();
    positions_[input].next = *std::exchange(lane.reread_from, std::nullopt);
    auto feed = consumer_->open(positions_[input].source, positions_[input].next);
    if (feed) {
      lane.feed = *std::move(feed);
    } else {
      reopening_failure_ = feed.error();
    }
  }
  going_back_ = reopening_failure_.has_value();
  return !going_back_;
}

std::optional<std::size_t> Inputs::choose() {
  if (going_back_ && !go_back()) return std::nullopt;
  bool all_known = true;
  for (std::size_t input = 0; input < lanes_.size(); ++input) {
    const Lane& lane = lanes_[input];
    if (lane.head != nullptr || lane.dry) continue;
    look_at(input);
    all_known &= lane.head != nullptr || lane.dry;
  }
  if (random_) return choose_at_random(*random_);
  const std::optional<std::size_t> oldest = choose_oldest(all_known || wait_ < Duration::zero());
  if (oldest && wait_ > Duration::zero() && !has_waited_for_empty_inputs()) return std::nullopt;
  return oldest;
}

// An input that stays empty is waited for once, and not again for each record of the others.
bool Inputs::has_waited_for_empty_inputs() {
  bool waited = true;
  for (Lane& lane : lanes_) {
    if (lane.head != nullptr) continue;
    if (!lane.awaited_since) lane.awaited_since = turn_began_;
    waited &= turn_began_ - *lane.awaited_since >= wait_;
  }
  return waited;
}

std::optional<std::size_t> Inputs::choose_oldest(bool all_known) const {
  std::optional<std::size_t> best;
  std::pair<bool, std::optional<Timestamp>> best_rank;
  for (std::size_t input = 0; input < lanes_.size(); ++input) {
    const Lane& lane = lanes_[input];
    const std::pair rank(!lane.preferred, lane.head_time);
    if (lane.head == nullptr || (best && rank >= best_rank)) continue;
    best = input;
    best_rank = rank;
  }
  if (best && (all_known || lanes_[*best].preferred)) return best;
  return std::nullopt;
}

// Weights that are far apart, and that change now and then, let one partition fall well behind the
// others, as on a real broker. The standard distributions are avoided: they differ by library.
std::optional<std::size_t> Inputs::choose_at_random(std::mt19937_64& random) {
  constexpr std::uint64_t kPicksPerChange = 16;
  constexpr std::uint64_t kWeightBits = 9;
  if (random() % kPicksPerChange == 0) {
    Lane& lane = lanes_[random() % lanes_.size()];
    lane.weight = std::uint64_t{1} << (random() % kWeightBits);
  }

  std::optional<std::size_t> chosen;
  std::uint64_t total = 0;
  for (std::size_t input = 0; input < lanes_.size(); ++input) {
    if (lanes_[input].head == nullptr) continue;
    total += lanes_[input].weight;
    if (random() % total < lanes_[input].weight) chosen = input;
  }
  return chosen;
}

void Inputs::pop(std::size_t input) {
  Lane& lane = lanes_[input];
  positions_[input].next = std::exchange(lane.head, nullptr)->offset.after();
  lane.feed->pop();
  moved_ = true;
}

bool Inputs::at_end() const { return std::ranges::all_of(positions_, &InputPosition::at_end); }

std::int64_t Inputs::lag() const {
  std::int64_t total = 0;
  for (std::size_t input = 0; input < lanes_.size(); ++input) total += lag(input);
  return total;
}

std::int64_t Inputs::lag(std::size_t input) const {
  const NextOffset next = positions_[input].next;
  return std::max(lanes_[input].feed->known_end().value_or(next), next).value - next.value;
}

const log::Failure* Inputs::failure() const {
  if (reopening_failure_) return &*reopening_failure_;
  for (const Lane& lane : lanes_) {
    if (const log::Failure* failure = lane.feed->failure()) return failure;
  }
  return nullptr;
}

}  // namespace weir::engine
