// The open transactions of one task.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include <weir/change.h>
#include <weir/record.h>
#include <weir/store.h>

#include "operators/cdc/assembly/completeness.h"
#include "operators/cdc/assembly/spill.h"
#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {

/// An Origin that owns its topic's name.
struct Address {
  std::string topic{};
  std::int32_t partition = 0;
  std::int64_t offset = 0;

  static Address of(const Origin& origin) {
    return {std::string(origin.topic), origin.partition.value, origin.offset.value};
  }
  Origin origin() const { return {topic, Partition{partition}, Offset{offset}}; }

  static void fields(auto& self, auto& io) { io(self.topic, self.partition, self.offset); }
};

/// A transaction that has been neither delivered nor dropped. A snapshot is one too, and so is a
/// batch of rows that belong to no transaction.
struct OpenTransaction {
  std::string key{};
  std::string id{};  ///< Empty unless it is one of the database's.
  Tally tally{};
  Spill spill{};

  Address address{};  ///< Of its END, or until that comes, of its first record.
  std::optional<std::uint64_t> commit_lsn{};
  Spot last_spot{};
  Position last_position{};
  Instant source_time{};     ///< The latest that its rows and its END gave.
  Timestamp last_written{};  ///< The latest Kafka timestamp of its records.
  Timestamp touched{};       ///< When it last gained anything, by Weir's clock.

  std::optional<std::int64_t> queued_at{};  ///< In commit order: the offset of its first marker.
  bool has_reads = false;
  bool is_repeat = false;       ///< Its END showed it to be one that has been forgotten.
  bool may_be_trimmed = false;  ///< Retention may have taken a part of it before Weir started.
  bool reported = false;
  bool set_aside = false;

  static void fields(auto& self, auto& io) {
    io(self.key, self.id, self.tally, self.spill, self.address, self.commit_lsn, self.last_spot,
       self.last_position, self.source_time, self.last_written, self.touched, self.queued_at,
       self.has_reads, self.is_repeat, self.may_be_trimmed, self.reported, self.set_aside);
  }

  // The rest is not stored.
  RowBuffer buffer{};
  std::optional<Census> census{};  ///< The last that was finished.
  bool stored = false;
  bool changed = true;  ///< Whoever changes a stored member sets this.

  /// The census, if nothing has arrived since.
  const Census* fresh_census() const {
    return census && census->revision() == tally.revision() ? &*census : nullptr;
  }
};

/// Keeps open transactions in memory until a commit, so that most never reach the store, and after
/// it caches a bounded number. Pointers last until `flush`, or until that transaction is closed.
class Ledger {
 public:
  Ledger(Store& store, std::uint64_t quota);

  OpenTransaction* find(std::string_view key);
  /// Looks only in memory.
  const OpenTransaction* peek(std::string_view key) const;
  OpenTransaction& open(std::string_view key);
  void close(OpenTransaction& transaction);

  void add_row(OpenTransaction& transaction, const RowCopy& row, const Change& change);
  std::unique_ptr<RowReader> read(const OpenTransaction& transaction,
                                  const std::optional<RowOrder>& from = {});
  void erase_passed(OpenTransaction& transaction, RowReader& reader);

  /// A bounded number of keys, in order, from those above `after`. A key of a transaction that was
  /// opened since the last commit may be left out.
  std::vector<std::string> keys_after(const std::string& after);

  /// Does some of the erasing that closing a large transaction left. Returns whether there was any.
  bool tidy();
  /// Throws Fatal if the quota would be exceeded. The transaction `keep` stays in memory.
  void flush(std::string_view keep);

  std::int64_t size() const { return state_->open; }
  std::size_t buffered_bytes() const { return buffered_bytes_; }
  std::uint64_t spilled_bytes() const { return state_->bytes; }

 private:
  struct State {
    std::int64_t open = 0;
    std::uint64_t serials = 0;
    std::uint64_t bytes = 0;
    std::vector<Spill> trash{};

    static void fields(auto& self, auto& io) {
      io(self.open, self.serials, self.bytes, self.trash);
    }
  };

  bool all_cached() const { return std::ssize(cache_) == state_->open; }
  OpenTransaction& cache(OpenTransaction transaction);
  void write(OpenTransaction& transaction);

  Store* store_;
  std::uint64_t quota_;
  wire::Saved<State> state_;
  /// Each key is a view of its transaction's own.
  absl::flat_hash_map<std::string_view, std::unique_ptr<OpenTransaction>> cache_;
  std::size_t buffered_bytes_ = 0;
};

}  // namespace weir::cdc
