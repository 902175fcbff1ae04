// Copies a topic of 100-byte records, exactly once: what Weir's runtime costs over librdkafka.
#include <array>
#include <random>

#include <fmt/core.h>

#include <weir/builder.h>

#include "bench/baselines/bare_loop.h"
#include "bench/harness/topics.h"
#include "bench/harness/workload.h"
#include "engine/log/partitioner.h"

namespace weir::bench {
namespace {

constexpr std::int32_t kPartitions = 4;

/// Shows the input, which is the same every time: JSON under a million keys.
void generate(std::int64_t count, detail::FunctionRef<void(Partition, const RawRecord&)> visit) {
  std::mt19937_64 random{static_cast<std::uint64_t>(count)};
  for (std::int64_t id = 0; id < count; ++id) {
    const std::string key = fmt::format("user-{:06}", random() % 1'000'000);
    const std::string value = fmt::format(
        R"({{"id":"{:010}","user":"{}","cents":{},"status":"confirmed","trace":"{:014x}"}})", id,
        key, 10'000 + (random() % 90'000), random() >> 8U);
    const Timestamp time{Duration{1'700'000'000'000 + (id / 1000)}};
    visit(log::partition_of(key, kPartitions), {key, value, time});
  }
}

/// Depends on every key, value and time, and on their order within each partition.
class Digest {
 public:
  void add(Partition partition, const RawRecord& record) {
    std::size_t& hash = hashes_.at(static_cast<std::size_t>(partition.value));
    for (const std::size_t part :
         {std::hash<NullableBytes>{}(record.key), std::hash<NullableBytes>{}(record.value),
          static_cast<std::size_t>(record.time.time_since_epoch().count())}) {
      hash = (hash * 1'000'003) + part;
    }
  }

  friend bool operator==(const Digest&, const Digest&) = default;

 private:
  std::array<std::size_t, kPartitions> hashes_{};
};

int pass_through(Workload workload) {
  const std::string input = workload.unique("input");
  Workload::prepare([&] {
    Topics topics{workload.brokers()};
    topics.create(input, kPartitions);
    generate(workload.records(), [&](Partition partition, const RawRecord& record) {
      topics.write({input, partition}, record);
    });
    topics.flush();
  });
  Digest expected;
  generate(workload.records(),
           [&](Partition partition, const RawRecord& record) { expected.add(partition, record); });

  const auto bare = [&](const std::string& run, Meter& meter) {
    Topics{workload.brokers()}.create(run, kPartitions);
    copy_with_bare_librdkafka({workload.brokers(), run, input, run, kPartitions, workload.records(),
                               workload.config(run).commit_interval},
                              meter);
  };
  const auto weir = [&](const std::string& run, Meter& meter) {
    Topics{workload.brokers()}.create(run, kPartitions);
    Builder builder;
    builder.stream(Topic<Bytes, Bytes>{input}).to({run});
    run_until_read(must(builder.build()), workload.config(run), workload.records(), meter);
  };
  const auto check = [&](const std::string& run) {
    Topics topics{workload.brokers()};
    Digest found;
    topics.read(
        run, [&](Partition partition, const RawRecord& record) { found.add(partition, record); });
    if (found != expected) throw std::runtime_error(run + " is not a copy of " + input);
    topics.empty(run);
  };

  const auto figures = workload.compare({{"bare librdkafka", bare, check}, {"Weir", weir, check}});
  const auto& of_bare = figures[0];
  const auto& of_weir = figures[1];
  if (of_bare && of_weir) {
    fmt::print("Weir's share of the bare loop's records per CPU-second, in percent: {:.0f}\n",
               100 * of_weir->records_per_cpu_second / of_bare->records_per_cpu_second);
    workload.expect_at_least("Weir's share of the bare loop's records per second, in percent",
                             100 * of_weir->records_per_second / of_bare->records_per_second, 70);
  }
  if (of_weir) workload.expect_at_most("Weir's peak memory, in MiB", of_weir->peak_mib, 512);
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::pass_through({"pass_through", 8'000'000, argc, argv});
}
