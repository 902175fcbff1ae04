#include "state/disk.h"

#include <atomic>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <initializer_list>
#include <map>
#include <mutex>
#include <sys/resource.h>

#include <gtest/gtest.h>

#include "state/local_state.h"
#include "tests/support/assertions.h"
#include "tests/unit/state/disks.h"

namespace weir::state {
namespace {

using namespace std::string_literals;

const CopyId kCounts0{"counts", {0}};
const CopyId kCounts1{"counts", {1}};

void write(Disk& disk, std::initializer_list<Write> writes) {
  const auto batch = disk.batch();
  for (const Write& one : writes) batch->add("", one);
  batch->apply();
}

void commit(Disk& disk, Copy& copy, std::int64_t next, std::initializer_list<Write> writes) {
  const auto batch = disk.batch();
  for (const Write& one : writes) copy.stage(*batch, one);
  copy.advance(*batch, {.next = {next}});
  batch->apply();
}

using weir::test::mentions;

std::string fatal_of(const auto& action) {
  try {
    action();
  } catch (const Fatal& failure) {
    return failure.what();
  }
  return "nothing was thrown";
}

using DiskPort = OnEachDisk;
WEIR_ON_EACH_DISK(DiskPort);

TEST_P(DiskPort, ABatchCountsOnlyOnceAppliedAndInItsOwnOrder) {
  const auto batch = disk().batch();
  batch->add("k", {"1", "old"});
  batch->add("k", {"2", "gone"});
  batch->add("k", {"3", "kept"});
  batch->erase_range("k1", "k3");
  batch->add("k", {"1", ""});
  std::string value = "untouched";
  EXPECT_FALSE(disk().get("k1", value));

  batch->apply();
  EXPECT_TRUE(disk().get("k1", value));
  EXPECT_EQ(value, "");
  EXPECT_EQ(drain(disk().scan({})), (Entries{{"k1", ""}, {"k3", "kept"}}));

  write(disk(), {{"k3", std::nullopt}});
  batch->apply();
  EXPECT_FALSE(disk().get("k3", value)) << "an applied batch is empty";
}

TEST_P(DiskPort, ScansAreHalfOpenAndInUnsignedOrder) {
  write(disk(), {{"", "0"}, {"a", "1"}, {"a\0"s, "2"}, {"b", "3"}, {"\xff", "4"}});
  const auto values = [&](const KeyRange& range) {
    std::string all;
    for (const auto& entry : drain(disk().scan(range))) all += entry.second;
    return all;
  };
  EXPECT_EQ(values({}), "01234");
  EXPECT_EQ(values({.descending = true}), "43210");
  EXPECT_EQ(values({.from = "a", .until = "b"}), "12");
  EXPECT_EQ(values({.from = "a", .until = "b", .descending = true}), "21");
  EXPECT_EQ(values({.from = "a", .until = "a"}), "");
  EXPECT_EQ(values({.from = "b", .until = "a"}), "");
  EXPECT_EQ(values({.from = "b", .until = "a", .descending = true}), "");
}

TEST_P(DiskPort, ACursorDoesNotSeeLaterWrites) {
  write(disk(), {{"a", "1"}, {"c", "3"}});
  const auto cursor = disk().scan({});
  write(disk(), {{"a", "changed"}, {"b", "2"}, {"c", std::nullopt}});
  EXPECT_EQ(drain(cursor), (Entries{{"a", "1"}, {"c", "3"}}));
}

using Copies = OnEachDisk;
WEIR_ON_EACH_DISK(Copies);

TEST_P(Copies, HaveOneHolderAtATime) {
  const auto state = *LocalState::open(disk());
  auto held = state->try_lease(kCounts0);
  ASSERT_NE(held, nullptr);
  EXPECT_EQ(state->try_lease(kCounts0), nullptr);
  EXPECT_NE(state->try_lease(kCounts1), nullptr);
  held.reset();
  EXPECT_NE(state->try_lease(kCounts0), nullptr);
}

TEST_P(Copies, KeepTheirKeysAndPositionsApartAcrossARestart) {
  const CopyPosition position{~std::uint64_t{1}, {std::int64_t{1} << 40U}, Timestamp(Duration(77))};
  {
    const auto state = *LocalState::open(disk());
    const auto first = state->try_lease(kCounts0);
    commit(disk(), *first, 5, {{"", "empty"}, {"\xff\xff", "last"}});
    commit(disk(), *state->try_lease(kCounts1), 9, {{"", "other"}});
    EXPECT_FALSE(state->try_lease({"unused", {0}})->position());
    const auto batch = disk().batch();
    first->advance(*batch, position);
    batch->apply();
  }
  reopen_disk();

  const auto state = *LocalState::open(disk());
  EXPECT_EQ(state->copies(),
            (std::map<CopyId, CopyPosition>{{kCounts0, position}, {kCounts1, {.next = {9}}}}));
  commit(disk(), *state->try_lease({"new", {0}}), 1, {{"", "new"}});
  EXPECT_EQ(drain(state->try_lease(kCounts0)->scan({.descending = true})),
            (Entries{{"\xff\xff", "last"}, {"", "empty"}}));
  EXPECT_EQ(drain(state->try_lease(kCounts1)->scan({})), (Entries{{"", "other"}}));
}

TEST_P(Copies, AWipeRemovesOneCopyAndItsBytes) {
  const auto state = *LocalState::open(disk());
  const auto wiped = state->try_lease(kCounts0);
  const auto spared = state->try_lease(kCounts1);
  commit(disk(), *wiped, 1, {{"a", "doomed"}});
  commit(disk(), *spared, 1, {{"", "spared"}});

  wiped->wipe();
  EXPECT_FALSE(wiped->position());
  EXPECT_EQ(drain(wiped->scan({})), Entries{});
  EXPECT_EQ(drain(spared->scan({})), (Entries{{"", "spared"}}));
  for (const auto& entry : drain(disk().scan({}))) EXPECT_NE(entry.second, "doomed");
  EXPECT_FALSE((*LocalState::open(disk()))->copies().contains(kCounts0));
}

// These bytes are the format: see docs/formats/state-directory.md.
TEST_P(Copies, AreLaidOutAsDocumented) {
  const auto state = *LocalState::open(disk());
  const auto copy = state->try_lease({"s", {2}});
  const auto batch = disk().batch();
  copy->stage(*batch, {"key", "value"});
  copy->advance(*batch, {3, {4}, Timestamp(Duration(5))});
  batch->apply();
  EXPECT_EQ(drain(disk().scan({})),
            (Entries{{"\0\0\0\0copy/\0\0\0\2s"s,
                      "\0\0\0\1\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\5"s},
                     {"\0\0\0\0format"s, "1"},
                     {"\0\0\0\1key"s, "value"}}));
}

TEST_P(Copies, ADiskThatCannotBeUnderstoodIsRefused) {
  write(disk(), {{"someone else's", "data"}});
  EXPECT_TRUE(mentions(LocalState::open(disk()).error().message, {"not Weir's"}));
  write(disk(), {{"\0\0\0\0format"s, "2"}});
  EXPECT_TRUE(mentions(LocalState::open(disk()).error().message, {"format 2", "newer version"}));
  write(disk(), {{"\0\0\0\0format"s, "1"}, {"\0\0\0\0copy/\0\0\0\0s"s, "short"}});
  EXPECT_TRUE(mentions(LocalState::open(disk()).error().message, {"damaged", "delete it"}));
}

TEST(MemoryDisk, ACrashLosesWholeBatchesBackToTheFlush) {
  const auto disk = make_memory_disk();
  write(*disk, {{"a", "flushed"}, {"b", "flushed"}});
  disk->flush();
  write(*disk, {{"a", "kept"}});
  write(*disk, {{"a", "lost"}, {"a", std::nullopt}, {"c", "lost"}});
  const auto batch = disk->batch();
  batch->erase_range("", "z");
  batch->apply();
  ASSERT_EQ(disk->unflushed_batches(), 3U);

  disk->crash(1);
  EXPECT_EQ(drain(disk->scan({})), (Entries{{"a", "kept"}, {"b", "flushed"}}));
  EXPECT_EQ(disk->unflushed_batches(), 0U);
}

TEST(MemoryDisk, WhenFullNeitherDataNorPositionMoves) {
  const auto disk = make_memory_disk();
  const auto state = *LocalState::open(*disk);
  const auto copy = state->try_lease(kCounts0);
  commit(*disk, *copy, 1, {{"a", "1"}});

  disk->set_full(true);
  EXPECT_THROW(commit(*disk, *copy, 2, {{"a", "2"}}), Fatal);
  EXPECT_THROW(copy->wipe(), Fatal);
  EXPECT_THROW(disk->flush(), Fatal);
  EXPECT_THROW(state->try_lease(kCounts1), Fatal);
  EXPECT_EQ(state->copies(), (std::map<CopyId, CopyPosition>{{kCounts0, {.next = {1}}}}));
  EXPECT_EQ(drain(copy->scan({})), (Entries{{"a", "1"}}));

  disk->set_full(false);
  EXPECT_NE(state->try_lease(kCounts1), nullptr) << "the failed lease was given back";
}

constexpr int kCommitsBeforeKill = 400;

std::string value_at(std::int64_t commit) {
  return std::to_string(commit) + std::string(8000, '.');
}

/// Writes several memtables' worth, so that RocksDB flushes when it chooses, and dies.
void commit_until_killed(const char* directory) {
  const auto disk = *open_rocksdb(directory, std::size_t{4} << 20U);
  const auto state = *LocalState::open(*disk);
  const auto copy = state->try_lease(kCounts0);
  for (int next = 1; next <= kCommitsBeforeKill; ++next) {
    commit(*disk, *copy, next, {{"a", value_at(next)}, {"z", value_at(next)}});
  }
  (void)std::raise(SIGKILL);
}

TEST(RocksDbDeathTest, AKilledProcessLeavesAnOlderStateThatMatchesItsPosition) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // The child runs this test again from the top, and must use its parent's directory.
  constexpr const char* kVariable = "WEIR_TEST_KILLED_DIRECTORY";
  std::optional<live::ScratchDir> directory;
  if (std::getenv(kVariable) == nullptr) setenv(kVariable, directory.emplace().path().c_str(), 1);
  EXPECT_EXIT(commit_until_killed(std::getenv(kVariable)), testing::KilledBySignal(SIGKILL), "");
  unsetenv(kVariable);

  const auto disk = *open_rocksdb(directory->path(), kTestMemory);
  const auto state = *LocalState::open(*disk);
  const auto copy = state->try_lease(kCounts0);
  ASSERT_TRUE(copy->position());
  const std::int64_t next = copy->position()->next.value;
  EXPECT_LT(next, kCommitsBeforeKill);
  EXPECT_TRUE(drain(copy->scan({})) == (Entries{{"a", value_at(next)}, {"z", value_at(next)}}));
}

TEST(RocksDb, AWriteThatTheSystemRefusesIsNamedAndLosesOnlyTheTail) {
  const live::ScratchDir directory;
  std::atomic<int> errors_logged = 0;
  auto disk = *open_rocksdb(directory.path(), kTestMemory, [&](LogLevel level, Bytes) {
    if (level == LogLevel::kError) ++errors_logged;
  });
  write(*disk, {{"a", "flushed"}});
  disk->flush();
  write(*disk, {{"a", "refused"}});

  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit no_room{.rlim_cur = 0, .rlim_max = usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &no_room), 0);
  const std::string message = fatal_of([&] { disk->flush(); });
  disk.reset();
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  (void)std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(mentions(message, {"cannot write", directory.path()}));
  EXPECT_GT(errors_logged, 0);
  disk = *open_rocksdb(directory.path(), kTestMemory);
  EXPECT_EQ(drain(disk->scan({})), (Entries{{"a", "flushed"}}));
}

void damage_files(const std::string& directory) {
  for (const auto& file : std::filesystem::directory_iterator(directory)) {
    if (file.path().extension() == ".sst") std::fstream(file.path()) << "rubbish";
  }
}

/// Opens the database, and returns its entries with what was logged.
std::pair<Entries, std::string> reopen(const std::string& directory) {
  std::string logged;
  std::mutex mutex;
  Entries entries = drain((*open_rocksdb(directory, kTestMemory, [&](LogLevel, Bytes line) {
                            const std::scoped_lock lock(mutex);
                            logged += line;
                          }))->scan({}));
  return {entries, logged};
}

TEST(RocksDb, DamageThatAReadFindsIsNamedAndIsGoneAtTheNextStart) {
  const live::ScratchDir directory;
  write(**open_rocksdb(directory.path(), kTestMemory), {{"a", "a value to be damaged"}});
  damage_files(directory.path());
  {
    const auto disk = *open_rocksdb(directory.path(), kTestMemory);
    std::string value;
    EXPECT_TRUE(mentions(fatal_of([&] { disk->get("a", value); }),
                         {directory.path(), "damaged", "Start again"}));
    EXPECT_TRUE(mentions(fatal_of([&] { disk->scan({}); }), {"damaged"}));
  }
  const auto [entries, logged] = reopen(directory.path());
  EXPECT_EQ(entries, Entries{});
  EXPECT_TRUE(mentions(logged, {"rebuilding the damaged state", directory.path()}));

  write(**open_rocksdb(directory.path(), kTestMemory), {{"b", "kept"}});
  EXPECT_EQ(reopen(directory.path()).first, (Entries{{"b", "kept"}}));
}

TEST(RocksDb, ADatabaseThatCannotBeOpenedForDamageIsReplaced) {
  for (const std::string victim : {"CURRENT", "MANIFEST", ".sst"}) {
    SCOPED_TRACE(victim);
    const live::ScratchDir directory;
    write(**open_rocksdb(directory.path(), kTestMemory), {{"a", "lost"}});
    for (const auto& file : std::filesystem::directory_iterator(directory.path())) {
      if (file.path().filename().string().find(victim) == std::string::npos) continue;
      if (victim == "CURRENT") {
        std::ofstream(file.path()) << "rubbish";
      } else {
        std::filesystem::remove(file.path());
      }
    }
    const auto [entries, logged] = reopen(directory.path());
    EXPECT_EQ(entries, Entries{});
    EXPECT_TRUE(mentions(logged, {"rebuilding the damaged state"}));
  }
}

TEST(RocksDb, ADirectoryThatIsInUseOrCannotBeMadeIsRefused) {
  const live::ScratchDir directory;
  const auto first = *open_rocksdb(directory.path(), kTestMemory);
  EXPECT_TRUE(mentions(open_rocksdb(directory.path(), kTestMemory).error().message,
                       {directory.path(), "no other process"}));
  EXPECT_TRUE(mentions(open_rocksdb(directory.path() + "/CURRENT/db", kTestMemory).error().message,
                       {"cannot create"}));
}

}  // namespace
}  // namespace weir::state
