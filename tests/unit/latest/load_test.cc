// What `weir load` does, on the embedded log and real files.
#include <fstream>
#include <random>
#include <sstream>

#include <avro.h>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <gmock/gmock.h>

#include <weir/datastream.h>

#include "engine/log/embedded.h"
#include "tests/support/child.h"
#include "tests/unit/latest/events.h"
#include "tests/unit/latest/rig.h"
#include "tools/load/loader.h"
#include "tools/topic_extent.h"

namespace weir::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The lines of events at the places from `first` up to `end`.
std::string event_lines(std::int64_t first, std::int64_t end, std::string_view type = "INSERT") {
  std::string text;
  for (std::int64_t place = first; place < end; ++place) {
    text += datastream_event(type, place, Row().set("id", place), {"id"}).to_json() + "\n";
  }
  return text;
}

std::string gzipped(const std::string& text) {
  std::ostringstream packed;
  {
    boost::iostreams::filtering_ostream out;
    out.push(boost::iostreams::gzip_compressor());
    out.push(packed);
    out << text;
  }
  return packed.str();
}

constexpr std::string_view kEventSchema = R"({"type":"record","name":"e","fields":[
  {"name":"source_timestamp","type":"long"},
  {"name":"read_method","type":"string"},
  {"name":"source_metadata","type":{"type":"record","name":"m","fields":[
    {"name":"table","type":"string"},{"name":"database","type":"string"},
    {"name":"log_file","type":"string"},{"name":"log_position","type":"long"},
    {"name":"change_type","type":"string"}]}},
  {"name":"payload","type":{"type":"record","name":"p","fields":[
    {"name":"id","type":"long"}]}}]})";

void fill_avro(avro_value_t& record, Cells cells) {
  for (const Cell& cell : cells) {
    avro_value_t field{};
    if (avro_value_get_by_name(&record, std::string(cell.name()).c_str(), &field, nullptr) != 0)
      continue;
    const avro_type_t type = avro_value_get_type(&field);
    if (type == AVRO_RECORD) fill_avro(field, cell.cells());
    if (type == AVRO_INT64) avro_value_set_long(&field, cell.as<std::int64_t>());
    if (type == AVRO_STRING) avro_value_set_string(&field, cell.to_string().c_str());
  }
}

class Load : public testing::Test {
 protected:
  Load() {
    cluster.ensure_topic("events", 1);
    restart();
  }

  void restart(const std::function<log::Mishap(log::Call)>& mishap = {}) {
    loader.reset();
    connection = cluster.connect({.mishap = mishap});
    loader.emplace(*connection, clock, options, [this](LogLevel /*level*/, std::string_view text) {
      said.append(text) += '\n';
    });
  }

  std::filesystem::path path_of(const std::string& name) const { return options.directory / name; }

  void save(const std::string& name, const std::string& bytes) {
    std::filesystem::create_directories(path_of(name).parent_path());
    std::ofstream(path_of(name), std::ios::binary) << bytes;
  }

  /// Written by Apache's own library, in blocks of a few records.
  std::string avro_events(std::int64_t count, const char* codec) const {
    const std::string path = path_of("scratch");
    avro_schema_t schema = nullptr;
    EXPECT_EQ(avro_schema_from_json_length(kEventSchema.data(), kEventSchema.size(), &schema), 0);
    avro_file_writer_t writer = nullptr;
    EXPECT_EQ(avro_file_writer_create_with_codec(path.c_str(), schema, &writer, codec, 256), 0);
    avro_value_iface_t* type = avro_generic_class_from_schema(schema);
    for (std::int64_t id = 0; id < count; ++id) {
      const Row row = Row().set("id", id);
      avro_value_t record{};
      avro_generic_value_new(type, &record);
      fill_avro(record, datastream_event("INSERT", id, row).set("source_timestamp", id).cells());
      EXPECT_EQ(avro_file_writer_append_value(writer, &record), 0);
      avro_value_decref(&record);
    }
    avro_file_writer_close(writer);
    avro_value_iface_decref(type);
    avro_schema_decref(schema);
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    std::filesystem::remove(path);
    return bytes.str();
  }

  /// Lets `time` pass, works until nothing is left, and gives the id of each event in the topic.
  std::vector<std::int64_t> ids_after(Duration time = Duration(1000)) {
    clock.advance(time);
    for (log::Outcome<bool> more = true; more && *more;) {
      more = loader->step();
      EXPECT_TRUE(succeeds(more));
    }
    std::vector<std::int64_t> ids;
    for (const Change& change : decoded()) ids.push_back(change.after.get<std::int64_t>("id"));
    return ids;
  }

  std::vector<Change> decoded(const std::string& topic = "events") {
    Builder builder;
    datastream_changes(builder, {.topic = "events"}).to(kChanges);
    TestDriver driver(builder.build(), {.partitions = 1});
    const auto reader = cluster.connect({});
    const auto copy = [&](const TopicPartition& /*from*/, const log::Message& message) {
      driver.write_raw("events", message.record);
      return log::Outcome<>();
    };
    EXPECT_TRUE(succeeds(tools::TopicExtent::of(*reader, {topic, 1})->read(copy)));
    std::vector<Change> changes;
    for (const auto& record : driver.read(kChanges)) changes.push_back(*record.value);
    return changes;
  }

  live::ScratchDir directory;
  tools::LoadOptions options{
      .directory = directory.path(), .topic = "events", .records_per_commit = 3};
  engine::VirtualClock clock;
  log::EmbeddedCluster cluster{clock};
  std::unique_ptr<log::EmbeddedLog> connection;
  std::optional<tools::Loader> loader;
  std::string said;
};

TEST_F(Load, FollowsADirectoryAndLoadsNothingTwice) {
  save("2026/03/a.jsonl", event_lines(0, 2));
  save("a.jsonl_.gstmp", event_lines(90, 91));
  EXPECT_THAT(ids_after(), ElementsAre(0, 1));

  save("2026/03/a.jsonl", event_lines(0, 3));
  save("b.json.gz", gzipped(event_lines(3, 4)));
  save("copy.jsonl", event_lines(0, 3));
  restart();
  EXPECT_THAT(ids_after(), ElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(mentions(said, "copy.jsonl has the records of 2026/03/a.jsonl"));

  save("b.json.gz", gzipped(event_lines(7, 9)));
  EXPECT_THAT(ids_after(), ElementsAre(0, 1, 2, 3));
  EXPECT_TRUE(mentions(said, {"b.json.gz", "first 1 records are not those that were loaded"}));
}

TEST_F(Load, WritesEachRecordOnceWhereverItCrashes) {
  save("a.jsonl", event_lines(0, 10));
  save("b.jsonl", event_lines(10, 14));
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    cluster.delete_topic("events");
    cluster.ensure_topic("events", 1);
    options.name = "seed" + std::to_string(seed);
    std::mt19937_64 random(seed);
    const auto mishap = [&](log::Call /*call*/) {
      return random() % 12 == 0 ? static_cast<log::Mishap>(1 + random() % 6) : log::Mishap::kNone;
    };
    for (int life = 0; life < 4; ++life) {
      restart(mishap);
      for (int steps = 0; steps < 5 && !connection->severed(); ++steps) (void)loader->step();
    }
    restart();
    EXPECT_THAT(ids_after(), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13)) << seed;
  }
}

TEST_F(Load, ASecondLoaderFencesTheFirst) {
  save("a.jsonl", event_lines(0, 7));
  const auto other_connection = cluster.connect({});
  tools::Loader other(*other_connection, clock, options, {});
  for (int steps = 0; steps < 2; ++steps) ASSERT_TRUE(succeeds(other.step()));
  EXPECT_THAT(ids_after(), ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_FALSE(other.step());
  EXPECT_THAT(ids_after(), ElementsAre(0, 1, 2, 3, 4, 5, 6));
}

TEST_F(Load, WaitsForTheRestOfAFileThatIsCutShort) {
  const std::map<std::string, std::string> files{{"a.jsonl", event_lines(0, 2)},
                                                 {"b.jsonl.gz", gzipped(event_lines(2, 4))},
                                                 {"c.avro", avro_events(9, "null")}};
  for (const std::size_t missing : {20U, 5U}) {
    for (const auto& [name, bytes] : files) save(name, bytes.substr(0, bytes.size() - missing));
    EXPECT_THAT(ids_after(), IsEmpty());
  }
  EXPECT_TRUE(mentions(said, {"a.jsonl will be tried again if it changes: line 2: not JSON, or cut",
                              "b.jsonl.gz will", "c.avro will"}));
  EXPECT_TRUE(loader->awaits_files());
  for (const auto& [name, bytes] : files) save(name, bytes);
  EXPECT_EQ(ids_after().size(), 13);
  EXPECT_FALSE(loader->awaits_files());
}

TEST_F(Load, SetsAsideAFileThatStaysBadUntilItChanges) {
  save("a.jsonl", event_lines(0, 1) + R"({"hello":1})");
  save("b.jsonl", event_lines(1, 2));
  save("c.avro", "not Avro");
  save("d.jsonl", std::string(connection->max_record_bytes() + 1, 'x'));
  EXPECT_THAT(ids_after(), ElementsAre(1));
  EXPECT_THAT(loader->set_aside(), IsEmpty());
  EXPECT_THAT(ids_after(options.patience), ElementsAre(1));
  EXPECT_TRUE(
      mentions(said, {"a.jsonl is set aside until it changes: line 2: its schema is unknown",
                      "does not start as an Avro file", "longer than a Kafka record"}));
  restart();
  save("a.jsonl", event_lines(0, 1));
  EXPECT_THAT(ids_after(), ElementsAre(1, 0));
  EXPECT_THAT(loader->set_aside(), ElementsAre("c.avro", "d.jsonl"));
}

TEST_F(Load, TakesLinesAsEditorsSaveThem) {
  std::string last = event_lines(1, 2);
  last.pop_back();
  std::string first = event_lines(0, 1);
  save("A.JSONL", "\xEF\xBB\xBF" + first.insert(first.size() - 1, " \r") + "\r\n" + last);
  save("wide.jsonl", std::string("\xFF\xFE{\0", 4));
  save("array.json", "[\n" + event_lines(2, 3) + "]");
  EXPECT_THAT(ids_after(), ElementsAre(0, 1));
  EXPECT_TRUE(
      mentions(said, {"UTF-16; save it as UTF-8", "line 1: each line must be one JSON object"}));
}

TEST_F(Load, ReadsEachBlockOfAnAvroFile) {
  save("a.avro", avro_events(20, "deflate"));
  const std::vector<std::int64_t> ids = ids_after();
  ASSERT_EQ(ids.size(), 20);
  EXPECT_EQ(ids.back(), 19);
}

TEST_F(Load, PutsABackfillAsideWhileLiveFilesWait) {
  save("a-backfill.jsonl", event_lines(100, 107, "BACKFILL"));
  save("b.jsonl", event_lines(0, 1));
  for (int steps = 0; steps < 4; ++steps) ASSERT_TRUE(succeeds(loader->step()));
  save("c.jsonl", event_lines(1, 2));
  EXPECT_THAT(ids_after(), ElementsAre(0, 100, 101, 102, 1, 103, 104, 105, 106));

  options.backfill_topic = "backfill";
  restart();
  EXPECT_TRUE(fails_with(loader->step(), {"no topic backfill; create it"}));
  cluster.ensure_topic("backfill", 1);
  save("d-backfill.jsonl", event_lines(200, 202, "BACKFILL"));
  EXPECT_EQ(ids_after().size(), 9);
  EXPECT_EQ(decoded("backfill").size(), 2);
}

}  // namespace
}  // namespace weir::test
