#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_context.h>
#include <rocksdb/snapshot.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/table_properties_collectors.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>
#include <rocksdb/write_buffer_manager.h>

#include "state/disk.h"

namespace weir::state {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20U;

std::filesystem::path damage_note(const std::filesystem::path& directory) {
  return directory / "DAMAGED";
}

Bytes remedy_for(const rocksdb::Status& status) {
  if (status.IsNoSpace()) {
    return "The disk is full. Make room and start again; nothing committed is lost";
  }
  if (status.IsCorruption()) {
    return "It is damaged. Start again, and Weir will rebuild it from the changelogs";
  }
  return "Check that the disk is sound, that this user may write there and that no other process "
         "does. If the directory is deleted, Weir rebuilds it from the changelogs";
}

std::string explain(const std::string& directory, Bytes action, const rocksdb::Status& status) {
  return fmt::format("cannot {} the state in {} ({}). {}", action, directory, status.ToString(),
                     remedy_for(status));
}

void require(const rocksdb::Status& status, Bytes action, const rocksdb::DB& db) {
  if (status.ok()) return;
  // Tasks and queries are using the database, so it can be replaced only at the next start.
  if (status.IsCorruption()) std::ofstream(damage_note(db.GetName())) << status.ToString() << '\n';
  throw Fatal(explain(db.GetName(), action, status));
}

/// Sends RocksDB's warnings to Weir's log. Its own logger writes to the disk that may be full, and
/// where RocksDB is built with assertions, as Debian's is, a failure to do so aborts the process.
class ForwardingLogger final : public rocksdb::Logger {
 public:
  explicit ForwardingLogger(LogSink sink) : Logger(rocksdb::WARN_LEVEL), sink_(std::move(sink)) {}

  void Logv(const char* /*format*/, va_list /*arguments*/) override {}

  [[gnu::format(printf, 3, 0)]] void Logv(rocksdb::InfoLogLevel level, const char* format,
                                          va_list arguments) override {
    if (!sink_ || level < rocksdb::WARN_LEVEL || level > rocksdb::FATAL_LEVEL) return;
    std::array<char, 1024> line{};
    (void)std::vsnprintf(line.data(), line.size(), format, arguments);
    sink_(level == rocksdb::WARN_LEVEL ? LogLevel::kWarning : LogLevel::kError,
          fmt::format("RocksDB: {}", line.data()));
  }

 private:
  LogSink sink_;
};

// Whatever has changed its default between RocksDB's releases is set here.
rocksdb::Options options_within(std::size_t memory_bytes, LogSink log) {
  rocksdb::LRUCacheOptions cache;
  cache.capacity = memory_bytes;
  cache.num_shard_bits = 3;
  cache.high_pri_pool_ratio = 0.5;

  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;
  table.block_cache = rocksdb::NewLRUCache(cache);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  // Indexes and filters share the cache, in small pieces, so a miss never loads a whole file's.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.metadata_block_size = std::size_t{16} << 10U;
  table.pin_top_level_index_and_filter = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;  // Nearly every read consults these.

  rocksdb::Options options;
  options.create_if_missing = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.max_open_files = -1;

  // Memtables are charged to the cache, and get half of it: one filling and one being flushed.
  options.write_buffer_manager =
      std::make_shared<rocksdb::WriteBufferManager>(memory_bytes / 2, table.block_cache);
  options.write_buffer_size = std::min(memory_bytes / 4, 128 * kMiB);
  options.max_write_buffer_number = 2;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.avoid_flush_during_shutdown = false;

  options.compression = rocksdb::kLZ4Compression;
  options.level_compaction_dynamic_level_bytes = true;
  // Queues and expiring windows leave runs of tombstones: compact a file that has such a run.
  options.table_properties_collector_factories.push_back(
      rocksdb::NewCompactOnDeletionCollectorFactory(/*sliding_window_size=*/16'384,
                                                    /*deletion_trigger=*/12'288));

  options.info_log = std::make_shared<ForwardingLogger>(std::move(log));
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_manifest_file_size = 16 * kMiB;
  return options;
}

class RocksCursor final : public Disk::Cursor {
 public:
  RocksCursor(rocksdb::DB& db, rocksdb::ReadOptions options, KeyRange range)
      : db_(db), range_(std::move(range)) {
    // With bounds, the iterator stops at the range's end and not at the next live key beyond it.
    from_ = range_.from;
    options.iterate_lower_bound = &from_;
    if (range_.until) {
      if (*range_.until <= range_.from) return;
      until_ = *range_.until;
      options.iterate_upper_bound = &until_;
    }
    iterator_.reset(db.NewIterator(options));
    move([&] { range_.descending ? iterator_->SeekToLast() : iterator_->Seek(from_); });
  }

  bool valid() const override { return valid_; }
  Bytes key() const override { return iterator_->key().ToStringView(); }
  Bytes value() const override { return iterator_->value().ToStringView(); }
  std::size_t deleted_keys_passed() const override { return deleted_keys_passed_; }

  void next() override {
    move([&] { range_.descending ? iterator_->Prev() : iterator_->Next(); });
  }

 private:
  void move(const auto& step) {
    const std::uint64_t& deleted = rocksdb::get_perf_context()->internal_delete_skipped_count;
    const std::uint64_t before = deleted;
    step();
    deleted_keys_passed_ += deleted - before;
    valid_ = iterator_->Valid();
    if (!valid_) require(iterator_->status(), "read", db_);
  }

  rocksdb::DB& db_;
  KeyRange range_;
  rocksdb::Slice from_;
  rocksdb::Slice until_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
  bool valid_ = false;
  std::size_t deleted_keys_passed_ = 0;
};

class RocksBatch final : public Disk::Batch {
 public:
  explicit RocksBatch(rocksdb::DB& db) : db_(db) {}

  void add(Bytes prefix, const Write& write) override {
    key_.assign(prefix).append(write.key);
    require(write.value ? batch_.Put(key_, *write.value) : batch_.Delete(key_), "write", db_);
  }

  void erase_range(Bytes from, Bytes until) override {
    if (from < until) require(batch_.DeleteRange(from, until), "write", db_);
  }

 private:
  void write_and_clear() override {
    rocksdb::WriteOptions options;
    options.disableWAL = true;                      // The changelogs are the write-ahead log.
    options.memtable_insert_hint_per_batch = true;  // A commit's writes come in key order.
    require(db_.Write(options, &batch_), "write", db_);
    batch_.Clear();
  }

  rocksdb::DB& db_;
  rocksdb::WriteBatch batch_;
  std::string key_;
};

bool read_key(rocksdb::DB& db, const rocksdb::ReadOptions& options, Bytes key, std::string& value) {
  const rocksdb::Status status = db.Get(options, key, &value);
  if (status.IsNotFound()) return false;
  require(status, "read", db);
  return true;
}

class RocksSnapshot final : public DiskReader {
 public:
  explicit RocksSnapshot(rocksdb::DB& db) : db_(db), snapshot_(&db) {
    options_.snapshot = snapshot_.snapshot();
  }

  bool get(Bytes key, std::string& value) override { return read_key(db_, options_, key, value); }

  // A long scan from outside must not push the tasks' own blocks out of the cache.
  std::unique_ptr<Cursor> scan(const KeyRange& range) override {
    rocksdb::ReadOptions options = options_;
    options.fill_cache = false;
    return std::make_unique<RocksCursor>(db_, options, range);
  }

 private:
  rocksdb::DB& db_;
  rocksdb::ManagedSnapshot snapshot_;
  rocksdb::ReadOptions options_;
};

class RocksDisk final : public Disk {
 public:
  explicit RocksDisk(std::unique_ptr<rocksdb::DB> db) : db_(std::move(db)) {}

  bool get(Bytes key, std::string& value) override {
    return read_key(*db_, read_options_, key, value);
  }

  std::unique_ptr<Cursor> scan(const KeyRange& range) override {
    return std::make_unique<RocksCursor>(*db_, read_options_, range);
  }

  std::unique_ptr<DiskReader> snapshot() override { return std::make_unique<RocksSnapshot>(*db_); }

  std::unique_ptr<Batch> batch() override { return std::make_unique<RocksBatch>(*db_); }

  void flush() override { require(db_->Flush({}), "write", *db_); }

 private:
  std::unique_ptr<rocksdb::DB> db_;
  rocksdb::ReadOptions read_options_;
};

rocksdb::Status open_database(const rocksdb::Options& options,
                              const std::filesystem::path& directory,
                              std::unique_ptr<rocksdb::DB>& db) {
#if ROCKSDB_MAJOR >= 10
  return rocksdb::DB::Open(options, directory.string(), &db);
#else
  rocksdb::DB* opened = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(options, directory.string(), &opened);
  db.reset(opened);
  return status;
#endif
}

}  // namespace

Result<std::unique_ptr<Disk>> open_rocksdb(const std::filesystem::path& directory,
                                           std::size_t memory_bytes, const LogSink& log) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) {
    return Error{fmt::format("cannot create {} ({}); choose a state directory that can be written",
                             directory.string(), error.message())};
  }

  const rocksdb::Options options = options_within(std::max(memory_bytes, 4 * kMiB), log);
  std::unique_ptr<rocksdb::DB> db;
  rocksdb::Status status = std::filesystem::exists(damage_note(directory), error)
                               ? rocksdb::Status::Corruption("found by an earlier run")
                               : open_database(options, directory, db);
  if (status.IsCorruption() || status.IsPathNotFound()) {
    if (log) {
      log(LogLevel::kWarning,
          fmt::format("rebuilding the damaged state in {} from the changelogs ({})",
                      directory.string(), status.ToString()));
    }
    status = rocksdb::DestroyDB(directory.string(), options);
    if (status.ok()) {
      std::filesystem::remove(damage_note(directory), error);
      status = open_database(options, directory, db);
    }
  }
  if (!status.ok()) return Error{explain(directory.string(), "open", status)};
  return std::unique_ptr<Disk>(std::make_unique<RocksDisk>(std::move(db)));
}

}  // namespace weir::state
