#include "engine/placement/membership.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include <fmt/core.h>

#include "engine/placement/planner.h"

namespace weir::engine {
namespace {

/// Generations that this member has not reached, and may never reach, are kept only this far.
constexpr std::size_t kMaxRounds = 16;

/// A report names the transactional ids of only this many peers, or every member would read the
/// square of the cluster's size. If more neighbours than this go at once, and the leader is new,
/// some transactions are left to time out.
constexpr std::size_t kPeersRemembered = 8;

/// The ids in the latest plan that anyone remembers, less those still in use.
std::vector<std::string> departed_ids(const std::map<Partition, Report>& reports,
                                      const Plan& last_plan) {
  log::Generation latest = last_plan.generation;
  for (const auto& [slot, report] : reports) latest = std::max(latest, report.last_plan);

  std::set<std::string> ids;
  if (last_plan.generation == latest) {
    for (const Plan::Member& member : last_plan.members) {
      ids.insert(member.transactional_ids.begin(), member.transactional_ids.end());
    }
  }
  for (const auto& [slot, report] : reports) {
    if (report.last_plan != latest) continue;
    ids.insert(report.peers_transactional_ids.begin(), report.peers_transactional_ids.end());
  }
  for (const auto& [slot, report] : reports) {
    for (const std::string& id : report.profile.transactional_ids) ids.erase(id);
  }
  return {ids.begin(), ids.end()};
}

Status check_assignment(const log::Assignment& assignment, log::Generation current,
                        std::int32_t slots, const Profile& profile) {
  if (assignment.generation < current) {
    return Error{fmt::format(
        "the consumer group's generation fell from {} to {}, so Kafka has forgotten the group: it "
        "was deleted, it expired while this instance was cut off, or the broker lost data. Check "
        "that the group still has its offsets, and start this instance again",
        current.value, assignment.generation.value)};
  }
  if (!assignment.slots.empty() && assignment.slots.back().value >= slots) {
    return Error{fmt::format(
        "the slot topic has grown beyond the {} partitions that it had when this instance started; "
        "start this instance again",
        slots)};
  }
  for (const Profile::Stage& stage : profile.stages) {
    if (stage.tasks <= kMaxTasksPerStage) continue;
    return Error{fmt::format("stage '{}' has {} tasks and the most is {}; use fewer partitions",
                             stage.name, stage.tasks, kMaxTasksPerStage)};
  }
  return {};
}

}  // namespace

Result<Membership::Effects> Membership::on_assignment(const log::Assignment& assignment,
                                                      Profile profile, Timestamp now) {
  if (assignment.generation == generation()) return Effects{};
  if (const Status valid = check_assignment(assignment, generation(), slots_, profile); !valid) {
    return valid.error();
  }
  assignment_ = assignment;
  awaited_.reset();
  planned_ = false;
  departed_.clear();
  std::erase_if(rounds_, [&](const Round& round) { return round.generation < generation(); });

  if (assignment.slots.empty()) {
    return Effects{.began = generation(),
                   .grant = Grant{generation(), assignment.token, {}},
                   .warning = fmt::format(
                       "this instance is idle: all {} slots are taken by others. It will work when "
                       "one leaves; to run more at once, add partitions to the slot topic and "
                       "restart the instances",
                       slots_)};
  }
  awaited_ = make_report(std::move(profile), now);
  return advance({.began = generation(), .to_write = {encode(*awaited_)}});
}

// Another member's generation is never evidence that this one's has fallen: a record may be left
// over from a group that Kafka has since forgotten.
Result<Membership::Effects> Membership::on_record(ControlRecord record) {
  const auto matters = [&](log::Generation of) {
    return of > generation() || (of == generation() && awaits_plan());
  };
  if (auto* report = std::get_if<Report>(&record); report && matters(report->generation)) {
    const Partition slot = report->slots.front();
    Round& round = round_of(report->generation);
    round.reports[slot] = std::move(*report);
  } else if (auto* plan = std::get_if<Plan>(&record); plan && matters(plan->generation)) {
    Round& round = round_of(plan->generation);
    if (!round.first_plan) round.first_plan = std::move(*plan);
  }
  return advance({});
}

std::vector<Partition> Membership::silent_slots() {
  if (!awaits_plan() || !leads()) return {};
  std::vector<bool> reported(static_cast<std::size_t>(slots_));
  for (const auto& [lowest, report] : round_of(generation()).reports) {
    for (const Partition slot : report.slots) {
      if (slot.value >= 0 && slot.value < slots_) reported[slot.value] = true;
    }
  }
  std::vector<Partition> silent;
  for (std::int32_t slot = 0; slot < slots_; ++slot) {
    if (!reported[slot]) silent.push_back({slot});
  }
  return silent;
}

Membership::Round& Membership::round_of(log::Generation generation) {
  const auto found = std::ranges::find(rounds_, generation, &Round::generation);
  if (found != rounds_.end()) return *found;
  if (rounds_.size() == kMaxRounds) {
    const bool first_is_current = rounds_.front().generation == assignment_.generation;
    rounds_.erase(rounds_.begin() + (first_is_current ? 1 : 0));
  }
  return rounds_.emplace_back(Round{.generation = generation});
}

bool Membership::leads() const { return assignment_.slots.front() == Partition{0}; }

Report Membership::make_report(Profile profile, Timestamp now) const {
  Report report{.generation = generation(),
                .slots = assignment_.slots,
                .reported_at = now,
                .profile = std::move(profile),
                .last_plan = last_plan_.generation,
                .held = last_plan_.tasks_of(place_in_last_plan_)};
  const std::vector<Plan::Member>& peers = last_plan_.members;
  for (std::size_t step = 1; step < peers.size() && step <= kPeersRemembered; ++step) {
    const auto& ids = peers[(place_in_last_plan_ + step) % peers.size()].transactional_ids;
    auto& remembered = report.peers_transactional_ids;
    remembered.insert(remembered.end(), ids.begin(), ids.end());
  }
  return report;
}

Result<Membership::Effects> Membership::advance(Effects effects) {
  if (!awaits_plan()) return effects;
  Round& round = round_of(generation());
  if (round.first_plan) return adopt(std::move(*round.first_plan), std::move(effects));
  if (leads() && !planned_ && silent_slots().empty()) {
    planned_ = true;
    departed_ = departed_ids(round.reports, last_plan_);
    effects.to_write.push_back(encode(make_plan(round)));
  }
  return effects;
}

Plan Membership::make_plan(const Round& round) {
  // Of two members with one instance id, the one that was already at work stays.
  std::map<Bytes, const Report*> by_instance;
  for (const auto& [slot, report] : round.reports) {
    const Report*& stays = by_instance[report.profile.instance];
    if (stays == nullptr || stays->last_plan < report.last_plan) stays = &report;
  }

  std::vector<Report> reports;
  reports.reserve(by_instance.size());
  for (const auto& [instance, report] : by_instance) reports.push_back(*report);
  Plan plan = place_tasks(std::move(reports));
  plan.generation = round.generation;
  for (const auto& [slot, report] : round.reports) {
    const bool stays = by_instance[report.profile.instance] == &report;
    if (!stays) plan.twins.push_back(Plan::Member::of(report));
  }
  return plan;
}

Result<Membership::Effects> Membership::adopt(Plan plan, Effects effects) {
  const Report report = std::exchange(awaited_, std::nullopt).value();
  std::erase_if(rounds_, [&](const Round& round) { return round.generation == generation(); });

  const auto is_self = [&](const Plan::Member& member) { return member.answers(report); };
  if (std::ranges::any_of(plan.twins, is_self)) {
    return Error{fmt::format(
        "another running instance has this one's id, '{}', as happens when a state directory is "
        "copied; give this instance an empty state directory of its own",
        report.profile.instance)};
  }
  const auto self = std::ranges::find_if(plan.members, is_self);
  if (self == plan.members.end()) {
    // The plan rests on records of an earlier group whose generations had the same numbers.
    effects.warning = fmt::format(
        "the plan for generation {} does not answer this instance's report", generation().value);
    effects.force_generation = true;
    return effects;
  }

  place_in_last_plan_ = static_cast<std::size_t>(self - plan.members.begin());
  last_plan_ = std::move(plan);
  effects.grant = {generation(),
                   assignment_.token,
                   last_plan_.tasks_of(place_in_last_plan_),
                   std::make_shared<const Plan>(last_plan_),
                   place_in_last_plan_,
                   last_plan_.followed_by(place_in_last_plan_)};
  effects.departed = std::exchange(departed_, {});
  return effects;
}

}  // namespace weir::engine
