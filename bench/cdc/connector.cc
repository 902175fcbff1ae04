#include "bench/cdc/connector.h"

#include <array>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <weir/decimal.h>

#include "bench/cdc/schemas.h"
#include "engine/log/partitioner.h"

namespace weir::bench {
namespace {

constexpr std::int32_t kPartitionsPerTable = 8;
constexpr std::int64_t kBytesPerChange = 120;

std::string with_schema(std::string_view schema, const std::string& payload) {
  return fmt::format(R"({{"schema":{},"payload":{}}})", schema, payload);
}

std::string field_of(const TableShape::Column& column) {
  constexpr std::array<std::string_view, 4> kTypes{
      R"("int32","optional":false)", R"("string","optional":false)", R"("string","optional":true)",
      R"("bytes","optional":false,"name":"org.apache.kafka.connect.data.Decimal","version":1,)"
      R"("parameters":{"scale":"2","connect.decimal.precision":"12"})"};
  return fmt::format(R"({{"type":{},"field":"{}"}})",
                     kTypes.at(static_cast<std::size_t>(column.type)), column.name);
}

std::string key_schema_of(const TableShape& table) {
  return fmt::format(
      R"({{"type":"struct","fields":[{}],"optional":false,"name":"shop.public.{}.Key"}})",
      field_of(table.columns.front()), table.name);
}

std::string schema_of(const TableShape& table) {
  std::string fields;
  for (const auto& column : table.columns) fields += (fields.empty() ? "" : ",") + field_of(column);
  const std::string row =
      fmt::format(R"("type":"struct","fields":[{}],"optional":true,"name":"shop.public.{}.Value")",
                  fields, table.name);
  return fmt::format(
      R"({{"type":"struct","fields":[{{{0},"field":"before"}},{{{0},"field":"after"}},{1}],)"
      R"("optional":false,"name":"shop.public.{2}.Envelope","version":2}})",
      row, kEnvelopeFields, table.name);
}

}  // namespace

TableShape orders_shape(const std::string& name) {
  using enum ColumnType;
  return {name,
          {{"id"}, {"customer_id"}, {"status", kText}, {"total", kMoney}, {"note", kOptionalText}}};
}

std::string money(std::int64_t cents) {
  return '"' + absl::Base64Escape(std::string(Decimal(cents, 2).unscaled())) + '"';
}

Connector::Connector(const std::string& brokers, std::string prefix,
                     const std::vector<TableShape>& tables)
    : topics_(brokers), prefix_(std::move(prefix)) {
  topics_.create(prefix_ + ".transaction", 1);
  for (const TableShape& table : tables) {
    tables_.push_back(
        {table.name, prefix_ + ".public." + table.name, key_schema_of(table), schema_of(table)});
    topics_.create(tables_.back().topic, kPartitionsPerTable);
  }
}

void Connector::begin() {
  ++xid_;
  ++commit_millis_;
  mark("BEGIN", "null", "null");
}

void Connector::change(std::size_t table, char op, std::int64_t id, std::string_view columns,
                       int copies) {
  static constexpr std::array<Header, 4> kHeaders{
      {{"__debezium.context.connectorLogicalName", "shop"},
       {"__debezium.context.taskId", "0"},
       {"__debezium.context.connectorName", "postgresql"},
       {"__debezium.context.runId", "01a2ade5-473d-76b6-8405-57370bc4d810"}}};
  Table& to = tables_.at(table);
  ++changes_;
  ++to.changes;
  const std::string key = with_schema(to.key_schema, fmt::format(R"({{"id":{}}})", id));
  const std::string payload = fmt::format(
      R"({{"before":null,"after":{{"id":{0},{1}}},)"
      R"("source":{{"version":"3.7.1.Final","connector":"postgresql","name":"{2}",)"
      R"("ts_ms":{3},"snapshot":"false","db":"shop","sequence":"[\"{4}\",\"{5}\"]",)"
      R"("ts_us":{3}000,"ts_ns":{3}000000,"schema":"public","table":"{6}","txId":{7},"lsn":{5},)"
      R"("xmin":null,"origin":null,"origin_lsn":null}},"transaction":{{"id":"{7}:{5}",)"
      R"("total_order":{8},"data_collection_order":{9}}},"op":"{11}","ts_ms":{10},)"
      R"("ts_us":{10}000,"ts_ns":{10}000000}})",
      id, columns, prefix_, commit_millis_, last_commit_lsn_, lsn_, to.name, xid_, changes_,
      to.changes, now().time_since_epoch().count(), op);
  const std::string value = with_schema(to.schema, payload);
  while (copies-- > 0) {
    topics_.write({to.topic, log::partition_of(key, kPartitionsPerTable)},
                  {key, value, now(), kHeaders});
  }
  lsn_ += kBytesPerChange;
}

void Connector::end() {
  std::string collections;
  for (Table& table : tables_) {
    if (table.changes == 0) continue;
    collections +=
        fmt::format(R"({}{{"data_collection":"public.{}","event_count":{}}})",
                    collections.empty() ? "" : ",", table.name, std::exchange(table.changes, 0));
  }
  lsn_ += kBytesPerChange;
  mark("END", std::to_string(changes_), "[" + collections + "]");
  last_commit_lsn_ = lsn_;
  commit_millis_ = now().time_since_epoch().count();
  changes_ = 0;
}

// The connector writes 25 rows in a millisecond, from the commit on.
Timestamp Connector::now() const { return Timestamp{Duration{commit_millis_ + (changes_ / 25)}}; }

void Connector::mark(std::string_view status, const std::string& count,
                     const std::string& collections) {
  const std::string key =
      with_schema(kMarkerKeySchema, fmt::format(R"({{"id":"{}:{}"}})", xid_, lsn_));
  const std::string value = with_schema(
      kMarkerSchema,
      fmt::format(
          R"({{"status":"{}","id":"{}:{}","event_count":{},"data_collections":{},"ts_ms":{}}})",
          status, xid_, lsn_, count, collections, commit_millis_));
  topics_.write({prefix_ + ".transaction", {0}}, {key, value, now()});
}

}  // namespace weir::bench
