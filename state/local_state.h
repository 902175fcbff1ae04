#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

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
class RecentEntries;

/// A copy's keys on the disk start with its number, which a wipe changes. No copy has number 0.
std::string prefix_of(std::uint32_t number);
std::uint32_t number_on(DiskReader& disk, const CopyId& id);
/// The cursor's keys are the store's own.
std::unique_ptr<Disk::Cursor> scan_copy(DiskReader& disk, std::uint32_t number,
                                        const KeyRange& range);

/// The committed contents of one store partition on this instance's disk, or on their way there.
/// Whoever holds the object is the only writer, so a restore cannot race the worker that last had
/// the task.
class Copy {
 public:
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  /// Writes what is unwritten. If the disk refuses, the copy goes back to what that holds.
  ~Copy();

  const CopyId& id() const;
  /// None for a copy that is new or wiped.
  const std::optional<CopyPosition>& position() const;

  bool get(Bytes key, std::string& value);
  /// The cursor's keys are the store's own.
  std::unique_ptr<Disk::Cursor> scan(const KeyRange& range);

  // A restore writes straight to the disk, while nothing is unwritten.

  /// Adds a committed write to a batch that `advance` will complete.
  void stage(Disk::Batch& batch, const Write& write);
  /// Adds the position that the staged writes bring the copy to. The caller then applies the batch,
  /// and only that moves position().
  void advance(Disk::Batch& batch, const CopyPosition& position);
  void wipe();

  // A task's commits stay in memory at first. Each of these ends the life of any cursor.

  /// A hint that this key is about to be taken.
  void expect(Bytes key) const;
  /// `is_new` says that the copy is known to lack the key.
  void take(const Write& write, bool is_new);
  /// The position that the writes taken so far bring it to.
  void reach(const CopyPosition& position);
  /// Adds all that is unwritten to a batch, with its position. The caller then applies the batch.
  void write_through(Disk::Batch& batch);
  /// Gives its memory back. Nothing may be unwritten.
  void forget_recent();

  /// When the oldest commit that is not on the disk was made.
  std::optional<Timestamp> unwritten_since() const { return unwritten_since_; }
  std::size_t bytes_to_write() const;
  /// All that it keeps in memory, written or not.
  std::size_t recent_bytes() const;

  /// Rises by one with each write or wipe, so what was learnt of the contents can be dated.
  std::uint64_t revision() const { return revision_; }

 private:
  friend class LocalState;

  /// A copy's line in the catalogue. Only its holder changes it, under LocalState's lock.
  struct Listing {
    std::uint32_t number = 0;  ///< Its keys' prefix. 0 until it is in the catalogue on disk.
    std::optional<CopyPosition> position;
    bool leased = false;
  };

  /// A copy that is all in memory need not ask the disk about a key that it lacks. So each time
  /// that the disk has been asked in vain for a while, more of the copy is loaded.
  struct Loading {
    enum class Stage : std::uint8_t { kUnderWay, kComplete, kOutgrewMemory };

    Stage stage = Stage::kUnderWay;
    std::string next_key{};
    std::size_t misses = 0;
  };

  Copy(LocalState& state, CopyId id, Listing& listing);
  void load_piece();
  bool is_all_in_memory() const { return loading_.stage == Loading::Stage::kComplete; }

  LocalState& state_;
  CopyId id_;
  Listing& listing_;
  std::string prefix_;
  std::string key_buffer_;
  std::uint64_t revision_ = 0;
  std::unique_ptr<RecentEntries> recent_;
  Loading loading_;
  std::optional<Timestamp> unwritten_since_;
  std::optional<CopyPosition> position_on_disk_;  ///< While anything is unwritten.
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

  /// The copy's present number, or 0.
  std::uint32_t number_of(const CopyId& id) const;

  Disk& disk() { return disk_; }

 private:
  friend class Copy;

  explicit LocalState(Disk& disk) : disk_(disk) {}

  Status read_catalogue();

  Disk& disk_;
  mutable std::mutex mutex_;
  std::map<CopyId, Copy::Listing> catalogue_;
  std::uint32_t last_number_ = 0;
};

}  // namespace weir::state
