#include "engine/placement/control_record.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "engine/placement/control.pb.h"

namespace weir::engine {
namespace {

constexpr std::uint32_t kVersion = 1;

control::Record record_of(log::Generation generation) {
  control::Record record;
  record.set_version(kVersion);
  record.set_generation(generation.value);
  return record;
}

void write(const Plan::Member& member, control::Member& out) {
  out.set_instance(member.instance);
  out.set_slot(member.slot.value);
  out.set_reported_at(member.reported_at.time_since_epoch().count());
  out.set_address(member.address);
  out.set_manifest(member.manifest);
  for (const std::string& id : member.transactional_ids) out.add_transactional_ids(id);
}

Plan::Member read(const control::Member& in) {
  return {.instance = in.instance(),
          .slot = {in.slot()},
          .reported_at = Timestamp(Duration(in.reported_at())),
          .address = in.address(),
          .manifest = in.manifest(),
          .transactional_ids = {in.transactional_ids().begin(), in.transactional_ids().end()}};
}

ControlRecord read(log::Generation generation, const control::Report& in) {
  if (in.slots().empty() || in.workers() < 1) return Unreadable{};
  Plan::Member member = read(in.member());
  Report report{.generation = generation,
                .reported_at = member.reported_at,
                .profile = {.instance = std::move(member.instance),
                            .address = std::move(member.address),
                            .manifest = member.manifest,
                            .workers = in.workers(),
                            .transactional_ids = std::move(member.transactional_ids),
                            .started_at = Timestamp(Duration(in.started_at())),
                            .zone = in.zone(),
                            .standbys = in.standbys(),
                            .max_catch_up = in.max_catch_up(),
                            .copying_globals = in.copying_globals()},
                .last_plan = {in.last_plan()},
                .peers_transactional_ids = {in.peers_transactional_ids().begin(),
                                            in.peers_transactional_ids().end()}};
  for (const std::int32_t slot : in.slots()) report.slots.push_back({slot});
  for (const auto& stage : in.stages()) {
    if (stage.tasks() < 0 || stage.tasks() > kMaxTasksPerStage ||
        stage.copies_size() != stage.copy_offsets_size()) {
      return Unreadable{};
    }
    Profile& profile = report.profile;
    profile.stages.push_back({stage.name(),
                              stage.tasks(),
                              stage.stateful(),
                              {stage.topics().begin(), stage.topics().end()}});
    for (const std::int32_t warm : stage.warm()) profile.warm.insert({stage.name(), {warm}});
    for (const std::int32_t far : stage.restoring())
      profile.restoring.insert({stage.name(), {far}});
    for (const std::int32_t held : stage.held()) report.held.push_back({stage.name(), {held}});
    for (int i = 0; i < stage.copies_size(); ++i) {
      profile.local_copies[{stage.name(), {stage.copies(i)}}] =
          std::max<std::int64_t>(stage.copy_offsets(i), 0);
    }
  }
  return report;
}

using Numbers = google::protobuf::RepeatedField<std::uint32_t>;

/// False if they are not pairs of one of the stage's partitions and one of the plan's members.
bool read_pairs(const Numbers& pairs, const control::Plan::Stage& stage, const Plan& plan,
                const auto& take) {
  for (int i = 0; i + 1 < pairs.size(); i += 2) {
    if (std::cmp_greater_equal(pairs[i], stage.owners_size())) return false;
    if (pairs[i + 1] >= plan.members.size()) return false;
    take(TaskId{stage.name(), {static_cast<std::int32_t>(pairs[i])}}, std::size_t{pairs[i + 1]});
  }
  return pairs.size() % 2 == 0;
}

void write_pair(const TaskId& task, std::size_t member, Numbers& pairs) {
  pairs.Add(static_cast<std::uint32_t>(task.partition.value));
  pairs.Add(static_cast<std::uint32_t>(member));
}

ControlRecord read(log::Generation generation, const control::Plan& in) {
  Plan plan{.generation = generation};
  for (const auto& member : in.members()) plan.members.push_back(read(member));
  for (const auto& twin : in.twins()) plan.twins.push_back(read(twin));
  for (const auto& stage : in.stages()) {
    for (const std::uint32_t owner : stage.owners()) {
      if (owner >= plan.members.size()) return Unreadable{};
    }
    plan.owners[stage.name()].assign(stage.owners().begin(), stage.owners().end());
    const auto add_standby = [&](const TaskId& id, std::size_t m) {
      plan.standbys[id].push_back(m);
    };
    const auto set_heir = [&](const TaskId& id, std::size_t m) { plan.heirs[id] = m; };
    if (!read_pairs(stage.standbys(), stage, plan, add_standby) ||
        !read_pairs(stage.heirs(), stage, plan, set_heir)) {
      return Unreadable{};
    }
  }
  return plan;
}

}  // namespace

Plan::Member Plan::Member::of(const Report& report) {
  return {.instance = report.profile.instance,
          .slot = report.slots.front(),
          .reported_at = report.reported_at,
          .address = report.profile.address,
          .manifest = report.profile.manifest,
          .transactional_ids = report.profile.transactional_ids};
}

bool Plan::Member::answers(const Report& report) const {
  return instance == report.profile.instance && slot == report.slots.front() &&
         reported_at == report.reported_at;
}

std::vector<TaskId> Plan::tasks_of(std::size_t member) const {
  std::vector<TaskId> tasks;
  for (const auto& [stage, by_partition] : owners) {
    for (std::size_t i = 0; i < by_partition.size(); ++i) {
      if (by_partition[i] == member) tasks.push_back({stage, {static_cast<std::int32_t>(i)}});
    }
  }
  return tasks;
}

std::map<TaskId, bool> Plan::followed_by(std::size_t member) const {
  std::map<TaskId, bool> followed;
  for (const auto& [task, members] : standbys) {
    if (std::ranges::count(members, member) > 0) followed[task] = false;
  }
  for (const auto& [task, heir] : heirs) {
    if (heir == member) followed[task] = true;
  }
  return followed;
}

std::string encode(const Report& report) {
  control::Record record = record_of(report.generation);
  control::Report& out = *record.mutable_report();
  write(Plan::Member::of(report), *out.mutable_member());
  for (const Partition slot : report.slots) out.add_slots(slot.value);
  out.set_workers(report.profile.workers);
  out.set_started_at(report.profile.started_at.time_since_epoch().count());
  out.set_zone(report.profile.zone);
  out.set_standbys(report.profile.standbys);
  out.set_max_catch_up(report.profile.max_catch_up);
  out.set_copying_globals(report.profile.copying_globals);
  out.set_last_plan(report.last_plan.value);
  for (const std::string& id : report.peers_transactional_ids) out.add_peers_transactional_ids(id);

  std::map<Bytes, control::Report::Stage*> stages;
  for (const Profile::Stage& stage : report.profile.stages) {
    control::Report::Stage* listed = stages[stage.name] = out.add_stages();
    listed->set_name(stage.name);
    listed->set_tasks(stage.tasks);
    listed->set_stateful(stage.stateful);
    for (const std::string& topic : stage.topics) listed->add_topics(topic);
  }
  for (const TaskId& task : report.profile.warm) {
    if (stages.contains(task.stage)) stages[task.stage]->add_warm(task.partition.value);
  }
  for (const TaskId& task : report.profile.restoring) {
    if (stages.contains(task.stage)) stages[task.stage]->add_restoring(task.partition.value);
  }
  for (const TaskId& task : report.held) {
    if (stages.contains(task.stage)) stages[task.stage]->add_held(task.partition.value);
  }
  for (const auto& [task, offsets] : report.profile.local_copies) {
    if (!stages.contains(task.stage)) continue;
    stages[task.stage]->add_copies(task.partition.value);
    stages[task.stage]->add_copy_offsets(offsets);
  }
  return record.SerializeAsString();
}

std::string encode(const Plan& plan) {
  control::Record record = record_of(plan.generation);
  control::Plan& out = *record.mutable_plan();
  for (const Plan::Member& member : plan.members) write(member, *out.add_members());
  for (const Plan::Member& twin : plan.twins) write(twin, *out.add_twins());
  std::map<Bytes, control::Plan::Stage*> stages;
  for (const auto& [name, owners] : plan.owners) {
    control::Plan::Stage* stage = stages[name] = out.add_stages();
    stage->set_name(name);
    for (const std::size_t owner : owners) stage->add_owners(static_cast<std::uint32_t>(owner));
  }
  for (const auto& [task, members] : plan.standbys) {
    for (const std::size_t member : members) {
      write_pair(task, member, *stages.at(task.stage)->mutable_standbys());
    }
  }
  for (const auto& [task, heir] : plan.heirs) {
    write_pair(task, heir, *stages.at(task.stage)->mutable_heirs());
  }
  return record.SerializeAsString();
}

Result<ControlRecord> decode_control_record(Bytes bytes) {
  control::Record record;
  if (!record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      record.version() == 0) {
    return ControlRecord();
  }
  if (record.version() > kVersion) {
    return Error{fmt::format(
        "another instance writes control records in format {}, and this version of Weir reads only "
        "format {}; upgrade this instance",
        record.version(), kVersion)};
  }
  if (record.has_report()) return read({record.generation()}, record.report());
  if (record.has_plan()) return read({record.generation()}, record.plan());
  return ControlRecord();
}

}  // namespace weir::engine
