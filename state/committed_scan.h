#pragma once

#include <cstddef>
#include <memory>

#include <weir/store.h>
#include <weir/types.h>

#include "state/disk.h"
#include "state/gaps.h"
#include "state/local_state.h"

namespace weir::state {

class WriteBuffer;

/// Narrows a range to what its scan has yet to reach after `key`.
void move_past(KeyRange& range, Bytes key);

/// What scans of a copy leave behind to speed up later ones. It holds while the copy is unchanged.
struct ScanMemory {
  Gaps gaps;  ///< Where every committed key is hidden by a buffered write, or there is none.
  /// Where the last scan stopped, and the range it had left. Opening one costs
  /// many times a step, and a queue's next scan starts just here.
  std::unique_ptr<Disk::Cursor> parked;
  KeyRange parked_range;
};

/// The committed keys of a range that no buffered write hides.
class CommittedScan {
 public:
  CommittedScan(Copy& copy, WriteBuffer& buffer, ScanMemory& memory, KeyRange range);

  bool valid() const { return cursor_ && cursor_->valid(); }
  Bytes key() const { return cursor_->key(); }
  Bytes value() const { return cursor_->value(); }
  void next();

  /// Ends the scan, and leaves its cursor for the next one.
  void park();

 private:
  /// Goes to the first key of `rest_`, by a step of the cursor where that will do.
  void seek();
  /// Returns how many deleted keys the cursor had passed before this.
  std::size_t open(const KeyRange& range);
  KeyRange stretch_crossed() const;

  Copy& copy_;
  WriteBuffer& buffer_;
  ScanMemory& memory_;
  KeyRange rest_;
  std::unique_ptr<Disk::Cursor> cursor_;
};

}  // namespace weir::state
