// Applications that a user starts, watches and stops from their own code, on the real broker.

#include <chrono>
#include <map>
#include <thread>

#include <weir/application.h>
#include <weir/table.h>

#include "tests/support/child.h"
#include "tests/support/stack.h"
#include "tests/support/topics.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

constexpr int kWords = 10;

/// A word count on topics of its own.
class Job {
 public:
  Job() {
    live::create_topic(in_, 4);
    live::create_topic(out_, 2);
  }

  Application start(const std::string& state_dir, std::int32_t workers = 1) const {
    Builder builder;
    builder.stream(Topic<std::string, std::string>{in_})
        .key_by(
            "by-word",
            [](const std::string& word) { return word == "bad" ? throw BadRecord("rude") : word; })
        .count({"counts"})
        .map([](std::int64_t count) { return std::to_string(count); })
        .to({out_});
    Result<Application> started = Application::start(*builder.build(), {.app_id = id_,
                                                                        .brokers = live::brokers(),
                                                                        .state_dir = state_dir,
                                                                        .workers = workers,
                                                                        .max_instances = 4});
    if (!started) throw std::runtime_error(started.error().message);
    return *std::move(started);
  }

  void write(const std::vector<live::Message>& messages) const {
    live::TopicWriter(in_).write(messages);
  }

  void write_each_word(int times) const {
    std::vector<live::Message> messages;
    messages.reserve(times * kWords);
    for (int record = 0; record < times * kWords; ++record) {
      messages.push_back({std::to_string(record), "w" + std::to_string(record % kWords)});
    }
    write(messages);
  }

  /// Each word's counts have to run 1, 2, 3 and so on, with none missing or repeated.
  void expect_each_word_counted(int times) const {
    std::map<std::string, int> seen;
    live::TopicReader reader(out_);
    for (const live::Message& message : reader.read_to_end()) {
      ASSERT_EQ(message.value, std::to_string(++seen[message.key])) << message.key;
    }
    EXPECT_EQ(seen.size(), kWords);
    for (const auto& [word, count] : seen) EXPECT_EQ(count, times) << word;
  }

 private:
  std::string id_ = live::unique_name("embedded");
  std::string in_ = id_ + "-in";
  std::string out_ = id_ + "-out";
};

void await_caught_up(const Application& application) {
  live::await("the application to catch up", [&] {
    if (const std::optional<Error> error = application.progress().error)
      throw std::runtime_error(error->message);
    return application.caught_up();
  });
}

TEST(Embedding, TwoApplicationsShareAProcessAndAStateDirectory) {
  const live::ScratchDir state;
  const Job one;
  const Job other;
  const Application first = one.start(state.path());
  const Application second = other.start(state.path());
  one.write_each_word(30);
  other.write_each_word(70);
  await_caught_up(first);
  await_caught_up(second);

  one.expect_each_word_counted(30);
  other.expect_each_word_counted(70);
  const Progress progress = first.progress();
  EXPECT_EQ(progress.phase, Phase::kRunning);
  EXPECT_EQ(progress.tasks.size(), 8);
  EXPECT_EQ(progress.counts.records_read, 2 * 30 * kWords);
}

TEST(Embedding, ASecondInstanceTakesHalfTheTasksAndThenAll) {
  const live::ScratchDir first_state;
  const live::ScratchDir second_state;
  const Job job;
  Application first = job.start(first_state.path(), 2);
  job.write_each_word(200);
  await_caught_up(first);

  Application second = job.start(second_state.path(), 2);
  job.write_each_word(200);
  await_caught_up(second);
  await_caught_up(first);
  EXPECT_EQ(first.progress().tasks.size(), 4);
  EXPECT_EQ(second.progress().tasks.size(), 4);

  job.write_each_word(200);
  first.request_stop();
  EXPECT_TRUE(succeeds(first.wait()));
  EXPECT_EQ(first.progress().phase, Phase::kStopped);
  job.write_each_word(200);
  await_caught_up(second);
  EXPECT_EQ(second.progress().tasks.size(), 8);

  // The first one's copies are behind by now, and its directory is free again.
  second.request_stop();
  EXPECT_TRUE(succeeds(second.wait()));
  job.write_each_word(200);
  await_caught_up(job.start(first_state.path()));
  job.expect_each_word_counted(1'000);
}

TEST(Embedding, WaitsOutARestartOfTheBroker) {
  const live::ScratchDir state;
  const Job job;
  const Application application = job.start(state.path());
  job.write_each_word(100);
  await_caught_up(application);

  job.write_each_word(5'000);
  // Not SIGKILL, after which a lone broker can lose an abort. See docs/guarantees.md.
  live::stack({"down", "kafka"});
  std::this_thread::sleep_for(std::chrono::seconds{12});  // Past the deadline of every call.
  live::stack({"up", "kafka"});

  job.write_each_word(100);
  await_caught_up(application);
  job.expect_each_word_counted(5'200);
}

TEST(Embedding, AFailureIsReturnedToTheCaller) {
  const live::ScratchDir state;
  const Job job;
  Application application = job.start(state.path());
  job.write({{"k", "bad"}});
  EXPECT_TRUE(fails_with(application.wait(), {"bad record at topic", "offset 0", "rude"}));
  EXPECT_EQ(application.progress().phase, Phase::kFailed);
}

}  // namespace
}  // namespace weir::test
