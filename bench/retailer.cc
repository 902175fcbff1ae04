// The topology of examples/retailer reads the inserts of a table's rows, and then one update of
// them all. Times run from the start until the revenue has the last. The targets are meant for
// --records 18000000.
#include "examples/retailer/retailer.h"

#include <chrono>
#include <filesystem>
#include <map>
#include <thread>

#include <absl/strings/escaping.h>
#include <fmt/compile.h>
#include <fmt/format.h>

#include <weir/application.h>
#include <weir/query.h>

#include "bench/cdc/connector.h"
#include "bench/cdc/schemas.h"
#include "bench/harness/workload.h"
#include "engine/log/partitioner.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using Revenue = std::map<Date, Decimal>;

constexpr std::int32_t kPartitions = 4;
constexpr std::int64_t kRaise = 7;

// Each order has a header, whose line number is null, and two lines.
std::int64_t day_of(std::int64_t row) { return 20'000 + (row / 3 % 365); }
std::int64_t cents_of(std::int64_t row) { return 100 + (row * 7919 % 99'991); }

std::string key_columns(std::int64_t row) {
  return fmt::format(FMT_COMPILE(R"("order_id":{},"line_no":{})"), row / 3,
                     row % 3 == 0 ? "null" : std::to_string(row % 3));
}

std::string image_of(std::int64_t row, std::int64_t raise) {
  return fmt::format(FMT_COMPILE(R"({{{},"day":{},"amount":{},"channel":"web"}})"),
                     key_columns(row), day_of(row), money(cents_of(row) + raise));
}

/// As Debezium's MySQL connector writes them with `message.key.columns`: about 2.8 KB each.
void publish_orders(const std::string& brokers, const std::string& prefix, std::int64_t rows) {
  const std::string key_fields = R"({"type":"int32","optional":false,"field":"order_id"},)"
                                 R"({"type":"int32","optional":true,"field":"line_no"})";
  const std::string row_type = fmt::format(
      R"("type":"struct","fields":[{},{{"type":"int32","optional":false,)"
      R"("name":"io.debezium.time.Date","version":1,"field":"day"}},{{"type":"bytes",)"
      R"("optional":false,"name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":)"
      R"({{"scale":"2","connect.decimal.precision":"12"}},"field":"amount"}},{{"type":"string",)"
      R"("optional":true,"field":"channel"}}],"optional":true,"name":"shop.shop.orders.Value")",
      key_fields);
  const std::string key_head = R"({"schema":{"type":"struct","fields":[)" + key_fields +
                               R"(],"optional":false,"name":"shop.shop.orders.Key"},"payload":{)";
  // Only the columns' schema is read, so PostgreSQL's envelope stands in for MySQL's, of like size.
  const std::string head = fmt::format(
      R"({{"schema":{{"type":"struct","fields":[{{{0},"field":"before"}},{{{0},"field":"after"}},)"
      R"({1}],"optional":false,"name":"shop.shop.orders.Envelope","version":2}},"payload":)",
      row_type, kEnvelopeFields);

  Topics topics(brokers);
  const std::string topic = prefix + ".shop.orders";
  topics.create(topic, kPartitions);
  std::string value;
  for (std::int64_t event = 0; event < 2 * rows; ++event) {
    const bool update = event >= rows;
    const std::int64_t row = event % rows;
    const std::int64_t millis = 1'700'000'000'000 + (event / 25);
    value = head;
    fmt::format_to(
        std::back_inserter(value),
        FMT_COMPILE(
            R"({{"before":{},"after":{},"source":{{"version":"3.7.1.Final",)"
            R"("connector":"mysql","name":"shop","ts_ms":{},"snapshot":"false","db":"shop",)"
            R"("sequence":null,"ts_us":{}000,"ts_ns":{}000000,"table":"orders",)"
            R"("server_id":1,"gtid":null,"file":"binlog.000001","pos":{},"row":{},)"
            R"("thread":128,"query":null}},"transaction":null,"op":"{}","ts_ms":{}}}}})"),
        update ? image_of(row, 0) : "null", image_of(row, update ? kRaise : 0), millis, millis,
        millis, 4 + (event / 200 * 8192), event % 200, update ? 'u' : 'c', millis);
    const std::string columns = key_columns(row);
    topics.write({topic, log::partition_of(columns, kPartitions)},
                 {key_head + columns + "}}", value, Timestamp(Duration(millis))});
  }
  topics.flush();
}

Revenue revenue_of(std::int64_t rows) {
  std::map<std::int64_t, std::int64_t> cents;
  for (std::int64_t row = 0; row < rows; ++row) cents[day_of(row)] += cents_of(row) + kRaise;
  Revenue revenue;
  for (const auto& [day, sum] : cents) revenue[Date(std::chrono::days(day))] = Decimal(sum, 2);
  return revenue;
}

// A row goes to the current-row topic in the same transaction as its share of the revenue.
void await_revenue(const Application& application, const Revenue& expected) {
  const auto deadline = std::chrono::steady_clock::now() + 20min;
  for (Revenue seen; seen != expected; std::this_thread::sleep_for(250ms)) {
    if (const auto error = application.progress().error) throw std::runtime_error(error->message);
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("revenue is wrong");
    const auto note = [&](const Stored<RowKey, Row>& day) {
      seen[day.value.get<Date>("day")] = day.value.get<Decimal>("amount");
    };
    (void)application.queries().scan(KeyValueStore<RowKey, Row>{retailer::kRevenue}, {}, note,
                                     {.timeout = 1s});
  }
}

/// Each row must be there as it was inserted, and then as it was updated.
void check_current_rows(Topics& topics, const std::string& topic, std::int64_t rows) {
  std::vector<std::uint8_t> seen(static_cast<std::size_t>(rows));
  topics.read(topic, [&](Partition /*any*/, const RawRecord& record) {
    const Bytes value = record.value.value();
    const Bytes payload = value.substr(value.rfind('{'));
    const Row line = Row::from_json(payload.substr(0, payload.size() - 1));
    const std::int64_t row = (3 * line.get<std::int64_t>("order_id")) +
                             line.get<std::optional<int>>("line_no").value_or(0);
    std::string unscaled;
    absl::Base64Unescape(line.get<std::string>("amount"), &unscaled);
    const std::int64_t earlier = seen.at(static_cast<std::size_t>(row))++;
    if (Decimal::from_unscaled(unscaled, 7) != cents_of(row) + (earlier * kRaise)) {
      throw std::runtime_error("a current row is wrong");
    }
  });
  if (std::ranges::count(seen, 2) != rows) throw std::runtime_error("current rows are missing");
  topics.empty(topic);
}

int retail(Workload workload) {
  const std::string prefix = workload.unique("shop");
  const std::int64_t rows = workload.records() / 2;
  Workload::prepare([&] { publish_orders(workload.brokers(), prefix, rows); });
  const Revenue expected = revenue_of(rows);

  const auto work = [&](bool spread) {
    return [&, spread](const std::string& run, Meter& meter) {
      const retailer::Settings settings{.prefix = prefix,
                                        .latest = {.spread = spread},
                                        .revenue = run + "-revenue",
                                        .current = run,
                                        .raw = "",
                                        .appended = ""};
      Topics{workload.brokers()}.create(settings.revenue, 1);
      Topics{workload.brokers()}.create(settings.current, kPartitions);
      Config config = workload.config(run);
      config.workers = spread ? 2 : 1;
      meter.start();
      await_revenue(must(Application::start(must(retailer::pipeline(settings)), config)), expected);
      meter.observe(2 * rows);
    };
  };
  const auto check = [&](const std::string& run) {
    Topics topics(workload.brokers());
    check_current_rows(topics, run, rows);
    std::filesystem::remove_all(std::filesystem::path{workload.config(run).state_dir} / run);
  };

  for (const auto& figures : workload.compare(
           {{"one task", work(false), check}, {"spread, two workers", work(true), check}})) {
    if (!figures) continue;
    workload.expect_at_most("Seconds", static_cast<double>(2 * rows) / figures->records_per_second,
                            300);
    workload.expect_at_most("Peak memory, in MiB", figures->peak_mib, 1024);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) { return weir::bench::retail({"retailer", 1'800'000, argc, argv}); }
