// What a topology can do with the streams that Debezium gives it.
#include <stdexcept>

#include "tests/unit/cdc/scenario.h"

namespace weir::test {
namespace {

constexpr Topic<std::string, std::string> kOut{"out"};

class Dsl : public Scenario {
 protected:
  static void write_to(TestDriver& driver, const std::vector<KafkaRecord>& records) {
    driver.create_topic("shop.transaction", 1);
    driver.create_topic(kOut.name, 1);
    for (const KafkaRecord& record : records) record.write_to(driver);
  }

  static Ids values(TestDriver& driver) {
    Ids values;
    for (const auto& record : driver.read(kOut)) values.push_back(record.value.value_or(""));
    return values;
  }

  Builder builder_;
  Debezium database_{builder_, {.prefix = "shop"}};
};

TEST_F(Dsl, AChunkThatMakesACallbackThrowIsDeadLettered) {
  database_.transactions("txns")
      .map([](const TransactionChunk& chunk) {
        return chunk.id != "2" ? chunk.id : throw std::runtime_error("not this one");
      })
      .to(kOut);
  TestDriver driver(builder_.build(), {.config = {.on_bad_record = BadRecordPolicy::kDeadLetter}});
  for (std::int64_t key = 1; key <= 3; ++key) write_to(driver, records({insert(key)}));
  EXPECT_EQ(values(driver), (Ids{"1", "3"}));

  const auto letters = driver.read(Topic<std::string, TransactionChunk>{"weir.test.dead-letters"});
  ASSERT_EQ(letters.size(), 1U);
  EXPECT_EQ(outline(letters[0].value.value_or(TransactionChunk())), "insert:2");
}

class Witness final : public Processor<std::string, TransactionChunk, std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const InputRecord& record) override { say("chunk", record.value->commit); }
  void on_frontier(CommitNumber frontier) override { say("frontier", frontier); }

 private:
  void say(const std::string& what, CommitNumber commit) {
    const std::string text = what + " " + std::to_string(commit.value);
    forward({.key = &what, .value = &text});
  }
};

TEST_F(Dsl, TheFrontierFollowsTheLastChunkAndPassesEmptyTransactions) {
  database_.transactions("txns", {.chunk_rows = 1}).process<Witness>().to(kOut);
  TestDriver driver(builder_.build());
  write_to(driver, records({insert(1), insert(2)}));
  EXPECT_EQ(values(driver), (Ids{"chunk 2000", "chunk 2000", "frontier 2000"}));
  write_to(driver, records({}));
  EXPECT_EQ(values(driver), Ids{"frontier 4000"});
}

TEST_F(Dsl, ChangesNeedNoMarkersAndKeepRepeats) {
  database_.changes()
      .map([](const Row& key, const Change& change) { return change.table + key.to_json(); })
      .with_key([](const std::string& text) { return text; })
      .to(kOut);
  TestDriver driver(builder_.build());
  for (const KafkaRecord& record : loose({insert(1), insert(1)})) record.write_to(driver);
  EXPECT_EQ(values(driver), (Ids{R"(public.orders{"id":1})", R"(public.orders{"id":1})"}));
}

TEST_F(Dsl, MistakesInTheOptionsAreReportedTogether) {
  Debezium(builder_, {.tables = {"orders"}}).transactions("txns", {.chunk_rows = 0});
  const Result<Topology> topology = builder_.build();
  ASSERT_FALSE(topology.ok());
  for (const char* part : {"needs a prefix", "as in public.orders", "chunk_rows", "dsl_test.cc"}) {
    EXPECT_TRUE(mentions(topology.error().message, part));
  }
}

}  // namespace
}  // namespace weir::test
