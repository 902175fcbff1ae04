#include "tests/unit/consistent/database.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

namespace weir::test {
namespace {

Result<Topology> topology_of(const std::function<void(TestDatabase::Parts&)>& wire,
                             const DatabaseOptions& options) {
  Builder builder;
  const Debezium source(
      builder,
      {.prefix = "shop", .tables = {"public.a", "public.b", "public.c"}, .decode = options.decode});
  const auto transactions = source.transactions("txns", options.transactions);
  TestDatabase::Parts parts{builder, transactions, ConsistentTables(transactions, options.tables)};
  wire(parts);
  return builder.build();
}

}  // namespace

SourceRow put(const std::string& table, Number id, Number value) {
  return {.table = table, .op = 'u', .key = id, .after = Row().set("id", id).set("v", value)};
}

SourceRow erase(const std::string& table, Number id) {
  return {.table = table, .op = 'd', .key = id};
}

SourceRow truncate(const std::string& table) { return {.table = table, .op = 't'}; }

NumberTable numbers(const ConsistentTables& tables, const std::string& table) {
  return tables.table<Number>(table, "public." + table).map([](const Row& row) {
    return row.get<Number>("v");
  });
}

TestDatabase::TestDatabase(const std::function<void(Parts&)>& wire, const DatabaseOptions& options)
    : driver_(topology_of(wire, options), options.driver),
      connector_{.dialect = options.dialect, .clock = driver_.now()} {
  driver_.create_topic("shop.transaction", 1);
  for (const char* table : {"a", "b", "c"}) {
    driver_.create_topic(std::string("shop.public.") + table, 3);
  }
}

void TestDatabase::snapshot(std::vector<SourceRow> rows) {
  wait(std::chrono::seconds(5));
  const SourceTransaction now{.previous_commit = lsn_, .time = connector_.clock};
  ++lsn_;
  std::ranges::sort(rows, {}, &SourceRow::table);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    SourceRow& row = rows[i];
    row.op = 'r';
    row.lsn = lsn_;
    row.snapshot = "true";
    if (i == 0 || rows[i - 1].table != row.table) {
      row.snapshot = i == 0 ? "first" : "first_in_data_collection";
    }
    if (i + 1 == rows.size() || rows[i + 1].table != row.table) {
      row.snapshot = i + 1 == rows.size() ? "last" : "last_in_data_collection";
    }
    connector_.loose_row(now, row).write_to(driver_);
  }
  // Each crash starts the settling time again.
  for (std::int64_t restarts = -1; restarts != driver_.restarts();) {
    restarts = driver_.restarts();
    wait(std::chrono::seconds(5));
  }
}

std::vector<KafkaRecord> TestDatabase::prepare(std::vector<SourceRow> rows) {
  connector_.clock = std::max(connector_.clock, driver_.now());
  SourceTransaction transaction{
      .number = ++transactions_, .previous_commit = lsn_, .time = connector_.clock};
  for (SourceRow& row : rows) row.lsn = lsn_ += 8;
  transaction.commit = lsn_ += 8;
  transaction.rows = std::move(rows);
  return connector_.whole(transaction);
}

void TestDatabase::write(const std::vector<KafkaRecord>& records) {
  for (const KafkaRecord& record : records) record.write_to(driver_);
}

CommitNumber TestDatabase::commit(std::vector<SourceRow> rows) {
  write(prepare(std::move(rows)));
  return last_commit();
}

CommitNumber TestDatabase::heartbeat() { return commit({put("heartbeat", 0, 0)}); }

// Each transaction has two markers.
CommitNumber TestDatabase::last_commit() const {
  return {static_cast<std::int64_t>(transactions_) * 2000};
}

void TestDatabase::settle() { wait(Duration::zero()); }

void TestDatabase::wait(Duration time) {
  const Duration behind = std::max(connector_.clock - driver_.now(), Duration::zero());
  if (const Status ran = driver_.advance(behind + time); !ran) {
    throw std::runtime_error(ran.error().message);
  }
  connector_.clock = driver_.now();
}

Cut TestDatabase::cut() {
  settle();
  return driver_.progress().cuts.at(0);
}

Numbers TestDatabase::read(const NumberStore& store, std::optional<CommitNumber> at) {
  settle();
  Numbers rows;
  for (const auto& entry : driver_.scan(store, {.at = at})) rows[entry.key] = entry.value;
  return rows;
}

}  // namespace weir::test
