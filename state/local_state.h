#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/result.h>
#include <weir/types.h>

#include "state/disk.h"

namespace weir::state {

/// One partition of one store.
struct CopyId {
  std::string store;
  Partition partition;

  friend auto operator<=>(const CopyId&, const CopyId&) = default;
};

/// Which changelog a copy mirrors, and how far. It is written in the same batch as the data.
struct CopyPosition {
  std::uint64_t incarnation = 0;  ///< Tells a changelog from an earlier one of the same name.
  NextOffset next{};
  Timestamp caught_up_at{};

  friend bool operator==(const CopyPosition&, const CopyPosition&) = default;
};

class LocalState;

/// The committed contents of one store partition on this instance's disk. Whoever holds the object
/// is the only writer, so a restore cannot race the worker that last had the task.
class Copy {
 public:
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  ~Copy();

  const CopyId& id() const;
  /// None for a copy that is new or wiped.
  const std::optional<CopyPosition>& position() const;

  bool get(Bytes key, std::string& value);
  /// The cursor's keys are the store's own.
  std::unique_ptr<Disk::Cursor> scan(const KeyRange& range);

  /// Adds a committed write to a batch that `advance` will complete.
  void stage(Disk::Batch& batch, const Write& write);
  /// Adds the position that the staged writes bring the copy to. The caller then applies the batch.
  void advance(Disk::Batch& batch, const CopyPosition& position);
  void wipe();

 private:
  friend class LocalState;
};

/// All the copies on one disk. Safe to use from any thread; it outlives its copies.
class LocalState {
 public:
  /// Fails on a disk that a newer format wrote.
  static Result<std::unique_ptr<LocalState>> open(Disk& disk);

  /// Null while someone else holds that copy.
  std::unique_ptr<Copy> try_lease(const CopyId& id);

  /// Every copy that has a position. It reads no disk, so it never blocks for long.
  std::map<CopyId, CopyPosition> copies() const;

  Disk& disk();
};

}  // namespace weir::state
