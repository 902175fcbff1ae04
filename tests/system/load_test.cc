// `weir load` on a real broker.
#include <fstream>
#include <set>

#include "tests/support/assertions.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"
#include "tests/unit/latest/events.h"

namespace weir::live {
namespace {

TEST(LoadOnKafka, WritesEachRecordOnceThoughItIsKilled) {
  constexpr std::int64_t kRecords = 60'000;
  const std::string topic = unique_name("events");
  create_topic(topic, 3);
  const ScratchDir folder;
  {
    std::ofstream file(folder.path() + "/events.jsonl");
    for (std::int64_t id = 0; id < kRecords; ++id) {
      file << test::datastream_event("INSERT", id, Row().set("id", id), {"id"}) << '\n';
    }
  }
  std::ofstream(folder.path() + "/cut.jsonl") << R"({"uuid":)";

  Command command{WEIR_TOOL, "load", folder.path(),   "--brokers", brokers(),
                  "--topic", topic,  "--patience-ms", "0"};
  TopicReader anything(topic, {.uncommitted = true});
  for (const std::size_t written : {1U, 25'000U}) {
    Instance loader(command);
    await("some records", [&] { return anything.poll().size() >= written; });
    loader.signal(SIGKILL);
    EXPECT_EQ(loader.wait(), 128 + SIGKILL);
  }
  command.emplace_back("--exit-at-end");
  Instance loader(command);
  EXPECT_EQ(loader.wait(), 1);
  EXPECT_TRUE(test::mentions(loader.errors(), "set aside: cut.jsonl"));

  TopicReader committed(topic);
  std::set<std::string> keys;
  for (const Message& message : committed.read_to_end()) keys.insert(message.key);
  EXPECT_EQ(committed.poll().size(), kRecords);
  EXPECT_EQ(keys.size(), kRecords);
}

}  // namespace
}  // namespace weir::live
