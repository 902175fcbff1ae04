#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "bench/cdc/schemas.h"
#include "bench/cdc/shop.h"
#include "bench/harness/topics.h"
#include "engine/log/partitioner.h"

namespace weir::bench {
namespace {

constexpr std::int32_t kPartitionsPerTable = 8;
constexpr std::array<std::string_view, 2> kTables{"orders", "order_items"};

std::string with_schema(std::string_view schema, const std::string& payload) {
  return fmt::format(R"({{"schema":{},"payload":{}}})", schema, payload);
}

/// Writes one transaction after another, as the connector would.
class Connector {
 public:
  Connector(const std::string& brokers, std::string prefix)
      : topics_(brokers), prefix_(std::move(prefix)) {
    topics_.create(prefix_ + ".transaction", 1);
    for (const std::string_view table : kTables)
      topics_.create(topic_of(table), kPartitionsPerTable);
  }

  /// One row in four is an order, and the others are its items.
  void transact(std::int64_t first_row, std::int64_t rows) {
    ++xid_;
    ++commit_millis_;
    mark("BEGIN", "null", "null");
    std::array<std::int64_t, kTables.size()> counts{};
    for (std::int64_t index = 0; index < rows; ++index) {
      const std::size_t table = index % 4 == 0 ? 0 : 1;
      update(kTables.at(table), first_row + index, index + 1, ++counts.at(table));
    }
    std::string collections;
    for (std::size_t table = 0; table < kTables.size() && counts.at(table) > 0; ++table) {
      collections += fmt::format(R"({}{{"data_collection":"public.{}","event_count":{}}})",
                                 table == 0 ? "" : ",", kTables.at(table), counts.at(table));
    }
    lsn_ += kBytesPerChange;
    mark("END", std::to_string(rows), "[" + collections + "]");
    last_commit_lsn_ = lsn_;
  }

  void flush() { topics_.flush(); }

 private:
  static constexpr std::int64_t kBytesPerChange = 120;

  std::string topic_of(std::string_view table) const {
    return fmt::format("{}.public.{}", prefix_, table);
  }

  /// Rises as records are written, and is never before the commit.
  std::int64_t next_millis() { return commit_millis_ + (++written_ / 25); }

  void mark(std::string_view status, const std::string& count, const std::string& collections) {
    const std::string key =
        with_schema(kMarkerKeySchema, fmt::format(R"({{"id":"{}:{}"}})", xid_, lsn_));
    const std::string value = with_schema(
        kMarkerSchema,
        fmt::format(
            R"({{"status":"{}","id":"{}:{}","event_count":{},"data_collections":{},"ts_ms":{}}})",
            status, xid_, lsn_, count, collections, commit_millis_));
    topics_.write({prefix_ + ".transaction", {0}},
                  {key, value, Timestamp{Duration{next_millis()}}});
  }

  void update(std::string_view table, std::int64_t row, std::int64_t in_transaction,
              std::int64_t in_table) {
    static constexpr std::array<Header, 4> kHeaders{
        {{"__debezium.context.connectorLogicalName", "shop"},
         {"__debezium.context.taskId", "0"},
         {"__debezium.context.connectorName", "postgresql"},
         {"__debezium.context.runId", "01a2ade5-473d-76b6-8405-57370bc4d810"}}};
    const std::int64_t millis = next_millis();
    const std::string key = with_schema(kRowKeySchema, fmt::format(R"({{"id":{}}})", row));
    const std::string payload = fmt::format(
        R"({{"before":null,"after":{{"id":{0},"customer_id":{1},"status":"placed","total":"ALI8",)"
        R"("note":null}},"source":{{"version":"3.7.1.Final","connector":"postgresql","name":"{2}",)"
        R"("ts_ms":{3},"snapshot":"false","db":"shop","sequence":"[\"{4}\",\"{5}\"]",)"
        R"("ts_us":{3}000,"ts_ns":{3}000000,"schema":"public","table":"{6}","txId":{7},"lsn":{5},)"
        R"("xmin":null,"origin":null,"origin_lsn":null}},"transaction":{{"id":"{7}:{5}",)"
        R"("total_order":{8},"data_collection_order":{9}}},"op":"u","ts_ms":{10},)"
        R"("ts_us":{10}000,"ts_ns":{10}000000}})",
        row, row * 7919 % 100'003, prefix_, commit_millis_, last_commit_lsn_, lsn_, table, xid_,
        in_transaction, in_table, millis);
    const std::string value = with_schema(kRowSchema, payload);
    topics_.write({topic_of(table), log::partition_of(key, kPartitionsPerTable)},
                  {key, value, Timestamp{Duration{millis}}, kHeaders});
    lsn_ += kBytesPerChange;
  }

  Topics topics_;
  std::string prefix_;
  std::int64_t xid_ = kFirstXid - 1;
  std::int64_t lsn_ = 26'000'000;
  std::int64_t last_commit_lsn_ = lsn_;
  std::int64_t commit_millis_ = 1'700'000'000'000;
  std::int64_t written_ = 0;
};

}  // namespace

void publish(const Shop& shop, const std::string& brokers) {
  Connector connector{brokers, shop.prefix};
  for (std::int64_t row = 0; row < shop.rows; row += shop.rows_per_transaction) {
    connector.transact(row, std::min(shop.rows_per_transaction, shop.rows - row));
  }
  connector.flush();
}

}  // namespace weir::bench
