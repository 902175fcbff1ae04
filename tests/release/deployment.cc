#include "tests/release/deployment.h"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <stdexcept>
#include <utility>

#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <boost/json.hpp>

#include "api/app/capture.h"
#include "api/app/setup.h"
#include "api/app/tail.h"
#include "engine/executor/stepper.h"
#include "tests/release/every_format.h"

namespace weir::test {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr const char* kAppId = "release";
constexpr const char* kTopicsFile = "topics.jsonl.zst";
constexpr const char* kClusterFile = "cluster.json";
constexpr Duration kPause{10};

template <class T, class E>
T must(Result<T, E>&& result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

engine::Names names() { return engine::Names(kAppId); }

engine::Settings settings_of(const std::string& instance) {
  return {.config = must(app::complete({.app_id = kAppId, .log_level = LogLevel::kWarning})),
          .instance = instance,
          .calls_per_turn = 8,
          .new_output_partitions = 1};
}

}  // namespace

Deployment::Deployment()
    : log_(cluster_.connect({.group = names().group()})),
      admin_(log_->admin()),
      scratch_(must(app::ScratchDirectory::make_in(fs::temp_directory_path()))) {
  const auto input = must(app::load_capture(WEIR_CAPTURES "/pg-shop.jsonl.zst", cluster_));
  clock_.advance(input.latest - clock_.now());
}

void Deployment::run(std::optional<int> steps) {
  const auto directory = must(app::StateDirectory::lock(state()));
  const engine::Settings settings = settings_of(directory->instance());
  const auto disk =
      must(state::open_rocksdb(directory->stores(), engine::MemoryShares(settings.config).disk));
  const auto log =
      cluster_.connect({.group = names().group(), .transaction_timeout = std::chrono::years(1)});
  const auto instance =
      must(engine::Instance::open(must(every_format()), settings, {*log, *disk, clock_}));

  engine::Stepper stepper(*instance, 16);
  const auto step = [&] {
    const engine::Pace pace = must(stepper.step());
    if (pace != engine::Pace::kBusy) clock_.advance(kPause);
    return pace;
  };
  if (steps) {
    for (int taken = 0; taken < *steps;) taken += step() == engine::Pace::kBusy ? 1 : 0;
  } else {
    must(engine::drain(clock_, [&]() -> Result<std::vector<engine::Instance*>> {
      while (step() != engine::Pace::kSettled) continue;
      return std::vector{instance.get()};
    }));
  }
  must(stepper.finish());
}

log::Checkpoints Deployment::offsets() {
  std::vector<TopicPartition> all;
  for (const TopicInfo& topic : must(admin_->topics())) {
    for (std::int32_t index = 0; index < topic.partitions; ++index) {
      all.push_back({topic.name, {index}});
    }
  }
  return must(admin_->committed(all));
}

void Deployment::commit(const log::Checkpoints& offsets) {
  const auto member = log_->member([] {});
  must(member->subscribe(names().slots(), {}));
  std::optional<log::Assignment> assignment;
  while (!(assignment = must(member->poll()))) clock_.advance(kPause);

  const auto producer = log_->transactional_producer("loader");
  must(producer->init());
  must(producer->begin());
  must(producer->send_offsets(offsets, *assignment->token));
  must(producer->commit());
}

void Deployment::save(const fs::path& folder) {
  fs::create_directories(folder);
  fs::copy(state(), folder / "state", fs::copy_options::recursive);

  std::ofstream file(folder / kTopicsFile, std::ios::binary);
  boost::iostreams::filtering_ostream records;
  records.push(boost::iostreams::zstd_compressor(19));
  records.push(file);
  json::object topics;
  app::Tail tail(cluster_);
  for (const TopicInfo& topic : tail.topics()) {
    if (topic.name.starts_with("shop.")) continue;
    topics[topic.name] = {{"partitions", topic.partitions},
                          {"settings", json::value_from(must(admin_->settings(topic.name)))}};
    tail.read(topic, [&](const Origin& origin, const RawRecord& record) {
      records << app::to_capture_line(origin, record) << '\n';
    });
  }

  json::array committed;
  for (const auto& [place, checkpoint] : offsets()) {
    committed.push_back({{"topic", place.topic},
                         {"partition", place.partition.value},
                         {"next", checkpoint.next.value},
                         {"metadata", checkpoint.metadata}});
  }
  std::ofstream(folder / kClusterFile)
      << json::value{{"now", clock_.now().time_since_epoch().count()},
                     {"topics", topics},
                     {"offsets", committed}}
      << '\n';
}

void Deployment::load_records(const fs::path& capture, Changelogs changelogs) {
  log::EmbeddedCluster saved(clock_);
  app::Tail all(saved);
  app::Tail kept(saved);
  // A capture lacks the marker that ended each partition, which offsets may have passed. An aborted
  // record makes room for them.
  const auto padding = log_->transactional_producer("padding");
  must(padding->init());
  must(padding->begin());
  for (const TopicInfo& topic : must(app::load_capture(capture, saved)).topics) {
    const bool trimmed =
        changelogs == Changelogs::kLastRecordOnly && topic.name.starts_with(names().changelog(""));
    all.read(topic, [](const Origin& /*origin*/, const RawRecord& /*record*/) {});
    kept.read(topic, [&](const Origin& origin, const RawRecord& record) {
      const TopicPartition place{topic.name, origin.partition};
      const bool last = origin.offset.after() == all.position(place);
      if (last || !trimmed) cluster_.append(place, record, origin.offset);
      if (last) must(padding->send(padding->route(place), {.key = "padding"}));
    });
  }
  must(padding->abort());
}

void Deployment::load_topics(const fs::path& folder, Changelogs changelogs) {
  std::ifstream file(folder / kClusterFile);
  const json::value saved = json::parse(file);
  clock_.advance(Timestamp(Duration(saved.at("now").as_int64())) - clock_.now());
  for (const auto& [name, topic] : saved.at("topics").as_object()) {
    log::TopicSpec spec{name, topic.at("partitions").to_number<std::int32_t>()};
    for (const auto& [setting, value] : topic.at("settings").as_object()) {
      spec.settings[setting] = value.as_string();
    }
    must(admin_->create(spec));
  }

  load_records(folder / kTopicsFile, changelogs);

  log::Checkpoints committed;
  for (const json::value& offset : saved.at("offsets").as_array()) {
    const TopicPartition place{std::string(offset.at("topic").as_string()),
                               {offset.at("partition").to_number<std::int32_t>()}};
    committed[place] = {{offset.at("next").as_int64()},
                        std::string(offset.at("metadata").as_string())};
  }
  commit(committed);
}

void Deployment::load_state_directory(const fs::path& folder) {
  fs::copy(folder / "state", state(), fs::copy_options::recursive);
}

std::map<std::string, std::vector<std::string>> Deployment::results() {
  std::map<std::string, std::vector<std::string>> results;
  app::Tail tail(cluster_);
  for (const TopicInfo& topic : tail.topics()) {
    const bool is_table = topic.name.starts_with("table.");
    if (!is_table && !topic.name.starts_with("events.")) continue;
    std::map<std::string, std::vector<std::string>> by_key;
    tail.read(topic, [&](const Origin& /*origin*/, const RawRecord& record) {
      std::vector<std::string>& values = by_key[std::string(record.key.value_or(""))];
      if (is_table) values.clear();
      if (record.value || !is_table) values.emplace_back(record.value.value_or("null"));
    });
    std::vector<std::string>& lines = results[topic.name];
    for (const auto& [key, values] : by_key) {
      for (const std::string& value : values) lines.push_back(key + "=" + value);
    }
  }
  return results;
}

std::vector<std::string> Deployment::values_of(const std::string& topic) {
  std::vector<std::string> values;
  app::Tail(cluster_).read({topic, 1}, [&](const Origin& /*origin*/, const RawRecord& record) {
    values.emplace_back(record.value.value_or(""));
  });
  return values;
}

std::vector<std::string> Deployment::drained_repartitions() {
  log::Checkpoints read = offsets();
  std::vector<std::string> drained;
  app::Tail tail(cluster_);
  for (const TopicInfo& topic : tail.topics()) {
    // A backfill's topic has the format of its twin, and is busy only during the snapshot.
    if (!names().is_repartition(topic.name) || topic.name.ends_with("-backfill")) continue;
    bool waiting = false;
    tail.read(topic, [&](const Origin& origin, const RawRecord& record) {
      waiting |=
          record.value && origin.offset.before() >= read[{topic.name, origin.partition}].next;
    });
    if (!waiting) drained.push_back(topic.name);
  }
  return drained;
}

}  // namespace weir::test
