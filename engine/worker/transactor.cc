#include "engine/worker/transactor.h"

#include <algorithm>
#include <utility>

namespace weir::engine {

using log::Outcome;

Transactor::Transactor(Workbench& bench, std::string transactional_id)
    : bench_(bench), transactional_id_(std::move(transactional_id)) {}

Outcome<log::Checkpoints> Transactor::commit(std::span<Task* const> tasks, const Grant& grant) {
  // 1. Seal the batch. From here on no operator runs.
  for (Task* task : tasks) task->seal();
  if (Outcome<> sent = send_output(); !sent) return sent.error();

  log::Checkpoints offsets;
  if (open_ || std::ranges::any_of(tasks, &Task::changed)) {
    // 2. Send the writes, and the offsets with the token that fences us if the tasks have moved.
    if (Outcome<> begun = begin(); !begun) return begun.error();
    const Outcome<std::vector<Logged>> logged = send_changelogs(tasks);
    if (!logged) return logged.error();
    for (Task* task : tasks) offsets.merge(task->next_checkpoints());
    detail::check(!offsets.empty(), "a transaction commits offsets, or nothing would fence it");
    if (Outcome<> sent = producer_->send_offsets(offsets, *grant.token); !sent) return sent.error();

    // 3. Commit. This is the one moment at which the batch becomes true.
    if (Outcome<> committed = producer_->commit(); !committed) return committed.error();
    open_ = false;

    // 4. Only now may the disk see it. A crash before this is mended from the changelogs.
    apply_to_disk(*logged);
    guard_against_stray_end();
  }
  for (Task* task : tasks) task->mark_committed();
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
  return producer_->begin();
}

Outcome<> Transactor::send(Destination to, const RawRecord& record) {
  while (routes_.size() <= to.index) {
    routes_.push_back(producer_->route(bench_.outputs.place_of({routes_.size()})));
  }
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
  const Timestamp now = services.clock.now();
  std::vector<Logged> stores;
  for (const Task* task : tasks) {
    for (const auto& [name, store] : task->stores()) {
      if (!store->has_writes()) continue;
      Logged& logged = stores.emplace_back(store.get(), &services.deployment.changelogs.at(name));
      if (services.settings.ephemeral) continue;

      const Destination to =
          bench_.outputs.destination({logged.changelog->topic, store->copy().id().partition});
      Outcome<> sent;
      store->for_each_write([&](const state::Write& write) {
        if (!sent) return;
        sent = send(to, {write.key, write.value, now});
        logged.route = routes_[to.index];
      });
      if (!sent) return sent.error();
    }
  }
  return stores;
}

void Transactor::apply_to_disk(std::span<const Logged> stores) {
  if (stores.empty()) return;
  const std::unique_ptr<state::Disk::Batch> batch = bench_.services.local_state.disk().batch();
  for (const auto& [store, changelog, route] : stores) {
    state::Copy& copy = store->copy();
    store->for_each_write([&](const state::Write& write) { copy.stage(*batch, write); });
    const NextOffset next = route ? producer_->written_to(*route)
                                  : copy.position().value_or(state::CopyPosition{}).next;
    copy.advance(*batch, {changelog->incarnation, next, bench_.services.clock.now()});
  }
  batch->apply();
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
