#include "operators/cdc/assembly/horizon.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "operators/cdc/assembly/completeness.h"
#include "operators/cdc/assembly/operators.h"

namespace weir::cdc {
namespace {

/// Records this old need no time to settle, even if Weir's clock and the connector's disagree.
constexpr Duration kLongAgo = std::chrono::minutes(1);

}  // namespace

std::string input_key(char tag, const TopicPartition& input) {
  return wire::key(tag, input.partition.value) + input.topic;
}

Horizon::Horizon(Context& context, Store& store) : context_(&context) {
  for (const InputPosition& input : context.inputs()) {
    std::vector<std::size_t>& partitions = inputs_[input.source.topic];
    const auto partition = static_cast<std::size_t>(input.source.partition.value);
    partitions.resize(std::max(partitions.size(), partition + 1));
    partitions[partition] = lanes_.size();

    Start& start = *lanes_.emplace_back(Lane{{store, input_key('h', input.source)}}).start;
    if (input.first.value > 0 && !start.trimmed_until) start.trimmed_until = context.now();
    any_trimmed_ |= start.trimmed_until.has_value();
  }
}

std::size_t Horizon::note(const Origin& origin, Timestamp written) {
  const std::size_t input =
      inputs_.at(origin.topic)[static_cast<std::size_t>(origin.partition.value)];
  Lane& lane = lanes_[input];
  lane.newest = std::max(lane.newest, written);
  if (!lane.start->has_record) {
    lane.start->has_record = true;
    if (lane.start->trimmed_until) lane.start->trimmed_until = written;
    starts_changed_ = true;
  }
  return input;
}

bool Horizon::is_past(std::size_t input, Timestamp written) const {
  return lanes_[input].newest > written + kClockSlack;
}

bool Horizon::ripe(Watch& watch, Timestamp written) {
  const Timestamp now = context_->now();
  if (!watch.ripe_) {
    watch.ripe_ = written + watch.settle_ + kLongAgo < now ? now : now + watch.settle_;
    if (watch.ripe_ > now) set_timer(*context_, TimerId::kSettle, *watch.ripe_);
  }
  if (now >= watch.ripe_) return true;
  for (std::size_t input = 0; input < lanes_.size(); ++input) {
    if (!is_past(input, written)) return false;
  }
  return true;
}

bool Horizon::passed(Watch& watch, std::string_view subject, Timestamp written, Duration settle) {
  if (watch.subject_ != subject || watch.settle_ != settle) {
    watch = Watch();
    watch.subject_ = subject;
    watch.settle_ = settle;
  }
  watch.waiting_ = true;
  if (!watch.sample_) {
    if (!ripe(watch, written)) return false;
    watch.sample_ = context_->sample_input_ends();
  }
  // Even inputs that are all past must wait for the answer, since it may bring new topics.
  const std::span<const NextOffset> ends = context_->sampled_ends(*watch.sample_);
  if (ends.empty()) return false;
  const std::span<const InputPosition> inputs = context_->inputs();
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].next < ends[input] && !is_past(input, written)) return false;
  }
  watch.waiting_ = false;
  return true;
}

bool Horizon::may_have_lost(std::string_view topic, Timestamp written) const {
  const auto partitions = inputs_.find(topic);
  if (partitions == inputs_.end()) return false;
  return std::ranges::any_of(partitions->second, [&](std::size_t input) {
    return lanes_[input].start->trimmed_until >= written;
  });
}

void Horizon::save() {
  if (!std::exchange(starts_changed_, false)) return;
  for (Lane& lane : lanes_) lane.start.save();
}

}  // namespace weir::cdc
