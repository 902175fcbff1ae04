// One record sets off a great deal of work: it closes every window, it has every other record as a
// partner, or it is the row that every other row refers to.
// Times run from just before that record is written to the commit of the last result.
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <weir/stream_join.h>
#include <weir/table.h>
#include <weir/window.h>

#include "bench/harness/topics.h"
#include "bench/harness/workload.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSpan = 1h;

struct Names {
  std::string many;     ///< The topic of the records that make the state.
  std::string trigger;  ///< That of the one record.
  std::string out;
};

Topology closing_windows(const Names& names) {
  Builder builder;
  builder.stream(Topic<std::int64_t, Bytes>{names.many})
      .merge(builder.stream(Topic<std::int64_t, Bytes>{names.trigger}))
      .window(Tumbling{.size = kSpan})
      .count({"counts"})
      .on_close()
      .map([](const Windowed<std::int64_t>& key, std::int64_t count) { return key.key * count; })
      .to({names.out});
  return must(builder.build());
}

Topology fanning_out(const Names& names) {
  Builder builder;
  builder.stream(Topic<std::int64_t, std::int64_t>{names.trigger})
      .join("pairs", builder.stream(Topic<std::int64_t, std::int64_t>{names.many}),
            [](std::int64_t /*trigger*/, std::int64_t number) { return number; }, {.before = kSpan})
      .to({names.out});
  return must(builder.build());
}

Topology referring(const Names& names) {
  using Numbers = Topic<std::int64_t, std::int64_t>;
  Builder builder;
  builder.table(Numbers{names.many}, {"children"})
      .join_by(
          "with-parent", builder.table(Numbers{names.trigger}, {"parents"}),
          [](std::int64_t /*child*/) { return std::int64_t{0}; },
          [](std::int64_t child, std::int64_t parent) { return child + parent; })
      .to({names.out});
  return must(builder.build());
}

struct Work {
  std::string name;
  std::string topic;
  Topology (*topology)(const Names&);
  bool one_key = false;
  /// How many records each one becomes in internal topics, before the trigger and after it.
  std::int64_t hops_before = 0;
  std::int64_t hops_after = 0;
};

void write_number(Topics& topics, const std::string& topic, std::int64_t key, std::int64_t value,
                  Timestamp time) {
  std::string key_buffer;
  std::string value_buffer;
  topics.write({topic, {}},
               {encode_nullable(&key, key_buffer), encode_nullable(&value, value_buffer), time});
}

Contender contender(const Workload& workload, const Work& work) {
  const std::string& name = work.name;
  const std::int64_t records = workload.records();
  const std::string many = workload.unique(work.topic);
  // Recent, so that the broker's retention leaves the records alone.
  const auto start = std::chrono::floor<std::chrono::hours>(std::chrono::system_clock::now() - 2h);
  Workload::prepare([&] {
    Topics topics(workload.brokers());
    topics.create(many, 1);
    for (std::int64_t number = 0; number < records; ++number) {
      write_number(topics, many, work.one_key ? 0 : number, number, start);
    }
    topics.flush();
  });

  const auto measure = [=, &workload](const std::string& run, Meter& meter) {
    const Names names{many, run + "-trigger", run};
    Topics topics(workload.brokers());
    topics.create(names.trigger, 1);
    topics.create(names.out, 1);
    bool triggered = false;
    std::int64_t commits_before = 0;
    run_until(work.topology(names), workload.config(run), [&](const Counts& counts) {
      if (counts.aborts > 0) throw std::runtime_error(name + ": a transaction aborted");
      if (!triggered && counts.records_read == records * (1 + work.hops_before)) {
        triggered = true;
        commits_before = counts.commits;
        meter.start();
        write_number(topics, names.trigger, 0, 0, start + kSpan);
        topics.flush();
      }
      if (counts.records_written < records * (1 + work.hops_before + work.hops_after)) return false;
      meter.observe(records);
      fmt::print(stderr, "{}: {} commits, {} aborts\n", name, counts.commits - commits_before,
                 counts.aborts);
      return true;
    });
  };
  const auto check = [=, &workload](const std::string& run) {
    std::int64_t next = 0;
    Topics(workload.brokers()).read(run, [&](Partition /*partition*/, const RawRecord& record) {
      if (Codec<std::int64_t>::decode(*record.value) != next++) {
        throw std::runtime_error(fmt::format("{}: result {} is wrong", name, next));
      }
    });
    if (next != records) throw std::runtime_error(fmt::format("{}: {} results", name, next));
  };
  return {name, measure, check};
}

int long_work(Workload workload) {
  const std::vector contenders{
      contender(workload, {"windows closing", "many-keys", closing_windows}),
      contender(workload, {"a stream join's fan-out", "one-key", fanning_out, true}),
      contender(workload, {.name = "a foreign key's fan-out",
                           .topic = "children",
                           .topology = referring,
                           .hops_before = 2,
                           .hops_after = 1})};
  const auto results = workload.compare(contenders);
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (!results[index]) continue;
    const std::string& name = contenders[index].name;
    fmt::print("Seconds, {}: {:.1f}, with no abort\n", name,
               static_cast<double>(workload.records()) / results[index]->records_per_second);
    workload.expect_at_most("Peak MiB, " + name, results[index]->peak_mib,
                            static_cast<double>(Config().memory_budget >> 20U));
  }
  return workload.exit_code();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  return weir::bench::long_work({"long_work", 1'000'000, argc, argv});
}
