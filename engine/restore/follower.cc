#include "engine/restore/follower.h"

#include <algorithm>
#include <utility>

namespace weir::engine {
namespace {

constexpr Duration kSurveyInterval{1'000};

}  // namespace

void Follower::follow(const std::map<TaskId, bool>& tasks) {
  std::erase_if(standbys_, [&](const auto& standby) { return !tasks.contains(standby.first); });
  for (const auto& [id, heir] : tasks) {
    const Topology::Stage& stage = services_.topology.stages()[services_.stage_index(id.stage)];
    standbys_.try_emplace(id, Standby{stage.stores}).first->second.heir = heir;
  }
}

Result<bool> Follower::step(bool may_read_in_bulk) {
  const Instant now = services_.clock.instant();
  bool unsurveyed = false;
  for (auto& [id, standby] : standbys_) {
    unsurveyed |= standby.replays.size() < standby.stores.size() && standby.backoff.ready(now) &&
                  lease_all(services_.local_state, standby.stores, id.partition, standby.copies);
  }
  if ((unsurveyed || now >= survey_at_) && survey_backoff_.ready(now)) {
    if (const log::Outcome<> surveyed = survey(); !surveyed) {
      if (Status endured = endure(surveyed.error(), survey_backoff_); !endured)
        return endured.error();
    }
  }

  bool busy = false;
  for (auto& [id, standby] : standbys_) {
    const log::Outcome<bool> advanced = advance(standby, may_read_in_bulk);
    if (advanced) {
      busy |= *advanced;
      continue;
    }
    standby.replays.clear();
    if (Status endured = endure(advanced.error(), standby.backoff); !endured)
      return endured.error();
  }
  return busy;
}

log::Outcome<> Follower::survey() {
  std::vector<Standby*> leased;
  std::vector<TopicPartition> changelogs;
  for (auto& [id, standby] : standbys_) {
    if (standby.copies.size() < standby.stores.size()) continue;
    if (!standby.backoff.ready(services_.clock.instant())) continue;
    leased.push_back(&standby);
    for (const std::string& store : standby.stores) {
      changelogs.push_back({services_.deployment.changelogs.at(store).topic, id.partition});
    }
  }
  if (changelogs.empty()) return {};

  const Timestamp asked_at = services_.clock.now();
  const auto extents = clients_.admin().watermarks(changelogs);
  if (!extents) return extents.error();
  survey_backoff_.succeeded();
  survey_at_ = services_.clock.instant() + kSurveyInterval;

  auto extent = extents->begin();
  for (Standby* standby : leased) {
    for (std::size_t store = 0; store < standby->copies.size(); ++store, ++extent) {
      if (store < standby->replays.size()) {
        standby->replays[store].aim_at(extent->end, asked_at);
      } else {
        standby->replays.emplace_back(services_, *standby->copies[store], *extent, asked_at,
                                      Replay::Until::kDropped);
      }
    }
  }
  return {};
}

log::Outcome<bool> Follower::advance(Standby& standby, bool may_read_in_bulk) {
  bool busy = false;
  for (Replay& replay : standby.replays) {
    if (replay.reading_in_bulk() && !may_read_in_bulk) continue;
    const bool has_turn = may_read_in_bulk && !replay.reading() && bulk_reads() < kMostBulkReads;
    log::Outcome<bool> advanced = replay.step(clients_.consumer(), has_turn);
    if (!advanced) return advanced;
    busy |= *advanced;
  }
  if (busy) standby.backoff.succeeded();
  return busy;
}

std::ptrdiff_t Follower::bulk_reads() const {
  std::ptrdiff_t reads = 0;
  for (const auto& [id, standby] : standbys_) {
    reads += std::ranges::count_if(standby.replays, &Replay::reading_in_bulk);
  }
  return reads;
}

Status Follower::endure(const log::Failure& failure, Backoff& backoff) {
  if (failure.fault == log::Fault::kPermanent) return Error{failure.message};
  services_.logger(LogLevel::kInfo, "a standby has to wait: {}", failure.message);
  backoff.failed(services_.clock.instant());
  return {};
}

void Follower::start_over() {
  for (auto& [id, standby] : standbys_) standby.replays.clear();
}

std::vector<StandbyProgress> Follower::progress() const {
  const Timestamp now = services_.clock.now();
  std::vector<StandbyProgress> all;
  all.reserve(standbys_.size());
  for (const auto& [id, standby] : standbys_) {
    StandbyProgress& one = all.emplace_back(id.stage, id.partition, standby.heir);
    std::optional<Timestamp> complete_at;
    if (standby.replays.size() == standby.stores.size()) complete_at = now;
    for (const Replay& replay : standby.replays) {
      one.lag += replay.remaining();
      complete_at = std::min(complete_at, replay.complete_at());
    }
    if (complete_at) one.staleness = now - *complete_at;
  }
  return all;
}

}  // namespace weir::engine
