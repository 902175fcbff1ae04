#include "operators/cdc/assembly/ledger.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir::cdc {
namespace {

constexpr std::size_t kMaxCached = 2048;
constexpr std::size_t kKeysPerCall = 256;
/// About what a transaction takes apart from its rows, in memory and in the store.
constexpr std::size_t kCachedBytes = sizeof(OpenTransaction) + 384;
constexpr std::size_t kStoredBytes = 256;

std::string store_key(std::string_view key) { return "o" + std::string(key); }

}  // namespace

Ledger::Ledger(Store& store, std::uint64_t quota)
    : store_(&store), quota_(quota), state_(store, "L") {}

OpenTransaction* Ledger::find(std::string_view key) {
  if (const auto found = cache_.find(key); found != cache_.end()) return found->second.get();
  if (all_cached()) return nullptr;
  const NullableBytes bytes = store_->get(store_key(key));
  if (!bytes) return nullptr;
  OpenTransaction& transaction = cache(wire::decode_stored<OpenTransaction>(bytes));
  transaction.stored = true;
  transaction.changed = false;
  return &transaction;
}

const OpenTransaction* Ledger::peek(std::string_view key) const {
  const auto found = cache_.find(key);
  return found == cache_.end() ? nullptr : found->second.get();
}

OpenTransaction& Ledger::open(std::string_view key) {
  ++state_->open;
  return cache({.key = std::string(key)});
}

OpenTransaction& Ledger::cache(OpenTransaction transaction) {
  buffered_bytes_ += kCachedBytes;
  auto owned = std::make_unique<OpenTransaction>(std::move(transaction));
  const std::string_view key = owned->key;
  return *cache_.emplace(key, std::move(owned)).first->second;
}

void Ledger::close(OpenTransaction& transaction) {
  --state_->open;
  buffered_bytes_ -= std::min(buffered_bytes_, transaction.buffer.bytes() + kCachedBytes);
  if (transaction.stored) {
    store_->erase(store_key(transaction.key));
    state_->bytes -= kStoredBytes;
    state_->trash.push_back(std::move(transaction.spill));
    tidy();
  }
  cache_.erase(cache_.find(transaction.key));
}

bool Ledger::tidy() {
  if (state_->trash.empty()) return false;
  if (Spill& spill = state_->trash.back(); spill.erase_some(*store_)) {
    state_->bytes -= spill.bytes;
    state_->trash.pop_back();
  }
  return true;
}

void Ledger::add_row(OpenTransaction& transaction, const RowCopy& row, const Change& change) {
  buffered_bytes_ += transaction.buffer.add(row, change);
  transaction.changed = true;
}

std::unique_ptr<RowReader> Ledger::read(const OpenTransaction& transaction,
                                        const std::optional<RowOrder>& from) {
  return std::make_unique<RowReader>(*store_, transaction.spill, transaction.buffer,
                                     transaction.tally.begins, from);
}

void Ledger::erase_passed(OpenTransaction& transaction, RowReader& reader) {
  const std::uint64_t before = transaction.spill.bytes;
  reader.erase_passed(transaction.spill);
  state_->bytes -= before - transaction.spill.bytes;
  transaction.changed = true;
}

std::vector<std::string> Ledger::keys_after(const std::string& after) {
  std::vector<std::string> keys;
  if (all_cached()) {
    // This spares the store a scan, which would cross the tombstones of all that ever closed.
    for (const auto& [key, transaction] : cache_) {
      if (key > after) keys.emplace_back(key);
    }
    std::ranges::sort(keys);
    keys.resize(std::min(keys.size(), kKeysPerCall));
    return keys;
  }
  store_->scan({.from = store_key(after) + '\0', .until = "p"}, [&](Bytes key, Bytes /*value*/) {
    keys.emplace_back(key.substr(1));
    return keys.size() < kKeysPerCall;
  });
  return keys;
}

void Ledger::write(OpenTransaction& transaction) {
  if (!transaction.stored) {
    transaction.spill.serial = ++state_->serials;
    state_->bytes += kStoredBytes;
  }
  const std::uint64_t before = transaction.spill.bytes;
  transaction.spill.append(*store_, transaction.buffer.sorted());
  state_->bytes += transaction.spill.bytes - before;
  std::exchange(transaction.buffer, {});  // Assignment alone could keep its memory.
  store_->put(store_key(transaction.key), wire::encode(transaction));
  transaction.stored = true;
  transaction.changed = false;
}

void Ledger::flush(std::string_view keep) {
  const std::uint64_t before = state_->bytes;
  for (const auto& [key, transaction] : cache_) {
    if (transaction->changed) write(*transaction);
  }
  if (state_->bytes > std::max(quota_, before)) {
    throw Fatal(fmt::format(
        "{} waiting transactions need more than the spill quota of {} bytes. Nothing is lost: make "
        "room on the disk, raise TransactionOptions::spill_quota and start again",
        state_->open, quota_));
  }
  if (cache_.size() > kMaxCached) {
    // A census of a large transaction is worth more than the room that it takes.
    absl::erase_if(cache_, [&](const auto& entry) {
      const OpenTransaction& transaction = *entry.second;
      return transaction.key != keep &&
             (!transaction.census || transaction.tally.rows < std::int64_t{kMaxCached});
    });
  }
  buffered_bytes_ = 0;
  state_.save();
}

}  // namespace weir::cdc
