#include "engine/worker/transactor.h"

#include <algorithm>
#include <set>
#include <utility>

namespace weir::engine {

using log::Outcome;

Transactor::Transactor(Workbench& bench, std::string transactional_id)
    : bench_(bench), transactional_id_(std::move(transactional_id)) {}

Outcome<log::Checkpoints> Transactor::commit(std::span<Task* const> tasks, const Grant& grant) {
  // 1. Seal the batch. From here on no operator runs.
  std::vector<Lanes::Due> lanes;
  for (Task* task : tasks) {
    task->seal();
    task->report_lanes(lanes);
  }
  if (Outcome<> sent = send_output(); !sent) return sent.error();

  log::Checkpoints offsets;
  const auto has_report = [](const Lanes::Due& lane) { return lane.report.has_value(); };
  if (open_ || std::ranges::any_of(lanes, has_report) ||
      std::ranges::any_of(tasks, &Task::changed)) {
    // 2. Send the writes, each lane's part of the cut, and the offsets with the token that fences
    // us if the tasks have moved.
    if (Outcome<> begun = begin(); !begun) return begun.error();
    const Outcome<std::vector<Logged>> logged = send_changelogs(tasks);
    if (!logged) return logged.error();
    if (Outcome<> sent = send_cut(lanes); !sent) return sent.error();
    for (Task* task : tasks) offsets.merge(task->next_checkpoints());
    detail::check(!offsets.empty(), "a transaction commits offsets, or nothing would fence it");
    if (Outcome<> sent = producer_->send_offsets(offsets, *grant.token); !sent) return sent.error();

    // 3. Commit. This is the one moment at which the batch becomes true.
    if (Outcome<> committed = producer_->commit(); !committed) return committed.error();
    open_ = false;

    // 4. Only now may the copies take it. What a crash keeps from the disk, the changelogs have.
    hand_to_copies(*logged);
    guard_against_stray_end();
  }
  return offsets;
}

Outcome<> Transactor::prepare() {
  if (producer_) return {};
  auto producer = bench_.services.log.transactional_producer(transactional_id_);
  if (Outcome<> ready = producer->init(); !ready) return ready;
  producer_ = std::move(producer);
  return {};
}

Outcome<> Transactor::begin() {
  if (open_) return {};
  if (Outcome<> ready = prepare(); !ready) return ready;
  open_ = true;
  written_.assign(routes_.size(), false);
  return producer_->begin();
}

Outcome<> Transactor::send(Destination to, const RawRecord& record) {
  while (routes_.size() <= to.index) {
    routes_.push_back(producer_->route(bench_.outputs.place_of({routes_.size()})));
    written_.push_back(false);
  }
  written_[to.index] = true;
  return producer_->send(routes_[to.index], record);
}

Outcome<> Transactor::send_output() {
  const std::size_t waiting = bench_.outputs.mark().records;
  if (waiting == 0) return {};
  if (Outcome<> begun = begin(); !begun) return begun;
  bench_.counts.records_written += static_cast<std::int64_t>(waiting);
  return bench_.outputs.drain(
      [this](Destination to, const RawRecord& record) { return send(to, record); });
}

Outcome<std::vector<Transactor::Logged>> Transactor::send_changelogs(std::span<Task* const> tasks) {
  const Services& services = bench_.services;
  std::vector<Logged> stores;
  for (const Task* task : tasks) {
    for (const auto& [name, store] : task->stores()) {
      if (store->has_writes())
        stores.push_back({store.get(), &services.deployment.changelogs.at(name)});
    }
  }
  if (services.settings.ephemeral) return stores;

  // Each store's first write goes ahead of the rest, so that one request adds all the changelogs to
  // the transaction. Each such request costs a round trip, and old librdkafka a millisecond of CPU.
  std::vector<std::pair<Destination, state::Write>> firsts;
  for (const Logged& logged : stores) {
    const TopicPartition changelog{logged.changelog->topic, logged.store->copy().id().partition};
    firsts.emplace_back(bench_.outputs.destination(changelog), logged.store->first_write());
  }
  const Timestamp now = services.clock.now();
  Outcome<> sent;
  const auto log = [&](Destination to, const state::Write& write) {
    if (sent) sent = send(to, {write.key, write.value, now});
  };
  for (const auto& [to, write] : firsts) log(to, write);
  for (std::size_t index = 0; index < stores.size() && sent; ++index) {
    const Destination to = firsts[index].first;
    stores[index].route = routes_[to.index];
    bool is_first = true;
    stores[index].store->for_each_write([&](const state::Write& write) {
      if (!std::exchange(is_first, false)) log(to, write);
    });
  }
  if (!sent) return sent.error();
  return stores;
}

// Offsets go ahead of the reports, so that a reader who has a report has those that it needs.
Outcome<> Transactor::send_cut(std::span<const Lanes::Due> lanes) {
  std::vector<CutRecord> records;
  for (Destination output; !lanes.empty() && output.index < written_.size(); ++output.index) {
    if (!written_[output.index]) continue;
    const TopicPartition& place = bench_.outputs.place_of(output);
    std::set<std::string_view> timelines;  // Readers take the highest, so one lane will do for all.
    for (const Lanes::Due& lane : lanes) {
      if (std::ranges::count(lane.sinks, place.topic) == 0) continue;
      if (!timelines.insert(lane.id->timeline).second) continue;
      if (Outcome<> flushed = records.empty() ? producer_->flush() : Outcome<>(); !flushed) {
        return flushed;
      }
      records.push_back(to_record(*lane.id, place, producer_->written_to(routes_[output.index])));
    }
  }
  for (const Lanes::Due& lane : lanes) {
    if (lane.report) records.push_back(to_record(*lane.report, *lane.counts));
  }
  if (records.empty()) return {};

  const Services& services = bench_.services;
  const Destination to = bench_.outputs.destination({services.settings.names().cut(), {0}});
  for (const auto& [key, value] : records) {
    if (Outcome<> sent = send(to, {key, value, services.clock.now()}); !sent) return sent;
  }
  return {};
}

void Transactor::hand_to_copies(std::span<const Logged> stores) {
  for (const auto& [store, changelog, route] : stores) {
    const NextOffset next = route ? producer_->written_to(*route)
                                  : store->copy().position().value_or(state::CopyPosition{}).next;
    store->hand_over({changelog->incarnation, next, bench_.services.clock.now()});
  }
}

void Transactor::abort() {
  bench_.outputs.roll_back({});
  if (!std::exchange(open_, false)) return;
  if (producer_->abort()) return guard_against_stray_end();
  drop_producer();
}

void Transactor::drop_producer() {
  producer_.reset();
  routes_.clear();
  open_ = false;
}

// Kafka cannot tell which transaction an EndTxn was meant for, so a delayed copy would end the next
// one half way. A new producer has a higher epoch, which makes the copy void.
void Transactor::guard_against_stray_end() {
  if (!producer_->may_have_stray_end()) return;
  bench_.services.logger(LogLevel::kInfo, "an EndTxn was sent twice, so the producer is replaced");
  drop_producer();
}

}  // namespace weir::engine
