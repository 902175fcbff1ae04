#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "state/disk.h"

namespace weir::state {
namespace {

using Contents = std::map<std::string, std::string, std::less<>>;

struct KeyWrite {
  std::string key;
  std::optional<std::string> value;
};

struct RangeErasure {
  std::string from;
  std::string until;
};

using Operation = std::variant<KeyWrite, RangeErasure>;

/// Returns the write that undoes this one.
KeyWrite write_key(Contents& contents, KeyWrite write) {
  std::optional<std::string> old;
  if (auto node = contents.extract(write.key)) old = std::move(node.mapped());
  if (write.value) contents.emplace(write.key, std::move(*write.value));
  return {std::move(write.key), std::move(old)};
}

class MapCursor final : public Disk::Cursor {
 public:
  MapCursor(std::mutex& mutex, std::shared_ptr<const Contents> contents, const KeyRange& range)
      : mutex_(mutex),
        contents_(std::move(contents)),
        first_(contents_->lower_bound(range.from)),
        end_(range.until ? contents_->lower_bound(std::max(range.from, *range.until))
                         : contents_->end()),
        descending_(range.descending) {}

  // The lock orders this cursor's reads before the writes of whoever next finds no one sharing.
  ~MapCursor() override {
    const std::scoped_lock lock(mutex_);
    contents_.reset();
  }

  bool valid() const override { return first_ != end_; }
  Bytes key() const override { return current().first; }
  Bytes value() const override { return current().second; }
  void next() override { descending_ ? --end_ : ++first_; }
  std::size_t deleted_keys_passed() const override { return 0; }

 private:
  const Contents::value_type& current() const { return descending_ ? *std::prev(end_) : *first_; }

  std::mutex& mutex_;
  std::shared_ptr<const Contents> contents_;
  Contents::const_iterator first_;
  Contents::const_iterator end_;
  bool descending_;
};

bool look_up(const Contents& contents, Bytes key, std::string& value) {
  const auto found = contents.find(key);
  if (found == contents.end()) return false;
  value = found->second;
  return true;
}

class MapSnapshot final : public DiskReader {
 public:
  MapSnapshot(std::mutex& mutex, std::shared_ptr<const Contents> contents)
      : mutex_(mutex), contents_(std::move(contents)) {}

  // The lock is for the same reason as a cursor's.
  ~MapSnapshot() override {
    const std::scoped_lock lock(mutex_);
    contents_.reset();
  }

  bool get(Bytes key, std::string& value) override { return look_up(*contents_, key, value); }

  std::unique_ptr<Cursor> scan(const KeyRange& range) override {
    return std::make_unique<MapCursor>(mutex_, contents_, range);
  }

 private:
  std::mutex& mutex_;
  std::shared_ptr<const Contents> contents_;
};

class MapDisk final : public MemoryDisk {
 public:
  bool get(Bytes key, std::string& value) override {
    const std::scoped_lock lock(mutex_);
    return look_up(*contents_, key, value);
  }

  std::unique_ptr<Cursor> scan(const KeyRange& range) override {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<MapCursor>(mutex_, contents_, range);
  }

  std::unique_ptr<DiskReader> snapshot() override {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<MapSnapshot>(mutex_, contents_);
  }

  std::unique_ptr<Batch> batch() override { return std::make_unique<MapBatch>(*this); }

  void flush() override {
    const std::scoped_lock lock(mutex_);
    require_room();
    unflushed_.clear();
  }

  void crash(std::size_t kept) override {
    const std::scoped_lock lock(mutex_);
    Contents& contents = unshared();
    for (; unflushed_.size() > kept; unflushed_.pop_back()) {
      for (auto& undo = unflushed_.back(); !undo.empty(); undo.pop_back()) {
        write_key(contents, std::move(undo.back()));
      }
    }
    unflushed_.clear();  // What outlived a crash is on the disk for good.
  }

  std::size_t unflushed_batches() const override {
    const std::scoped_lock lock(mutex_);
    return unflushed_.size();
  }

  void set_full(bool full) override {
    const std::scoped_lock lock(mutex_);
    full_ = full;
  }

 private:
  class MapBatch final : public Batch {
   public:
    explicit MapBatch(MapDisk& disk) : disk_(disk) {}

    void add(Bytes prefix, const Write& write) override {
      operations_.emplace_back(
          KeyWrite{std::string(prefix).append(write.key), std::optional<std::string>(write.value)});
    }
    void erase_range(Bytes from, Bytes until) override {
      operations_.emplace_back(RangeErasure{std::string(from), std::string(until)});
    }

   private:
    void write_and_clear() override {
      disk_.apply(operations_);
      operations_.clear();
    }

    MapDisk& disk_;
    std::vector<Operation> operations_;
  };

  void apply(std::vector<Operation>& operations) {
    const std::scoped_lock lock(mutex_);
    require_room();
    Contents& contents = unshared();
    std::vector<KeyWrite>& undo = unflushed_.emplace_back();
    for (Operation& operation : operations) {
      if (auto* write = std::get_if<KeyWrite>(&operation)) {
        undo.push_back(write_key(contents, std::move(*write)));
        continue;
      }
      const auto& [from, until] = std::get<RangeErasure>(operation);
      for (auto at = contents.lower_bound(from); at != contents.end() && at->first < until;) {
        undo.push_back({at->first, std::move(at->second)});
        at = contents.erase(at);
      }
    }
  }

  /// Open cursors and snapshots keep the contents that they were made on.
  Contents& unshared() {
    if (contents_.use_count() > 1) contents_ = std::make_shared<Contents>(*contents_);
    return *contents_;
  }

  void require_room() const {
    if (full_) throw Fatal("the simulated disk is full; make room and start again");
  }

  mutable std::mutex mutex_;
  std::shared_ptr<Contents> contents_ = std::make_shared<Contents>();
  std::vector<std::vector<KeyWrite>> unflushed_;  ///< How to undo each batch, oldest first.
  bool full_ = false;
};

}  // namespace

std::unique_ptr<MemoryDisk> make_memory_disk() { return std::make_unique<MapDisk>(); }

}  // namespace weir::state
