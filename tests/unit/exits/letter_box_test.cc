// What `weir dead-letters` does, on the embedded log.
#include "tools/letter_box.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <weir/detail/dead_letter.h>

#include "engine/log/embedded.h"
#include "engine/log/partitioner.h"
#include "tests/unit/api/helpers.h"
#include "tools/topic_extent.h"

namespace weir::test {
namespace {

using tools::Fate;
using tools::Letter;
using tools::Verdict;

class LetterBox : public testing::Test {
 protected:
  LetterBox() {
    cluster.ensure_topic(box.name, box.partitions);
    cluster.ensure_topic("in", 3);
  }

  void post(const std::string& value, std::string_view kind = detail::kInputLetter,
            std::string_view topic = "in", Headers headers = {}) {
    const Origin origin{topic, {2}, {40}};
    const detail::DeadLetter letter({"k", value, at(5), headers},
                                    {kind, "no luck", "map", &origin, "shop"});
    cluster.append({box.name, {posted++ % box.partitions}}, letter.record());
  }

  /// Each verdict is noted as "id fate detail", with "still" if nothing was done.
  log::Outcome<> settle(const tools::Settlement& settlement = {},
                        std::function<log::Mishap(log::Call)> mishap = {}) {
    return tools::settle_letters(
        *cluster.connect({.mishap = std::move(mishap)}), box, settlement,
        [](const Letter& /*letter*/) { return true; },
        [&](const Verdict& verdict) {
          verdicts.push_back(verdict.id + (verdict.changed ? " " : " still ") +
                             std::string(to_string(verdict.fate)) + " " + verdict.detail);
        });
  }

  /// Each committed record, as "partition value@time" and its headers.
  Strings records_of(const TopicInfo& topic) {
    Strings lines;
    const auto log = cluster.connect({});
    EXPECT_TRUE(
        succeeds(tools::TopicExtent::of(*log, topic)
                     ->read([&](const TopicPartition& from, const log::Message& message) {
                       const RawRecord& record = message.record;
                       std::string line = std::to_string(from.partition.value) + " " +
                                          std::string(*record.value) + "@" +
                                          std::to_string(record.time.time_since_epoch().count());
                       for (const auto& [name, value] : record.headers) {
                         line.append(" ").append(name).append("=").append(value.value_or("-"));
                       }
                       lines.push_back(line);
                       return log::Outcome<>();
                     })));
    return lines;
  }

  std::map<Fate, int> fates() {
    std::map<Fate, int> counts;
    EXPECT_TRUE(succeeds(tools::read_letters(*cluster.connect({}), box, [&](const Letter& letter) {
      ++counts[letter.fate];
      return log::Outcome<>();
    })));
    return counts;
  }

  const engine::SystemClock clock;
  log::EmbeddedCluster cluster{clock};
  const TopicInfo box{"box", 2};
  const TopicInfo in{"in", 3};
  std::int32_t posted = 0;
  Strings verdicts;
};

TEST_F(LetterBox, ReplaysTheRecordAsItWasAndOnlyOnceUnlessToldAgain) {
  // It has been a letter of another application, and replayed, before.
  const std::vector<Header> headers = {
      {"weir.error.version", "1"}, {"weir.error.topic", "far"}, {"weir.replay.of", "old/0/0"}};
  post("v", detail::kInputLetter, "in", headers);
  ASSERT_TRUE(succeeds(settle()));
  ASSERT_TRUE(succeeds(settle()));
  const std::string replayed =
      "2 v@5 weir.error.version=1 weir.error.topic=far weir.replay.of=box/0/0 weir.replay.for=shop";
  EXPECT_EQ(records_of(in), Strings{replayed});
  EXPECT_EQ(verdicts, (Strings{"box/0/0 replayed to in/2", "box/0/0 still replayed "}));

  ASSERT_TRUE(succeeds(settle({.again = true})));
  EXPECT_EQ(records_of(in), Strings(2, replayed));
}

TEST_F(LetterBox, ADiscardedLetterIsKeptAndNotReplayed) {
  post("v");
  ASSERT_TRUE(succeeds(settle({.fate = Fate::kDiscarded})));
  ASSERT_TRUE(succeeds(settle()));
  EXPECT_EQ(records_of(in), Strings());
  EXPECT_EQ(fates(), (std::map<Fate, int>{{Fate::kDiscarded, 1}}));
}

TEST_F(LetterBox, WhatCannotGoBackKeepsWaitingUntilATopicIsNamed) {
  post("made", detail::kDerivedLetter);
  post("orphan", detail::kInputLetter, "gone");
  ASSERT_TRUE(succeeds(settle()));
  EXPECT_TRUE(mentions(verdicts.at(0), {"still waiting", "a step made it", "--to"}));
  EXPECT_TRUE(mentions(verdicts.at(1), {"still waiting", "no gone[2]", "--to"}));
  EXPECT_EQ(fates(), (std::map<Fate, int>{{Fate::kWaiting, 2}}));

  ASSERT_TRUE(succeeds(settle({.to = "in"})));
  const std::string partition = std::to_string(log::partition_of("k", 3).value);
  EXPECT_EQ(records_of(in), (Strings{partition + " made@5 weir.replay.of=box/0/0",
                                     partition + " orphan@5 weir.replay.of=box/1/0"}));
}

TEST_F(LetterBox, HoweverARunEndsTheNextDoesExactlyWhatIsLeft) {
  using enum log::Mishap;
  int letters = 0;
  for (const log::Mishap mishap : {kRefused, kReplyLost, kCrashBefore, kCrashAfter}) {
    for (const log::Call call : {log::Call::kSend, log::Call::kCommit}) {
      for (const int spared : {0, 1}) {
        if (call == log::Call::kCommit && spared > 0) continue;
        post(std::to_string(letters++));
        post(std::to_string(letters++));
        int calls = 0;
        (void)settle(
            {}, [&](log::Call made) { return made == call && calls++ == spared ? mishap : kNone; });
        EXPECT_GT(calls, spared);
        ASSERT_TRUE(succeeds(settle()));
        ASSERT_EQ(std::ssize(records_of(in)), letters);
        ASSERT_EQ(fates(), (std::map<Fate, int>{{Fate::kReplayed, letters}}));
      }
    }
  }
}

TEST_F(LetterBox, ASecondRunTakesOverFromOneThatIsHalfWay) {
  constexpr int kLetters = 250;  // Two transactions' worth.
  for (int i = 0; i < kLetters; ++i) post(std::to_string(i));
  int commits = 0;
  const log::Outcome<> first = settle({}, [&](log::Call call) {
    if (call == log::Call::kCommit && ++commits == 2) {
      EXPECT_TRUE(succeeds(settle()));
    }
    return log::Mishap::kNone;
  });
  EXPECT_TRUE(fails_with(first, {"another run"}));
  EXPECT_EQ(std::ssize(records_of(in)), kLetters);
  EXPECT_EQ(fates(), (std::map<Fate, int>{{Fate::kReplayed, kLetters}}));
}

TEST_F(LetterBox, PassesOverOtherRecordsAndRefusesANewerFormat) {
  cluster.append({box.name, {0}}, {.value = "no letter"});
  EXPECT_TRUE(fates().empty());
  const Header newer{"weir.error.version", "2"};
  cluster.append({box.name, {0}}, {.headers = {&newer, 1}});
  EXPECT_TRUE(fails_with(settle(), {"box", "weir.error.version=2", "newer"}));
}

TEST(LetterTopics, AreThoseOfOneApplicationAndItsEffects) {
  std::vector<TopicInfo> all;
  for (const char* name :
       {"weir.shop.dead-letters", "weir.shop.mail-dead-letters", "weir.shop.manifest",
        "weir.shop.changelog.manifest", "weir.shop.changelog.x-dead-letters",
        "weir.shop.eu.manifest", "weir.shop.eu.dead-letters", "weir.shop.eu.mail-dead-letters",
        "weir.shops.dead-letters"}) {
    all.push_back({name, 1});
  }
  EXPECT_EQ(tools::letter_topics_of("shop", all), std::vector(all.begin(), all.begin() + 2));
}

}  // namespace
}  // namespace weir::test
