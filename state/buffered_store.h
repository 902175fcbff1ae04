#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <weir/detail/function_ref.h>
#include <weir/store.h>

#include "state/committed_scan.h"
#include "state/disk.h"
#include "state/local_state.h"

namespace weir::state {

/// The store that operators see: the open transaction's writes, in memory and coalesced by key,
/// over a committed copy. Destroying it discards them.
class BufferedStore final : public Store {
 public:
  BufferedStore(std::unique_ptr<Copy> copy, std::size_t max_entry_bytes);
  ~BufferedStore() override;

  NullableBytes get(Bytes key) override;
  void put(Bytes key, Bytes value) override;
  void erase(Bytes key) override;
  void scan(const KeyRange& range, Visitor visit) override;

  /// Starts to remember how to undo writes, and forgets any earlier savepoint.
  void set_savepoint();
  void roll_back_to_savepoint();

  /// What the uncommitted writes take up in memory, overheads included, and with them what the
  /// copy has kept of its reads since the last commit.
  std::size_t buffered_bytes() const;
  /// Whether for_each_write() would visit anything.
  bool has_writes() const;
  /// Visits the last write to each key, in key order: the records of this commit's changelog.
  /// The deletion of a key that the copy does not hold is left out.
  void for_each_write(detail::FunctionRef<void(const Write&)> visit);
  /// The first of those. There must be one.
  Write first_write();
  /// Gives the writes, which are now committed, to the copy.
  void hand_over(const CopyPosition& reached);
  /// As the copy's own, but safe while a scan's cursor is parked.
  void write_through(Disk::Batch& batch);
  /// Forgets the writes, once they have been handed over. It is due at every commit:
  /// writes that cancelled out take up memory too.
  void clear_writes();

  Copy& copy() { return *copy_; }

 private:
  /// Forgets what is known of the copy if it has been changed from outside, as by a restore.
  void notice_outside_writes();
  bool read_copy(Bytes key, std::string& value);
  void note_read(Bytes key, bool found);
  /// Whether the copy holds the key, if the last read says.
  std::optional<bool> recall(Bytes key) const;

  std::unique_ptr<Copy> copy_;
  std::size_t max_entry_bytes_;
  std::unique_ptr<WriteBuffer> buffer_;

  std::uint64_t known_revision_;  ///< Of the copy, as the members below describe it.
  ScanMemory scans_;
  std::size_t read_bytes_ = 0;
  std::string last_key_;
  std::string last_value_;
  std::optional<bool> last_found_;
};

}  // namespace weir::state
