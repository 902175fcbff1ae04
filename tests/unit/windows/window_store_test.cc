#include <chrono>
#include <cstdint>
#include <string>

#include <weir/window_store.h>

#include "tests/unit/windows/helpers.h"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

constexpr WindowStore<std::string, std::string> kVisits{.name = "visits", .retention = 100ms};
constexpr SessionStore<std::string, std::string> kStays{.name = "stays", .retention = 100ms};
constexpr Window kAlways{Timestamp::min(), Timestamp::max()};

/// Keeps each value for the 10 ms from its time. A value "?" asks for the keys with that prefix, a
/// "!" for that key's windows in the last 20 ms, and a tombstone erases.
template <const auto& Declared>
class Keeper : public Processor<std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const Text& record) override {
    const Window window{record.time, record.time + 10ms};
    const auto tell = [&](const std::string& key, Window found, const std::string& value) {
      const std::string where = key + "@" + ms(found.start);
      forward(record.with(&where, &value));
      return true;
    };
    if (record.value == nullptr) {
      kept_.erase(*record.key, window);
    } else if (*record.value == "?") {
      kept_.scan(KeyRange::with_prefix(*record.key), kAlways, tell);
    } else if (*record.value == "!") {
      kept_.scan_key(*record.key, {record.time - 20ms, record.time}, tell);
    } else {
      kept_.put(*record.key, window, kept_.get(*record.key, window).value_or("") + *record.value);
    }
  }

 private:
  WindowHandle<std::string, std::string> kept_ = store(Declared);
};

template <const auto& Declared>
Result<Topology> keeping() {
  Builder builder;
  builder.stream(kIn).process<Keeper<Declared>>({.stores = {Declared}}).to(kOut);
  return builder.build();
}

Strings found_in(TestDriver& driver, const StoreSelection& selection) {
  Strings lines;
  for (const auto& entry : driver.scan(kVisits, selection)) {
    lines.push_back(entry.key + "@" + ms(entry.window->start) + "-" + ms(entry.window->end));
  }
  return lines;
}

TEST(WindowStore, ScansByPrefixAndByStart) {
  TestDriver driver(keeping<kVisits>(), {.partitions = 1});
  const std::string zero("a\0", 2);
  for (const int time : {9, 10, 30, 31}) driver.write(kIn, "a", "x", at(time));
  for (const std::string& key : Strings{zero, "ab", "b"}) driver.write(kIn, key, "y", at(20));
  driver.write(kIn, "a", "z", at(10));
  driver.write(kIn, "a", "!", at(30));
  EXPECT_EQ(pairs(driver), (Strings{"a@10=xz", "a@30=x"}));

  driver.write(kIn, "a", std::nullopt, at(30));
  driver.write(kIn, "a", "?", at(31));
  EXPECT_EQ(pairs(driver), (Strings{"a@9=x", "a@10=xz", "a@31=x", zero + "@20=y", "ab@20=y"}));
  EXPECT_EQ(found_in(driver, {.keys = {"a", "b", true}, .during = {at(10), at(20)}}),
            (Strings{"ab@20-30", zero + "@20-30", "a@10-20"}));
}

TEST(SessionStore, FindsSessionsThatOverlap) {
  TestDriver driver(keeping<kStays>(), {.partitions = 1});
  for (const int time : {19, 20, 50, 51}) driver.write(kIn, "a", "x", at(time));
  driver.write(kIn, "a", "!", at(50));
  EXPECT_EQ(pairs(driver), (Strings{"a@20=x", "a@50=x"}));
}

TEST(WindowStore, ForgetsAWindowAfterItsRetentionAndRefusesIt) {
  TestDriver driver(keeping<kVisits>(), {.partitions = 1});
  driver.write(kIn, "a", "x", at(0));
  driver.write(kIn, "a", "?", at(110));
  EXPECT_EQ(pairs(driver), Strings{"a@0=x"});

  driver.lose_disk_and_restart();
  driver.write(kIn, "a", "?", at(111));
  driver.write(kIn, "a", "late", at(0));
  EXPECT_EQ(pairs(driver), Strings{});
  EXPECT_EQ(found_in(driver, {}), Strings{});
  EXPECT_EQ(driver.progress().counts.drops.at("late"), 1);
  EXPECT_EQ(Changelog("visits").live_keys(driver), 0);
}

}  // namespace
}  // namespace weir::test
