#pragma once

#include <cstddef>
#include <memory>

#include <weir/detail/function_ref.h>
#include <weir/store.h>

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

  /// What the uncommitted writes take up in memory, overheads included.
  std::size_t buffered_bytes() const;
  bool has_writes() const;
  /// Visits the last write to each key, in key order: the records of this commit's changelog.
  /// The deletion of a key that is known never to have been committed is left out.
  void for_each_write(detail::FunctionRef<void(const Write&)> visit);
  /// Forgets the writes, once they have been applied to the copy.
  void clear_writes();

  Copy& copy();
};

}  // namespace weir::state
