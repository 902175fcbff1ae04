#include "engine/worker/write_behind.h"

#include <algorithm>
#include <vector>

namespace weir::engine {
namespace {

using state::BufferedStore;

/// This bounds what a restart after a crash has to read again, beyond what RocksDB itself loses.
constexpr Duration kLongestWait{10'000};

std::vector<BufferedStore*> stores_of(std::span<Task* const> tasks) {
  std::vector<BufferedStore*> stores;
  for (const Task* task : tasks) {
    for (const auto& [name, store] : task->stores()) stores.push_back(store.get());
  }
  return stores;
}

std::size_t memory_of(BufferedStore* store) { return store->copy().recent_bytes(); }

}  // namespace

void WriteBehind::after_commit(std::span<Task* const> tasks) {
  const std::vector<BufferedStore*> stores = stores_of(tasks);
  std::vector<BufferedStore*> due;
  Timestamp too_old = services_.clock.now() - kLongestWait;
  for (BufferedStore* store : stores) {
    const state::Copy& copy = store->copy();
    if (!copy.unwritten_since()) continue;
    const StoreSpec* spec = services_.topology.store(copy.id().store);
    if (spec != nullptr && spec->queryable) {
      due.push_back(store);
    } else if (copy.bytes_to_write() >= shares_.write_buffer) {
      // Its batch takes the place of the write buffer, which is about to be emptied.
      write({&store, 1});
    } else if (copy.unwritten_since() <= too_old) {
      write({&store, 1});
      too_old = Timestamp::min();  // One a commit, so that none takes long.
    }
  }
  write(due);

  std::size_t memory = 0;
  for (BufferedStore* store : stores) memory += memory_of(store);
  while (memory > shares_.recent) {
    BufferedStore* const largest = std::ranges::max(stores, {}, memory_of);
    memory -= memory_of(largest);
    if (largest->copy().unwritten_since()) write({&largest, 1});
    largest->copy().forget_recent();
  }
}

bool WriteBehind::when_idle(std::span<Task* const> tasks) {
  for (BufferedStore* store : stores_of(tasks)) {
    if (!store->copy().unwritten_since()) continue;
    write({&store, 1});
    return true;  // One at a time, in case input comes.
  }
  return false;
}

void WriteBehind::write(std::span<BufferedStore* const> stores) {
  if (stores.empty()) return;
  const std::unique_ptr<state::Disk::Batch> batch = services_.local_state.disk().batch();
  for (BufferedStore* store : stores) store->write_through(*batch);
  batch->apply();
}

}  // namespace weir::engine
