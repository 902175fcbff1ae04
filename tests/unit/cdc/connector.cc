#include "tests/unit/cdc/connector.h"

#include <fmt/core.h>

namespace weir::test {
namespace {

std::string key_json(std::int64_t key) { return fmt::format(R"({{"id":{}}})", key); }

std::string marked_id(const Connector& connector, const SourceTransaction& transaction,
                      std::uint64_t lsn) {
  const std::string id = connector.id_of(transaction);
  return connector.dialect == Dialect::kPostgres ? fmt::format("{}:{}", id, lsn) : id;
}

std::string source_json(const Connector& connector, const SourceTransaction& transaction,
                        const SourceRow& row) {
  const std::string common = fmt::format(
      R"("version":"3.4.1.Final","name":"shop","ts_ms":{},"snapshot":"{}","table":"{}")",
      transaction.time.time_since_epoch().count(), row.snapshot, row.table);
  if (connector.dialect == Dialect::kPostgres) {
    return fmt::format(
        R"({{{},"connector":"postgresql","db":"shop","schema":"public","txId":{},"lsn":{},)"
        R"("sequence":"[\"{}\",\"{}\"]"}})",
        common, transaction.number, row.lsn, transaction.previous_commit, row.lsn);
  }
  const bool has_gtid = connector.dialect == Dialect::kMysqlGtid;
  return fmt::format(R"({{{},"connector":"mysql","db":"public","server_id":1,"gtid":{},)"
                     R"("file":"binlog.000001","pos":{},"row":0}})",
                     common, has_gtid ? '"' + connector.id_of(transaction) + '"' : "null", row.lsn);
}

KafkaRecord change(Connector& connector, const SourceTransaction& transaction, const SourceRow& row,
                   const std::string& block) {
  KafkaRecord record{.topic = "shop.public." + row.table,
                     .partition = static_cast<std::int32_t>(row.key.value_or(0) % 3),
                     .time = connector.clock += Duration(1)};
  if (row.key) record.key = key_json(*row.key);
  record.value = fmt::format(
      R"({{"before":{},"after":{},"source":{},"transaction":{},"op":"{}","ts_ms":{}}})",
      row.op == 'd' ? record.key.value_or("null") : "null",
      row.after.empty() ? "null" : row.after.to_json(), source_json(connector, transaction, row),
      block, row.op, record.time.time_since_epoch().count());
  if (!connector.run_id.empty()) {
    record.headers.emplace_back("__debezium.context.runId", connector.run_id);
  }
  if (row.other_key) {
    record.headers.emplace_back(row.op == 'd' ? "__debezium.newkey" : "__debezium.oldkey",
                                key_json(*row.other_key));
  }
  return record;
}

KafkaRecord marker(Connector& connector, const std::string& id, Timestamp time,
                   const std::string& rest) {
  return {.topic = "shop.transaction",
          .key = fmt::format(R"({{"id":"{}"}})", id),
          .value = fmt::format(R"({{"id":"{}","ts_ms":{},{}}})", id,
                               time.time_since_epoch().count(), rest),
          .time = connector.clock += Duration(1)};
}

std::int64_t total_of(const std::map<std::string, std::int64_t>& counts) {
  std::int64_t total = 0;
  for (const auto& [table, count] : counts) total += count;
  return total;
}

}  // namespace

void KafkaRecord::write_to(TestDriver& driver) const {
  std::vector<Header> views;
  views.reserve(headers.size());
  for (const auto& [name, text] : headers) views.push_back({name, text});
  driver.write_raw(topic, {.key = key, .value = value, .time = time, .headers = views},
                   Partition{partition});
}

std::string Connector::id_of(const SourceTransaction& transaction) const {
  if (dialect == Dialect::kPostgres) return std::to_string(transaction.number);
  if (dialect == Dialect::kMysqlFile) {
    return fmt::format("file=binlog.000001,pos={}", transaction.previous_commit);
  }
  return fmt::format("3e11fa47-71ca-11e1-9e33-c80aa9429562:{}", transaction.number);
}

KafkaRecord Connector::begin(const SourceTransaction& transaction) {
  counts.clear();
  const std::uint64_t lsn =
      transaction.rows.empty() ? transaction.previous_commit : transaction.rows.front().lsn;
  return marker(*this, marked_id(*this, transaction, lsn), transaction.time,
                R"("status":"BEGIN","event_count":null,"data_collections":null)");
}

KafkaRecord Connector::row(const SourceTransaction& transaction, const SourceRow& row) {
  const std::int64_t in_table = ++counts[row.table];
  return change(*this, transaction, row,
                fmt::format(R"({{"id":"{}","total_order":{},"data_collection_order":{}}})",
                            marked_id(*this, transaction, row.lsn), total_of(counts), in_table));
}

KafkaRecord Connector::end(const SourceTransaction& transaction) {
  std::string tables;
  for (const auto& [table, count] : counts) {
    tables += fmt::format(R"({}{{"data_collection":"public.{}","event_count":{}}})",
                          tables.empty() ? "" : ",", table, count);
  }
  return marker(*this, marked_id(*this, transaction, transaction.commit), transaction.time,
                fmt::format(R"("status":"END","event_count":{},"data_collections":[{}])",
                            total_of(counts), tables));
}

KafkaRecord Connector::loose_row(const SourceTransaction& at, const SourceRow& row) {
  return change(*this, at, row, "null");
}

std::vector<KafkaRecord> Connector::whole(const SourceTransaction& transaction) {
  std::vector<KafkaRecord> records = {begin(transaction)};
  for (const SourceRow& each : transaction.rows) records.push_back(row(transaction, each));
  records.push_back(end(transaction));
  return records;
}

}  // namespace weir::test
