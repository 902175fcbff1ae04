#include "engine/restore/job.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir::engine {
namespace {

using log::Failure;
using log::Fault;
using log::Outcome;

Result<StartingPoint> starting_point(const TaskInput& input, const log::Checkpoint* committed,
                                     log::Watermarks extent, bool was_started) {
  if (committed == nullptr) {
    if (!was_started) return StartingPoint{input, extent.start, {.first = extent.start}};
    return Error{
        "its committed offset is gone, so reading on would repeat output. Kafka forgets a group "
        "that "
        "has been idle for offsets.retention.minutes; set the group's offsets by hand, or start "
        "afresh under a new application id"};
  }
  if (committed->next < extent.start) {
    return Error{fmt::format(
        "offsets {} to {} were deleted before they were read. To go on without them, reset the "
        "group's offset to the earliest; and raise the topic's retention",
        committed->next.value, extent.start.value - 1)};
  }
  if (committed->next > extent.end) {
    return Error{
        fmt::format("it has been read to offset {} but ends at {}, so it was re-created or "
                    "truncated; reset the "
                    "group's offsets, or start afresh under a new application id",
                    committed->next.value, extent.end.value)};
  }
  const Result<std::optional<InputNote>> note = from_metadata(committed->metadata);
  if (!note) return note.error();
  return StartingPoint{input, committed->next, note->value_or(InputNote{.first = committed->next})};
}

}  // namespace

RestoreJob::RestoreJob(const Services& services, RestoreClients& clients, RecoveryRequest request)
    : services_(services), clients_(clients), request_(std::move(request)) {
  for (const TaskInput& input : request_.inputs) inputs_.push_back(input.source);
}

Outcome<bool> RestoreJob::step(bool may_start_bulk_read) {
  switch (phase_) {
    case Phase::kLeasing:
      if (!lease_all(services_.local_state, request_.stores, request_.partition, result_.copies))
        return false;
      [[fallthrough]];
    case Phase::kSurveying:
      phase_ = Phase::kSurveying;
      if (Outcome<> surveyed = survey(); !surveyed) return surveyed.error();
      phase_ = replays_.empty() ? Phase::kDone : Phase::kReplaying;
      return true;
    case Phase::kReplaying:
      break;
    case Phase::kDone:
      return false;
  }

  Replay& replay = replays_.back();
  Outcome<bool> advanced = replay.step(clients_.consumer(), may_start_bulk_read);
  if (!advanced || !replay.reached_end()) return advanced;

  replays_.pop_back();
  if (replays_.empty()) {
    if (Outcome<> same = check_offsets_unchanged(); !same) return same.error();
    phase_ = Phase::kDone;
  }
  return true;
}

Outcome<> RestoreJob::survey() {
  Outcome<log::Checkpoints> offsets = clients_.admin().committed(inputs_);
  if (!offsets) return offsets.error();
  offsets_ = *std::move(offsets);

  std::vector<TopicPartition> partitions = inputs_;
  for (const std::string& store : request_.stores) {
    partitions.push_back({services_.deployment.changelogs.at(store).topic, request_.partition});
  }
  const Timestamp asked_at = services_.clock.now();
  const auto extents = clients_.admin().watermarks(partitions);
  if (!extents) return extents.error();
  if (Outcome<> found = find_starting_points(*extents); !found) return found;

  for (std::size_t store = 0; store < result_.copies.size(); ++store) {
    Replay replay(services_, *result_.copies[store], (*extents)[inputs_.size() + store], asked_at,
                  Replay::Until::kEnd);
    if (!replay.reached_end()) replays_.push_back(std::move(replay));
  }
  return {};
}

Outcome<> RestoreJob::find_starting_points(std::span<const log::Watermarks> extents) {
  result_.inputs.clear();
  for (std::size_t input = 0; input < inputs_.size(); ++input) {
    const auto found = offsets_.find(inputs_[input]);
    const log::Checkpoint* committed = found == offsets_.end() ? nullptr : &found->second;
    const Outcome<bool> started =
        committed != nullptr ? true : clients_.was_started(inputs_[input]);
    if (!started) return started.error();
    Result<StartingPoint> point =
        starting_point(request_.inputs[input], committed, extents[input], *started);
    if (!point) {
      // What looks like loss may only be a later owner's progress since the offsets were read.
      if (Outcome<> same = check_offsets_unchanged(); !same) return same;
      return Failure{Fault::kPermanent,
                     fmt::format("cannot go on with {} in group {}: {}", describe(inputs_[input]),
                                 services_.settings.names().group(), point.error().message)};
    }
    result_.inputs.push_back(*std::move(point));
  }
  return {};
}

Outcome<> RestoreJob::check_offsets_unchanged() {
  const Outcome<log::Checkpoints> offsets = clients_.admin().committed(inputs_);
  if (!offsets) return offsets.error();
  if (*offsets == offsets_) return {};
  return Failure{Fault::kRetriable, "another instance is committing " + describe(inputs_.front())};
}

void RestoreJob::start_over() {
  replays_.clear();
  if (phase_ == Phase::kReplaying) phase_ = Phase::kSurveying;
}

bool RestoreJob::reading_in_bulk() const {
  return !replays_.empty() && replays_.back().reading_in_bulk();
}

std::int64_t RestoreJob::remaining() const {
  std::int64_t remaining = 0;
  for (const Replay& replay : replays_) remaining += replay.remaining();
  return remaining;
}

Recovered RestoreJob::take_result() { return std::move(result_); }

}  // namespace weir::engine
