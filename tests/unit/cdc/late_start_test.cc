// Starting on topics that retention has trimmed.
#include <filesystem>
#include <fstream>
#include <map>
#include <unistd.h>
#include <utility>

#include "tests/unit/cdc/scenario.h"

namespace weir::test {
namespace {

class LateStart : public Scenario, public testing::WithParamInterface<CommitOrder> {
 protected:
  LateStart() {
    assembly_.options = {.order = GetParam(), .partitions = 1};
    assembly_.driver = {.seed = 1, .steps_between_crashes = 10};
  }

  void send(const std::vector<KafkaRecord>& records) {
    sent_.insert(sent_.end(), records.begin(), records.end());
  }

  /// Loads what was sent, less the first so many records of partition 0 of each topic.
  void load_trimmed(const std::map<std::string, std::int64_t>& trimmed) {
    const std::filesystem::path path =
        std::filesystem::path(testing::TempDir()) / ("weir-late-start-" + std::to_string(getpid()));
    std::ofstream capture(path);
    std::map<std::pair<std::string, std::int32_t>, std::int64_t> ends;
    for (const KafkaRecord& record : sent_) {
      const std::int64_t offset = ends[{record.topic, record.partition}]++;
      const auto start = trimmed.find(record.topic);
      if (record.partition == 0 && start != trimmed.end() && offset < start->second) continue;
      capture << Row()
                     .set("topic", record.topic)
                     .set("partition", record.partition)
                     .set("offset", offset)
                     .set("ts", record.time.time_since_epoch().count())
                     .set("key", record.key)
                     .set("payload", record.value)
                     .to_json()
              << '\n';
    }
    capture.close();
    weir()->load_capture(path);
    std::filesystem::remove(path);
  }

 private:
  std::vector<KafkaRecord> sent_;
};

INSTANTIATE_TEST_SUITE_P(Order, LateStart, testing::Values(CommitOrder::kStrict, CommitOrder::kAny),
                         [](const auto& info) { return info.index == 0 ? "Strict" : "Any"; });

TEST_P(LateStart, BeginsAtTheFirstCompleteTransaction) {
  send(records({insert(3), insert(1)}));
  send(records({insert(6), insert(9)}));
  send(records({insert(12), insert(2)}));
  load_trimmed({{"shop.public.orders", 2}});
  EXPECT_EQ(finish(), "");
  const std::vector<TransactionChunk> delivered = weir().transactions();
  ASSERT_EQ(delivered.size(), 1U);
  EXPECT_EQ(outline(delivered[0]), "insert:12 insert:2");
  EXPECT_EQ(delivered[0].state, TableState::kPartial);
}

TEST_P(LateStart, DropsRowsWhoseMarkersAreGone) {
  for (std::int64_t key = 1; key <= 4; ++key) send(records({insert(key)}));
  load_trimmed({{"shop.transaction", 5}});
  EXPECT_EQ(finish(), "");
  EXPECT_EQ(weir().ids(), (Ids{"3", "4"}));
}

TEST_P(LateStart, DoesNotTrustASnapshotThatWasTrimmed) {
  send(loose({snapshot_row(3, "first"), snapshot_row(6, "true"), snapshot_row(1, "last")}));
  load_trimmed({{"shop.public.orders", 1}});
  EXPECT_EQ(finish(), "");
  EXPECT_EQ(weir().transactions().at(0).state, TableState::kPartial);
}

TEST_P(LateStart, ExcusesNothingThatWasWrittenAfterTheTrim) {
  send(records({insert(3)}));
  send(records({insert(6)}));
  std::vector<KafkaRecord> damaged = records({insert(9), insert(12)});
  damaged.erase(damaged.begin() + 1);
  send(damaged);
  load_trimmed({{"shop.public.orders", 1}});
  EXPECT_TRUE(mentions(finish(), "transaction 3 lacks 1 of its 2 changes"));
  EXPECT_EQ(weir().ids(), Ids{"2"});
}

}  // namespace
}  // namespace weir::test
