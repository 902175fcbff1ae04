// Reads records shaped like Debezium's from many partitions. They swell twenty times once fetched,
// which tests the bound on memory; and when one table is hot, idle partitions must not slow it.
#include <random>

#include <fmt/core.h>

#include <weir/builder.h>

#include "bench/harness/topics.h"
#include "bench/harness/workload.h"

namespace weir::bench {
namespace {

constexpr std::int32_t kPartitions = 32;
/// One record in this many is marked, and only those are passed on.
constexpr std::int64_t kSampling = 1000;

/// Each value is 2.9 KB, nearly all of it the same schema.
void fill(Topics& topics, const std::string& topic, std::int64_t count, std::int32_t busy) {
  std::string schema;
  for (int column = 0; schema.size() < 2700; ++column) {
    schema += fmt::format(R"({{"type":"string","optional":true,"field":"column_{}"}},)", column);
  }
  std::mt19937_64 random{static_cast<std::uint64_t>(count)};
  topics.create(topic, kPartitions);
  for (std::int64_t id = 0; id < count; ++id) {
    const std::string value = fmt::format(
        R"({{"schema":[{}],"id":{},"a":{},"b":{},"c":{},"d":{},"e":{},"sample":{}}})", schema, id,
        random(), random(), random(), random(), random(), id % kSampling == 0);
    const Partition partition{static_cast<std::int32_t>(id % busy)};
    const std::string key = std::to_string(id);
    topics.write({topic, partition}, {key, value, Timestamp{Duration{1'700'000'000'000 + id}}});
  }
  topics.flush();
}

Contender reader_of(const Workload& workload, std::int32_t busy) {
  const std::string input = workload.unique(fmt::format("input-{}", busy));
  Workload::prepare([&] {
    Topics topics{workload.brokers()};
    fill(topics, input, workload.records(), busy);
  });
  const auto work = [&workload, input](const std::string& run, Meter& meter) {
    Topics{workload.brokers()}.create(run, 1);
    Builder builder;
    builder.stream(Topic<Bytes, Bytes>{input})
        .filter([](Bytes value) { return value.ends_with("true}"); })
        .to({run});
    run_until_read(must(builder.build()), workload.config(run), workload.records(), meter);
  };
  const auto check = [&workload](const std::string& run) {
    std::int64_t found = 0;
    Topics{workload.brokers()}.read(run, [&](Partition, const RawRecord&) { ++found; });
    if (found != (workload.records() + kSampling - 1) / kSampling) {
      throw std::runtime_error(fmt::format("{} has {} samples, which is wrong", run, found));
    }
  };
  return {fmt::format("{} of {} partitions busy", busy, kPartitions), work, check};
}

int wide_input(Workload workload) {
  for (const auto& figures :
       workload.compare({reader_of(workload, kPartitions), reader_of(workload, 1)})) {
    if (figures) workload.expect_at_most("Peak memory, in MiB", figures->peak_mib, 512);
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::wide_input({"wide_input", 1'000'000, argc, argv});
}
