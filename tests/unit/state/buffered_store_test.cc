#include "state/buffered_store.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "tests/unit/state/disks.h"

namespace weir::state {
namespace {

constexpr std::size_t kMaxEntryBytes = 2000;

std::string numbered(std::size_t number) { return std::to_string(1'000'000 + number); }

Entries scan(Store& store, const KeyRange& range = {}) {
  Entries entries;
  store.scan(range, [&](Bytes key, Bytes value) {
    entries.emplace_back(key, value);
    return true;
  });
  return entries;
}

Entries changelog_of(BufferedStore& store) {
  Entries records;
  store.for_each_write([&](const Write& write) {
    records.emplace_back(write.key, write.value.value_or("(tombstone)"));
  });
  return records;
}

void write_through(Disk& disk, BufferedStore& store) {
  const auto batch = disk.batch();
  store.write_through(*batch);
  batch->apply();
}

void commit_to_memory(BufferedStore& store, std::int64_t next = 0) {
  store.hand_over({.next = {next}});
  store.clear_writes();
}

/// Counts the keys, live or deleted, that scans have had to pass on the disk beneath.
class MeteredDisk final : public Disk {
 public:
  explicit MeteredDisk(Disk& disk) : disk_(disk) {}

  bool get(Bytes key, std::string& value) override {
    ++reads;
    return disk_.get(key, value);
  }
  std::unique_ptr<Cursor> scan(const KeyRange& range) override {
    ++cursors_opened;
    return std::make_unique<MeteredCursor>(disk_.scan(range), keys_passed);
  }
  std::unique_ptr<DiskReader> snapshot() override { return disk_.snapshot(); }
  std::unique_ptr<Batch> batch() override { return disk_.batch(); }
  void flush() override { disk_.flush(); }

  std::size_t reads = 0;
  std::size_t keys_passed = 0;
  std::size_t cursors_opened = 0;

 private:
  class MeteredCursor final : public Cursor {
   public:
    MeteredCursor(std::unique_ptr<Cursor> cursor, std::size_t& count)
        : cursor_(std::move(cursor)), count_(count) {}
    ~MeteredCursor() override { count_ += cursor_->deleted_keys_passed(); }

    bool valid() const override { return cursor_->valid(); }
    Bytes key() const override { return cursor_->key(); }
    Bytes value() const override { return cursor_->value(); }
    std::size_t deleted_keys_passed() const override { return cursor_->deleted_keys_passed(); }
    void next() override {
      ++count_;
      cursor_->next();
    }

   private:
    std::unique_ptr<Cursor> cursor_;
    std::size_t& count_;
  };

  Disk& disk_;
};

class Buffered : public OnEachDisk {
 protected:
  void commit() {
    commit_to_memory(store_);
    write_through(metered_, store_);
  }

  void put_numbered(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) store_.put(numbered(i), "v");
  }

  MeteredDisk metered_{disk()};
  std::unique_ptr<LocalState> state_ = *LocalState::open(metered_);
  BufferedStore store_{state_->try_lease({"queue", {0}}), kMaxEntryBytes};
};
WEIR_ON_EACH_DISK(Buffered);

TEST_P(Buffered, TheChangelogHasOnlyWhatChangesTheCopy) {
  store_.put("old", "1");
  commit();

  store_.put("fleeting", "1");
  store_.erase("fleeting");
  store_.erase("absent");
  EXPECT_FALSE(store_.has_writes());

  store_.put("z", "1");
  store_.put("old", "2");
  store_.erase("old");
  store_.put("z", "");
  EXPECT_EQ(changelog_of(store_), (Entries{{"old", "(tombstone)"}, {"z", ""}}));
}

TEST_P(Buffered, AViewMayBePassedToTheNextCall) {
  const std::string long_key(100, 'k');
  store_.put("pointer", long_key);
  store_.put(long_key, "pointer");
  commit();

  EXPECT_EQ(store_.get(*store_.get("pointer")), "pointer");
  store_.put("copy", *store_.get("pointer"));
  store_.set_savepoint();
  store_.put("copy", store_.get("copy")->substr(97));
  store_.erase(*store_.get("pointer"));
  EXPECT_EQ(scan(store_), (Entries{{"copy", "kkk"}, {"pointer", long_key}}));
}

TEST_P(Buffered, AnEntryTooLargeForTheChangelogIsABadRecord) {
  store_.put("k", std::string(kMaxEntryBytes - 1, 'a'));
  EXPECT_THROW(store_.put("k", std::string(kMaxEntryBytes, 'b')), BadRecord);
  EXPECT_EQ(store_.get("k")->front(), 'a');
}

TEST_P(Buffered, CountsItsMemoryAndGivesItBack) {
  const std::string value(1000, 'v');
  for (int round = 0; round < 3; ++round) {
    for (std::size_t i = 0; i < 100; ++i) {
      store_.set_savepoint();
      store_.put(numbered(i), value);
    }
    EXPECT_GT(store_.buffered_bytes(), 100'000U);
    EXPECT_LT(store_.buffered_bytes(), 125'000U);
  }
  commit();
  EXPECT_EQ(store_.buffered_bytes(), 0U);
}

TEST_P(Buffered, AQueueCostsAFewStepsForEachItemHoweverManyWereErased) {
  constexpr std::size_t kItems = 1200;
  for (const bool descending : {false, true}) {
    put_numbered(kItems);
    commit();
    metered_.keys_passed = 0;
    // The first item is stuck, so the erased run lies in the middle of each scan.
    for (std::size_t i = 1; i < kItems; ++i) {
      const std::string expected = numbered(descending ? kItems - 1 - i : i);
      int visits = 0;
      store_.scan({.descending = descending}, [&](Bytes key, Bytes) {
        if (++visits == 1) return true;
        EXPECT_EQ(key, expected);
        store_.erase(key);
        return false;
      });
      ASSERT_EQ(visits, 2);
      if (i % 100 == 0) commit();
    }
    EXPECT_LT(metered_.keys_passed, 4 * kItems);
  }
}

TEST_P(Buffered, AQueueOpensFewCursorsWhetherItsHeadIsOnDiskOrNot) {
  put_numbered(500);
  commit();
  for (std::size_t i = 0; i < 1000; ++i) {
    store_.put(numbered(500 + i), "v");
    store_.scan({}, [&](Bytes key, Bytes) {
      EXPECT_EQ(key, numbered(i));
      store_.erase(key);
      return false;
    });
  }
  EXPECT_LT(metered_.cursors_opened, 30U);
}

TEST_P(Buffered, ScansStayRightWhenThereAreTooManyGapsToRemember) {
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0; i < 600; ++i) {
      const std::string key = numbered(i) + "/item";
      ASSERT_EQ(scan(store_, KeyRange::with_prefix(numbered(i) + "/")).size(),
                round == 0 ? 0U : 1U);
      if (round == 0) store_.put(key, "v");
    }
    commit();
  }
}

TEST_P(Buffered, TombstonesOnDiskAreCrossedOnce) {
  constexpr std::size_t kItems = 1000;
  put_numbered(kItems);
  commit();
  for (std::size_t i = 0; i < kItems; ++i) store_.erase(numbered(i));
  commit();

  for (std::size_t i = kItems; i < kItems + 50; ++i) {
    store_.put(numbered(i), "v");
    commit();
    ASSERT_EQ(scan(store_), (Entries{{numbered(i), "v"}}));
    store_.erase(numbered(i));
  }
  EXPECT_LT(metered_.keys_passed, 2 * kItems);
}

TEST_P(Buffered, ReadsAKeyFromTheDiskOnceUntilItIsForgotten) {
  store_.put("k", "1");
  commit();
  store_.copy().forget_recent();
  EXPECT_EQ(store_.copy().recent_bytes(), 0U);

  metered_.reads = 0;
  EXPECT_EQ(store_.get("k"), "1");
  EXPECT_GT(store_.buffered_bytes(), 0U) << "reads must bring the next commit nearer";
  commit();
  store_.put("k", "2");
  commit();
  EXPECT_EQ(store_.get("k"), "2");
  EXPECT_EQ(metered_.reads, 1U);
}

TEST_P(Buffered, LoadsACopyThatItKeepsMissingAndThenLeavesTheDiskAlone) {
  constexpr std::size_t kKept = 300;
  const std::string value(1000, 'v');
  const auto batch = disk().batch();
  for (std::size_t i = 0; i < kKept; ++i) store_.copy().stage(*batch, {numbered(i), value});
  store_.copy().advance(*batch, {});
  batch->apply();

  // One miss loads the first keys and not the last, so writes land on both sides of the load.
  ASSERT_FALSE(store_.get("absent"));
  for (const std::size_t i : {std::size_t{0}, kKept - 2}) {
    store_.erase(numbered(i));
    store_.put(numbered(i + 1), "new");
  }
  commit_to_memory(store_);
  for (int miss = 0; miss < 3000; ++miss) ASSERT_FALSE(store_.get("absent"));

  metered_.reads = 0;
  EXPECT_FALSE(store_.get("also absent"));
  for (std::size_t i = 2; i < kKept - 2; ++i) ASSERT_EQ(store_.get(numbered(i)), value);
  for (const std::size_t i : {std::size_t{0}, kKept - 2}) {
    EXPECT_FALSE(store_.get(numbered(i)));
    EXPECT_EQ(store_.get(numbered(i + 1)), "new");
  }
  EXPECT_EQ(metered_.reads, 0U);
}

TEST_P(Buffered, DoesNotLoadACopyThatOutgrewMemory) {
  ASSERT_FALSE(store_.get("k"));
  store_.put("k", "1");
  commit();
  store_.copy().forget_recent();

  for (int miss = 0; miss < 1000; ++miss) ASSERT_FALSE(store_.get("absent"));
  EXPECT_EQ(store_.copy().recent_bytes(), 0U);
  EXPECT_EQ(store_.get("k"), "1");
}

TEST_P(Buffered, EntriesThatComeAndGoDoNotPileUpInMemory) {
  const std::string value(1000, 'v');
  for (std::size_t i = 0; i < 500; ++i) {
    ASSERT_FALSE(store_.get(numbered(i + 10)));
    store_.put(numbered(i + 10), value);
    store_.erase(numbered(i));
    commit_to_memory(store_);
    ASSERT_EQ(scan(store_).size(), std::min<std::size_t>(i + 1, 10));
  }
  EXPECT_LT(store_.copy().recent_bytes(), 30 * value.size());
  EXPECT_LT(store_.copy().bytes_to_write(), 30 * value.size());
}

TEST_P(Buffered, SmallEntriesTakeMoreToWriteThanTheirOwnSize) {
  constexpr std::size_t kEntries = 1000;
  for (std::size_t i = 0; i < kEntries; ++i) store_.put(numbered(i), "");
  commit_to_memory(store_);
  // Sorting alone takes two pointers and a word for each.
  EXPECT_GE(store_.copy().bytes_to_write(), kEntries * (numbered(0).size() + 24));
  write_through(disk(), store_);
  EXPECT_EQ(store_.copy().bytes_to_write(), 0);
}

TEST_P(Buffered, AValueThatKeepsGrowingTakesAFewTimesItsSize) {
  for (std::string value; value.size() < 1000;) store_.put("k", value += 'v');
  EXPECT_LT(store_.buffered_bytes(), 5000U);
}

TEST_P(Buffered, ARecordThatIsTriedForEverTakesNoMoreMemoryEachTime) {
  std::vector<std::size_t> sizes;
  for (int attempt = 0; attempt < 10; ++attempt) {
    store_.set_savepoint();
    store_.put("k", "v");
    sizes.push_back(store_.buffered_bytes());
    store_.roll_back_to_savepoint();
  }
  EXPECT_EQ(sizes.back(), sizes.front());
}

TEST_P(Buffered, TheChangelogIsInKeyOrderHoweverAlikeTheKeysAre) {
  std::mt19937 random(1);
  std::map<std::string, std::string> model;
  while (model.size() < 3000) {
    std::string key(random() % 10 * 9, '\0');
    for (std::size_t more = random() % 12; more > 0; --more) key += "\0z\xff"[random() % 3];
    store_.put(key, model[key] = "v");
  }
  EXPECT_EQ(changelog_of(store_), Entries(model.begin(), model.end()));
}

TEST_P(Buffered, AnEntryThatGoesBeforeItIsWrittenNeverReachesTheDisk) {
  ASSERT_FALSE(store_.get("fleeting"));
  store_.put("fleeting", "1");
  commit_to_memory(store_);
  store_.erase("fleeting");
  EXPECT_EQ(changelog_of(store_), (Entries{{"fleeting", "(tombstone)"}}));
  commit();

  metered_.keys_passed = 0;
  EXPECT_EQ(scan(store_), Entries{});
  EXPECT_EQ(metered_.keys_passed, 0U);
}

TEST(Unwritten, GoesToTheDiskWithTheLeaseOrLeavesTheCopyWhereTheDiskIs) {
  const auto disk = make_memory_disk();
  const auto state = *LocalState::open(*disk);
  const CopyId id{"totals", {0}};
  for (const std::int64_t next : {1, 2}) {
    BufferedStore store(state->try_lease(id), kMaxEntryBytes);
    store.put("k", std::to_string(next));
    commit_to_memory(store, next);
    EXPECT_EQ(state->copies().at(id).next.value, next);
    disk->set_full(next == 2);
  }
  BufferedStore store(state->try_lease(id), kMaxEntryBytes);
  EXPECT_EQ(store.copy().position()->next.value, 1);
  EXPECT_EQ(store.get("k"), "1");
}

TEST_P(Buffered, SeesWhatARestoreWritesBeneathIt) {
  put_numbered(50);
  commit();
  for (std::size_t i = 0; i < 50; ++i) store_.erase(numbered(i));
  ASSERT_EQ(scan(store_), Entries{});
  commit();
  ASSERT_FALSE(store_.get(numbered(7)));

  const auto batch = disk().batch();
  store_.copy().stage(*batch, {numbered(7), "restored"});
  store_.copy().stage(*batch, {numbered(8), "restored"});
  store_.copy().advance(*batch, {});
  batch->apply();
  store_.erase(numbered(7));
  EXPECT_EQ(scan(store_), (Entries{{numbered(8), "restored"}}));
}

/// Random use of a store, with each answer compared with std::map's.
class ModelRun {
 public:
  ModelRun(Disk& disk, std::uint32_t seed)
      : disk_(disk), id_{std::to_string(seed), {0}}, random_(seed) {
    restart();
  }

  void step() {
    const std::size_t roll = below(100);
    if (roll < 25) return write(key());
    if (roll < 33) return write_run();
    if (roll < 48) return read(key());
    if (roll < 64) return check_scan(last_range_ = range(), 2);
    if (roll < 76) return resume_scan();
    if (roll < 85) return set_savepoint();
    if (roll < 90) return roll_back();
    if (roll < 97) return commit();
    if (roll < 98) return discard();
    restart();
  }

 private:
  using Model = std::map<std::string, std::string>;
  static constexpr std::size_t kKeys = 120;

  std::size_t below(std::size_t limit) { return random_() % limit; }

  /// Some keys are another's immediate successor, and the least and greatest bytes occur.
  static std::string key_at(std::size_t index) {
    if (index == 0) return "";
    return static_cast<char>(255 - (kKeys / 3) + (index / 3)) + std::string(index % 3, '\0');
  }
  std::string key() { return key_at(below(kKeys + 1)); }

  KeyRange range() {
    KeyRange range{.descending = below(2) == 0};
    if (below(2) == 0) range.from = key();
    if (below(2) == 0) range.until = key();
    return range;
  }

  void write(const std::string& key) { write(key, below(2) == 0); }
  void write(const std::string& key, bool erasing) {
    if (erasing) {
      store_->erase(key);
      model_.erase(key);
    } else {
      model_[key] = std::string(below(40), static_cast<char>('a' + below(26)));
      store_->put(key, model_[key]);
    }
  }

  /// Long enough to make the gaps that scans remember.
  void write_run() {
    const bool erasing = below(2) == 0;
    const std::size_t first = below(kKeys);
    const std::size_t last = std::min(kKeys, first + below(60));
    for (std::size_t i = first; i <= last; ++i) write(key_at(i), erasing);
  }

  void read(const std::string& key) {
    EXPECT_EQ(store_->get(key), model_.contains(key) ? NullableBytes(model_[key]) : std::nullopt);
  }

  void check_scan(const KeyRange& range, int nesting) {
    const auto within = [&](const std::string& key) {
      return key >= range.from && (!range.until || key < *range.until);
    };
    Entries expected;
    for (const auto& entry : model_) {
      if (within(entry.first)) expected.emplace_back(entry);
    }
    if (range.descending) std::ranges::reverse(expected);
    const std::size_t limit = 1 + below(below(2) == 0 ? 3 : kKeys);
    expected.resize(std::min(expected.size(), limit));

    const bool writing = nesting == 2 && below(2) == 0;
    Entries visited;
    store_->scan(range, [&](Bytes at, Bytes value) {
      const std::string other = key();
      if (nesting > 0 && below(20) == 0) check_scan(this->range(), nesting - 1);
      read(other);
      const bool passed = !within(other) || (range.descending ? other > at : other < at);
      if (writing && passed) write(other);
      visited.emplace_back(at, value);  // The views must have outlived all of the above.
      if (writing) write(std::string(at));
      return visited.size() < limit;
    });
    EXPECT_EQ(visited, expected);
    if (!visited.empty()) last_visited_ = visited.back().first;
  }

  /// As a queue's reader does: the same range again, or what is left of it.
  void resume_scan() {
    if (below(2) == 0) move_past(last_range_, last_visited_);
    check_scan(last_range_, 2);
  }

  void set_savepoint() {
    store_->set_savepoint();
    saved_ = model_;
  }

  void roll_back() {
    store_->roll_back_to_savepoint();
    model_ = saved_;
  }

  void commit() {
    Model replayed = commits_.back();
    const Entries changelog = changelog_of(*store_);
    for (const auto& [key, value] : changelog) {
      if (value != "(tombstone)") {
        replayed[key] = value;
      } else {
        EXPECT_EQ(replayed.erase(key), 1U) << "a needless tombstone";
      }
    }
    EXPECT_EQ(replayed, model_);
    EXPECT_TRUE(std::ranges::is_sorted(changelog));
    EXPECT_EQ(store_->has_writes(), !changelog.empty());

    commit_to_memory(*store_, std::ssize(commits_));
    if (below(4) == 0) {
      write_through(disk_, *store_);
      if (below(3) == 0) store_->copy().forget_recent();
    }
    commits_.push_back(saved_ = model_);
    if (below(20) == 0) disk_.flush();
  }

  void discard() {
    store_->clear_writes();
    model_ = saved_ = commits_.back();
  }

  /// Whatever the crash loses, the copy must hold what was committed at its position.
  void restart() {
    store_.reset();
    if (auto* memory = dynamic_cast<MemoryDisk*>(&disk_)) {
      memory->crash(below(memory->unflushed_batches() + 1));
    }
    state_ = *LocalState::open(disk_);
    store_.emplace(state_->try_lease(id_), kMaxEntryBytes);
    commits_.resize(store_->copy().position().value_or(CopyPosition()).next.value + 1);
    model_ = saved_ = commits_.back();
    EXPECT_EQ(scan(*store_), Entries(model_.begin(), model_.end()));
  }

  Disk& disk_;
  CopyId id_;
  std::mt19937 random_;
  std::unique_ptr<LocalState> state_;
  std::optional<BufferedStore> store_;
  KeyRange last_range_;
  std::string last_visited_;
  Model model_;
  Model saved_;
  std::vector<Model> commits_;
};

using BufferedProperty = OnEachDisk;
WEIR_ON_EACH_DISK(BufferedProperty);

TEST_P(BufferedProperty, AnswersAsAnOrderedMapDoes) {
  for (std::uint32_t seed = 1; seed <= 20; ++seed) {
    ModelRun run(disk(), seed);
    for (int step = 0; step < 500; ++step) {
      run.step();
      ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace weir::state
