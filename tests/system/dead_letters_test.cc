// `weir dead-letters` beside a running application, on the real broker.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include <weir/application.h>
#include <weir/effect.h>

#include "tests/support/stack.h"
#include "tests/support/topics.h"
#include "tests/system/json.h"
#include "tests/unit/api/helpers.h"

namespace weir::live {
namespace {

using test::mentions;
using test::Strings;

/// Copies words, and mails them. Until it is mended, it cannot do the one for "bad…" or the other
/// for "rude".
class Mailer {
 public:
  Mailer() {
    create_topic(in, 2);
    create_topic(out, 1);
    Builder builder;
    const auto words =
        builder.stream(Topic<std::string, std::string>{in}).map([this](const std::string& word) {
          if (!mended && word.starts_with("bad"))
            throw BadRecord("cannot read \x1b[2J\n\xff" + word);
          return word;
        });
    words.to({out});
    effect(words, "mail", [this](const std::string& word, const Attempt& attempt) {
      const std::scoped_lock lock(mutex_);
      if (word != "rude") return;
      keys_.emplace_back(attempt.idempotency_key);
      if (!mended) throw BadRecord("returned to sender");
    });
    Result<Application> started =
        Application::start(*builder.build(), {.app_id = id,
                                              .brokers = brokers(),
                                              .state_dir = state_.path(),
                                              .on_bad_record = BadRecordPolicy::kDeadLetter,
                                              .max_instances = 1,
                                              .log_level = LogLevel::kError});
    if (!started) throw std::runtime_error(started.error().message);
    application_.emplace(*std::move(started));
  }

  void catch_up() const {
    await("the application to catch up", [&] { return application_->caught_up(); });
  }

  /// The idempotency key of each call for "rude".
  Strings keys() const {
    const std::scoped_lock lock(mutex_);
    return keys_;
  }

  const std::string id = unique_name("mailer");
  const std::string in = id + "-in";
  const std::string out = id + "-out";
  std::atomic<bool> mended = false;

 private:
  mutable std::mutex mutex_;
  Strings keys_;
  ScratchDir state_;
  std::optional<Application> application_;
};

class DeadLetterTool : public testing::Test {
 protected:
  /// All that it prints.
  std::string run(const Command& arguments, int exit_code = 0) const {
    Command command{WEIR_TOOL, "dead-letters", "--brokers", brokers(), "--app-id", mailer.id};
    command.insert(command.end(), arguments.begin(), arguments.end());
    Child tool(command);
    EXPECT_EQ(tool.wait(), exit_code) << tool.errors();
    return tool.output() + tool.errors();
  }

  std::vector<SqlRow> objects(const Command& arguments) const {
    std::vector<SqlRow> rows;
    simdjson::dom::parser parser;
    std::istringstream lines(run(arguments));
    for (std::string line; std::getline(lines, line);)
      rows.push_back(to_sql_row(parser.parse(line)));
    return rows;
  }

  Strings output() const {
    Strings words;
    TopicReader reader(mailer.out);
    for (const Message& message : reader.read_to_end()) words.push_back(*message.value);
    std::ranges::sort(words);
    return words;
  }

  Mailer mailer;
};

TEST_F(DeadLetterTool, ListsBothKindsAndReplaysEachOnce) {
  TopicWriter(mailer.in).write({{"k", "bad1"}, {"k", "bad2"}, {"k", "good"}, {"j", "rude"}});
  mailer.catch_up();
  const std::vector<SqlRow> letters = objects({"list", "--json"});
  ASSERT_EQ(letters.size(), 3U);
  EXPECT_EQ(letters[0].at("value"), "YmFkMQ==");
  EXPECT_EQ(letters[0].at("reason"), "cannot read \x1b[2J\nbad1");
  EXPECT_TRUE(mentions(letters[0].at("origin"), {mailer.in, R"("offset":)"}));
  EXPECT_EQ(letters[2].at("step"), "effect mail");
  const std::string table = run({"list"});
  EXPECT_TRUE(mentions(table, {"REASON\n", R"(\x1b[2J\nbad1)", "\nmail-dead-letters/0/"}));
  EXPECT_EQ(std::ranges::count(table, '\n'), 4);

  // While the cause stands, a replayed letter comes back as a new one.
  const std::string first = table.substr(table.find("\ndead-letters/0/") + 1);
  const Command replay_first = {"replay", first.substr(0, first.find(' '))};
  EXPECT_TRUE(mentions(run(replay_first), {"1 replayed"}));
  EXPECT_TRUE(mentions(run(replay_first), {"already replayed", "0 replayed"}));
  EXPECT_TRUE(mentions(run({"discard", letters[1].at("id")}), {"1 discarded"}));
  mailer.catch_up();

  mailer.mended = true;
  EXPECT_EQ(objects({"replay", "--all", "--json"}).size(), 2U);
  EXPECT_EQ(run({"replay", "--all"}), "0 replayed\n");
  mailer.catch_up();
  EXPECT_EQ(output(), (Strings{"bad1", "good", "rude"}));
  const Strings keys = mailer.keys();
  EXPECT_EQ(keys, Strings(2, keys.at(0)));
  EXPECT_EQ(run({"list"}), "No letter is waiting.\n");
  EXPECT_EQ(objects({"list", "--all", "--json"}).size(), 4U);

  EXPECT_TRUE(mentions(run({"replay", "dead-letters/0/99"}, 1), {"no letter dead-letters/0/99"}));
  EXPECT_TRUE(mentions(run({"list", "--topic", "nowhere"}, 1), {"no topic nowhere"}));
  EXPECT_TRUE(mentions(run({"replay"}, 2), {"ids or --all"}));
}

}  // namespace
}  // namespace weir::live
