// The disk port: one ordered map of bytes for the whole instance. A failure throws Fatal.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/log_level.h>
#include <weir/result.h>
#include <weir/store.h>
#include <weir/types.h>

namespace weir::state {

/// A write to one key. With no value, it is a deletion.
struct Write {
  Bytes key;
  NullableBytes value;
};

/// Safe to use from any thread. It outlives its cursors, each of which is for one thread at a time.
class DiskReader {
 public:
  class Cursor {
   public:
    virtual ~Cursor() = default;

    virtual bool valid() const = 0;
    virtual Bytes key() const = 0;
    virtual Bytes value() const = 0;
    virtual void next() = 0;
    /// How many deleted keys, not yet compacted away, the cursor has had to step over so far.
    virtual std::size_t deleted_keys_passed() const = 0;
  };

  virtual ~DiskReader() = default;

  virtual bool get(Bytes key, std::string& value) = 0;
  /// The cursor sees the disk as it was at this call.
  virtual std::unique_ptr<Cursor> scan(const KeyRange& range) = 0;
};

/// Safe to use from any thread. It outlives its snapshots and its batches, and a batch is for one
/// thread at a time.
class Disk : public DiskReader {
 public:
  /// Writes that are applied all or none.
  class Batch {
   public:
    virtual ~Batch() = default;

    /// Adds a write to the key `prefix` + `write.key`.
    virtual void add(Bytes prefix, const Write& write) = 0;
    virtual void erase_range(Bytes from, Bytes until) = 0;

    /// A crash may lose this batch and every later one, back to the last flush, but never a part.
    /// Afterwards the batch is empty, and may be filled again.
    void apply() {
      write_and_clear();
      for (const auto& action : std::exchange(when_applied_, {})) action();
    }

    /// Has `action` run if, and only if, the batch is applied.
    void when_applied(std::function<void()> action) { when_applied_.push_back(std::move(action)); }

   private:
    virtual void write_and_clear() = 0;

    std::vector<std::function<void()>> when_applied_;
  };

  /// The disk as it is now, with every batch whole or absent. It keeps old values from being
  /// compacted away, so it should be short-lived.
  virtual std::unique_ptr<DiskReader> snapshot() = 0;
  virtual std::unique_ptr<Batch> batch() = 0;
  /// Makes every applied batch survive a crash.
  virtual void flush() = 0;
};

/// RocksDB in `directory`, with its cache, memtables, indexes and filters all within
/// `memory_bytes`. Its warnings go to `log`. Destroying it flushes. A database that
/// is damaged, or was found to be while it was last open, is replaced by an empty one.
Result<std::unique_ptr<Disk>> open_rocksdb(const std::filesystem::path& directory,
                                           std::size_t memory_bytes, const LogSink& log = {});

/// A disk in memory, for the test driver and simulation.
class MemoryDisk : public Disk {
 public:
  /// Loses the newest batches since the last flush: all but `kept` of them.
  virtual void crash(std::size_t kept) = 0;
  virtual std::size_t unflushed_batches() const = 0;
  /// While it is full, applying or flushing throws Fatal.
  virtual void set_full(bool full) = 0;
};

std::unique_ptr<MemoryDisk> make_memory_disk();

}  // namespace weir::state
