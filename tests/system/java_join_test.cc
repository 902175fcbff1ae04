// Weir and a Java producer have to put each key in the same partition, or a join finds nothing.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <weir/application.h>
#include <weir/table.h>

#include "tests/support/assertions.h"
#include "tests/support/child.h"
#include "tests/support/stack.h"
#include "tests/support/topics.h"

namespace weir::test {
namespace {

constexpr int kJavaKeys = 300;

/// As JavaProducer.java makes it.
std::string java_key(int number) {
  std::string key;
  for (int accent = 0; accent < number % 3; ++accent) key += "é";
  return key + std::to_string(number);
}

void run_until_caught_up(const Builder& builder) {
  const live::ScratchDir state;
  Result<Application> application =
      Application::start(*builder.build(), {.app_id = live::unique_name("java"),
                                            .brokers = live::brokers(),
                                            .state_dir = state.path(),
                                            .max_instances = 2});
  ASSERT_TRUE(succeeds(application));
  live::await("the application to catch up",
              [&] { return application->caught_up() || application->progress().error; });
  application->request_stop();
  ASSERT_TRUE(succeeds(application->wait()));
}

TEST(JavaProducer, ItsTopicJoinsOneThatWeirWrote) {
  using Texts = Topic<std::string, std::string>;
  const std::string seeds = live::unique_name("seeds");
  const std::string by_weir = live::unique_name("by_weir");
  const std::string by_java = live::unique_name("by_java");
  const std::string joined = live::unique_name("joined");
  live::create_topic(seeds, 1);
  live::create_topic(by_weir, 7);
  live::create_topic(by_java, 7);
  live::create_topic(joined, 1);

  live::Child java({WEIR_JAVA_PRODUCER, live::brokers(), by_java, std::to_string(kJavaKeys)});
  std::vector<live::Message> messages(kJavaKeys);
  std::map<std::string, std::string> expected;
  for (int number = 0; number < kJavaKeys; ++number) {
    messages[number] = {java_key(number), "weir " + std::to_string(number)};
    expected[java_key(number)] = *messages[number].value + ", java " + std::to_string(-number);
  }
  live::TopicWriter(seeds).write(messages);
  Builder writing;
  writing.stream(Texts{seeds}).to({by_weir});
  ASSERT_NO_FATAL_FAILURE(run_until_caught_up(writing));
  ASSERT_EQ(java.wait(), 0) << java.errors();

  // Nothing here repartitions, so a key's two rows meet only if both writers chose alike.
  Builder joining;
  joining.table(Texts{by_weir}, {"weir"})
      .join("both", joining.table(Topic<std::string, std::int64_t>{by_java}, {"java"}),
            [](const std::string& ours, std::int64_t theirs) {
              return ours + ", java " + std::to_string(theirs);
            })
      .to({joined});
  ASSERT_NO_FATAL_FAILURE(run_until_caught_up(joining));

  live::TopicReader reader(joined);
  std::map<std::string, std::string> results;
  for (const auto& [key, value] : reader.read_to_end()) results[key] = value.value_or("deleted");
  EXPECT_EQ(results, expected);
}

}  // namespace
}  // namespace weir::test
