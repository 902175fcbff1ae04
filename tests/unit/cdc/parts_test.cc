// The parts of assembly on their own, for what a whole run cannot show: what they cost the store.
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/debezium.h>

#include "operators/cdc/assembly/ledger.h"
#include "operators/cdc/assembly/refill.h"
#include "operators/cdc/assembly/repeats.h"
#include "operators/cdc/assembly/topics.h"

namespace weir::cdc {
namespace {

using namespace std::chrono_literals;

struct CountingStore final : Store {
  NullableBytes get(Bytes key) override {
    ++calls;
    const auto found = entries.find(key);
    return found == entries.end() ? NullableBytes() : found->second;
  }
  void put(Bytes key, Bytes value) override {
    ++calls;
    entries[std::string(key)] = value;
  }
  void erase(Bytes key) override {
    ++calls;
    entries.erase(std::string(key));
  }
  void scan(const KeyRange& /*range*/, Visitor /*visit*/) override { ADD_FAILURE() << "a scan"; }

  std::map<std::string, std::string, std::less<>> entries;
  std::int64_t calls = 0;
};

void add_row(Ledger& ledger, std::uint64_t lsn) {
  OpenTransaction* found = ledger.find("t1");
  ledger.add_row(found != nullptr ? *found : ledger.open("t1"),
                 {.order = {.spot = {.offset = lsn}}},
                 {.table = "public.orders", .after = Row().set("id", lsn)});
}

TEST(Ledger, ATransactionBetweenTwoCommitsNeverTouchesTheStore) {
  CountingStore store;
  Ledger ledger(store, 0);
  store.calls = 0;
  add_row(ledger, 1);
  ledger.close(*ledger.find("t1"));
  ledger.flush("");
  EXPECT_EQ(store.calls, 0);
}

TEST(Ledger, ALargeTransactionCostsBlocksNotRowsAndLeavesNothing) {
  constexpr std::uint64_t kRows = 12'000;
  CountingStore store;
  Ledger ledger(store, 1U << 30U);
  // Three partitions, each far behind the one before, and a commit every 900 rows.
  for (std::uint64_t step = 0; step < kRows / 3 + 2000; ++step) {
    for (std::uint64_t partition = 0; partition < 3; ++partition) {
      const std::uint64_t index = step - partition * 1000;
      if (index < kRows / 3) add_row(ledger, index * 3 + partition);
    }
    if (step % 300 == 0) ledger.flush("");
  }
  OpenTransaction& transaction = *ledger.find("t1");
  EXPECT_LE(transaction.spill.piles.size(), 3U);

  const std::uint64_t spilled = ledger.spilled_bytes();
  std::uint64_t next = 0;
  for (const auto reader = ledger.read(transaction); reader->next(); ++next) {
    ASSERT_EQ(reader->group_start().spot.offset, next);
    ledger.erase_passed(transaction, *reader);
  }
  EXPECT_EQ(next, kRows);
  EXPECT_LT(ledger.spilled_bytes(), spilled / 4);
  ledger.close(transaction);
  ledger.flush("");
  EXPECT_LT(store.calls, 300);
  EXPECT_EQ(ledger.spilled_bytes(), 0U);
  EXPECT_EQ(store.entries.size(), 1U);
}

TEST(Ledger, GoesOnFromItsLastCommitOnceTheQuotaIsRaised) {
  CountingStore store;
  Ledger small(store, 1000);
  add_row(small, 0);
  small.flush("");
  CountingStore committed = store;
  for (std::uint64_t lsn = 1; lsn < 100; ++lsn) add_row(small, lsn);
  EXPECT_THROW(small.flush(""), Fatal);

  Ledger large(committed, 100'000);
  for (std::uint64_t lsn = 1; lsn < 100; ++lsn) add_row(large, lsn);
  large.flush("");
  std::uint64_t rows = 0;
  for (const auto reader = large.read(*large.find("t1")); reader->next();) ++rows;
  EXPECT_EQ(rows, 100U);
}

TEST(Refill, CostsATableOfSmallRowsNothing) {
  CountingStore store;
  Refill refill(store);
  store.calls = 0;
  for (const ChangeKind kind : {ChangeKind::kInsert, ChangeKind::kUpdate, ChangeKind::kDelete}) {
    Change change{.table = "public.orders", .kind = kind, .key = Row().set("id", 1)};
    refill.apply(change, 200);
  }
  refill.save();
  EXPECT_EQ(store.calls, 0);
}

TEST(FinishedSet, RemembersABoundedNumberAcrossRestarts) {
  CountingStore store;
  for (std::int64_t batch = 0; batch < 100; ++batch) {
    FinishedSet finished(store, 100);
    for (std::int64_t i = batch * 10; i < batch * 10 + 10; ++i) {
      finished.add(std::to_string(i), Timestamp(Duration(i)), {});
    }
    finished.flush();
  }
  const FinishedSet finished(store, 100);
  EXPECT_TRUE(finished.contains("900", Timestamp(900ms)));
  EXPECT_FALSE(finished.contains("900", Timestamp(901ms)));
  EXPECT_FALSE(finished.contains("800", Timestamp(800ms)));
  EXPECT_FALSE(finished.remembers(Timestamp(800ms)));
  EXPECT_LE(store.entries.size(), 6U);
}

Marker end(std::string id, Duration time, std::optional<std::uint64_t> lsn = {}) {
  return {.id = std::move(id), .lsn = lsn, .time = Timestamp(time), .count = 1, .tables = {}};
}

TEST(EndOrder, TakesGtidsOutOfOrderAndFromSeveralServers) {
  EndOrder order;
  for (const char* id : {"a:1", "a:3", "a:2", "b:1", "0-1-7", "a:4"}) {
    EXPECT_EQ(order.admit(end(id, 1s), 0), EndOrder::Kind::kNew) << id;
  }
  for (const char* id : {"a:2", "a:3", "b:1", "0-1-7"}) {
    EXPECT_EQ(order.admit(end(id, 1s), 0), EndOrder::Kind::kSeen) << id;
  }
}

TEST(EndOrder, StaysSmallHoweverManyGapsGtidsHave) {
  EndOrder order;
  for (int i = 0; i < 10'000; i += 2) order.admit(end("a:" + std::to_string(i), 1s), 0);
  EXPECT_LT(wire::encode(order).size(), 200U);
  EXPECT_EQ(order.admit(end("a:2", 1s), 0), EndOrder::Kind::kSeen);
}

TEST(EndOrder, ComparesBinlogFilesAsNumbers) {
  EndOrder order;
  order.admit(end("file=binlog.999999,pos=900", 1s), 0);
  EXPECT_EQ(order.admit(end("file=binlog.1000000,pos=4", 2s), 0), EndOrder::Kind::kNew);
  EXPECT_EQ(order.admit(end("file=binlog.999999,pos=900", 1s), 0), EndOrder::Kind::kSeen);
}

TEST(EndOrder, AcceptsOneFallForEachRaiseOfTheEpoch) {
  EndOrder order;
  order.admit(end("9", 1s, 900), 0);
  EXPECT_THROW(order.admit(end("5", 2s, 500), 0), Fatal);
  EXPECT_EQ(order.admit(end("5", 2s, 500), 1), EndOrder::Kind::kNew);
  EXPECT_THROW(order.admit(end("3", 3s, 300), 1), Fatal);
}

std::string complaint(const std::vector<TopicInfo>& topics) {
  const Status status =
      ConnectorTopics({.prefix = "shop"}).check_markers(topics, CommitOrder::kAny);
  return status ? "" : status.error().message;
}

TEST(ConnectorTopics, ExplainsAWrongPrefixAndMissingMarkers) {
  EXPECT_TRUE(complaint({{"shops.transaction", 1}}).ends_with("There are topics under: shops"));
  EXPECT_NE(complaint({{"shop.public.orders", 3}}).find("provide.transaction.metadata=true"),
            std::string::npos);
  EXPECT_EQ(complaint({{"shop.transaction", 3}}), "");
}

TEST(ConnectorTopics, NamesTopicsAsDebeziumDoes) {
  const ConnectorTopics topics({.prefix = "shop", .tables = {"public.größe der ware"}});
  EXPECT_TRUE(topics.reads_rows_from("shop.public.gr__e_der_ware"));
  EXPECT_FALSE(topics.reads_rows_from("shop.public.orders"));
  EXPECT_FALSE(topics.reads_rows_from("shop.message"));
}

TEST(Discover, FindsTheOneConnectorAndItsTables) {
  std::vector<TopicInfo> topics = {{"__debezium-heartbeat.eu.shop", 1},
                                   {"eu.shop", 1},
                                   {"eu.shop.message", 1},
                                   {"eu.shop.public.transaction", 3},
                                   {"eu.shop.transaction", 1}};
  const Result<DebeziumOptions> found = Debezium::discover(topics);
  ASSERT_TRUE(found.ok());
  EXPECT_EQ(found->prefix, "eu.shop");
  EXPECT_EQ(found->tables, std::vector<std::string>{"public.transaction"});
  EXPECT_TRUE(found->messages);

  topics.push_back({"crm.transaction", 1});
  EXPECT_TRUE(Debezium::discover(topics).error().message.ends_with("crm, eu.shop"));
  EXPECT_TRUE(Debezium::discover(topics, "crm").ok());
}

TEST(ChunkCodec, KeepsEverythingAndRefusesWhatItDidNotWrite) {
  const TransactionChunk chunk{.id = "779",
                               .commit = {5000},
                               .source_time = Instant(-1us),
                               .state = TableState::kDegraded,
                               .preceding = 3,
                               .first = false,
                               .changes = {{.table = "public.orders", .key = Row().set("id", 1)}}};
  using ChunkCodec = Codec<TransactionChunk>;
  std::string bytes;
  ChunkCodec::encode(chunk, bytes);
  EXPECT_TRUE(ChunkCodec::decode(bytes) == chunk);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_THROW(ChunkCodec::decode(Bytes(bytes).substr(0, size)), BadRecord) << size;
  }
  ++bytes.front();
  EXPECT_THROW(ChunkCodec::decode(bytes), Fatal);
}

}  // namespace
}  // namespace weir::cdc
