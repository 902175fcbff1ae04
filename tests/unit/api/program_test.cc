#include <filesystem>
#include <fstream>

#include <weir/application.h>
#include <weir/program.h>

#include "api/app/state_directory.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

constexpr std::string_view kFirst =
    R"({"topic":"in","partition":0,"offset":7,"ts":1,"headers":["h","v","n",null],"key":"a","payload":"x"})";
constexpr std::string_view kSecond =
    R"({"topic":"in","partition":0,"offset":9,"ts":2,"key":null,"payload":"y"})";
constexpr std::string_view kBothCopied =
    R"({"topic":"out","partition":0,"offset":0,"tstype":"create","ts":1,"headers":["h","v","n",null],"key":"a","payload":"x"})"
    "\n"
    R"({"topic":"out","partition":0,"offset":1,"tstype":"create","ts":2,"key":null,"payload":"y"})"
    "\n";

class CaptureRun : public testing::Test {
 protected:
  struct Ending {
    int code;
    std::string out;
    std::string err;
  };

  static Result<Topology> copy() {
    Builder builder;
    builder.stream(kIn).to(kOut);
    return builder.build();
  }

  static Ending run_with(const Strings& flags, const Result<Topology>& topology = copy()) {
    std::vector<const char*> argv{"/bin/copier"};
    for (const std::string& flag : flags) argv.push_back(flag.c_str());
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int code = run(static_cast<int>(argv.size()), argv.data(), topology);
    return {code, testing::internal::GetCapturedStdout(), testing::internal::GetCapturedStderr()};
  }

  Ending replay(std::initializer_list<std::string_view> pieces, Strings flags = {},
                const Result<Topology>& topology = copy()) {
    const std::string path = folder() / "capture.jsonl";
    std::ofstream file(path, std::ios::binary);
    for (const std::string_view piece : pieces) file << piece;
    file.close();
    flags.insert(flags.end(), {"--capture", path});
    return run_with(flags, topology);
  }

  const std::filesystem::path& folder() const { return scratch_->path(); }

 private:
  std::unique_ptr<app::ScratchDirectory> scratch_ =
      *app::ScratchDirectory::make_in(testing::TempDir());
};

TEST_F(CaptureRun, PrintsTheOutputInTheSameFormat) {
  const Ending ending = replay({kFirst, "\n", kSecond, "\n"});
  EXPECT_EQ(ending.code, 0);
  EXPECT_EQ(ending.out, kBothCopied);
  EXPECT_EQ(ending.err, "");
}

TEST_F(CaptureRun, ReadsAFileAsPeopleSaveIt) {
  EXPECT_EQ(replay({"\xEF\xBB\xBF", kFirst, "\r\n \r\n\n", kSecond}).out, kBothCopied);
  EXPECT_EQ(replay({kSecond, "\n", kFirst, "\n", kSecond, "\n"}).out, kBothCopied);
  EXPECT_EQ(replay({kFirst, "\n", R"({"topic":"in","offset":9.0,"ts":2e0,"payload":"y"})"}).out,
            kBothCopied);
}

TEST_F(CaptureRun, KeepsBinaryValues) {
  const std::string_view payload = "\"payload\":\"\\u0000\xff\\n\"}";
  EXPECT_TRUE(mentions(replay({R"({"topic":"in",)", payload}).out, {payload}));
}

TEST_F(CaptureRun, NamesTheLineAndTheRemedyOfABadCapture) {
  const auto refusal = [&](std::string_view line) {
    const Ending ending = replay({kFirst, "\n", line});
    EXPECT_EQ(ending.code, 1);
    EXPECT_EQ(ending.out, "");
    return ending.err;
  };
  EXPECT_TRUE(mentions(refusal(kSecond.substr(0, 30)), {"capture.jsonl, line 2", "not JSON"}));
  EXPECT_TRUE(mentions(refusal(std::string(10'000, '[')), {"line 2", "too deep"}));
  EXPECT_TRUE(mentions(refusal(R"({"id":1})"), {"line 2", "kcat -C -J"}));
  EXPECT_TRUE(mentions(refusal(R"({"topic":"in","partition":99999,"payload":""})"),
                       {"\"partition\" is 99999"}));
  EXPECT_TRUE(mentions(refusal(R"({"topic":"in","offset":7,"payload":"z"})"),
                       {"lines 1 and 2", "renumber"}));
  EXPECT_TRUE(mentions(replay({}).err, {"holds no records"}));
  EXPECT_TRUE(
      mentions(run_with({"--capture", folder() / "nothing"}).err, {"cannot open the capture"}));
  EXPECT_TRUE(mentions(replay({R"({"topic":"inn","payload":""})"}).err,
                       {"input topic in does not exist", "There are inn"}));
}

TEST_F(CaptureRun, LevelsThePartitionCountsOfTopicsThatAreReadTogether) {
  Builder builder;
  builder.stream(kIn).merge(builder.stream(kOther)).to(kOut);
  const Ending ending = replay({kFirst, "\n", R"({"topic":"other","partition":2,"payload":"z"})"},
                               {}, builder.build());
  EXPECT_EQ(ending.code, 0) << ending.err;
  EXPECT_TRUE(mentions(ending.out, {R"("payload":"x")", R"("payload":"z")"}));
}

TEST_F(CaptureRun, FollowsTheBadRecordFlag) {
  Builder builder;
  builder.stream(Topic<std::string, std::int32_t>{"in"}).to({"out"});
  const Ending stopped = replay({kFirst}, {}, builder.build());
  EXPECT_EQ(stopped.code, 1);
  EXPECT_TRUE(mentions(stopped.err, {"copier: bad record at topic in, partition 0, offset 7"}));

  const Ending lettered = replay({kFirst}, {"--on-bad-record", "dead-letter"}, builder.build());
  EXPECT_EQ(lettered.code, 0);
  EXPECT_TRUE(mentions(lettered.out, {"weir.copier.dead-letters", R"("payload":"x")"}));
}

TEST_F(CaptureRun, RefusesBadFlags) {
  EXPECT_EQ(run_with({"--help"}).code, 0);
  EXPECT_TRUE(mentions(run_with({}).err, {"--brokers HOST:PORT or --capture FILE"}));
  for (const Strings& flags : std::vector<Strings>{{"--brokers", "b"},
                                                   {"--workers", "0"},
                                                   {"--memory", "1MiB"},
                                                   {"--app-id", "a b"},
                                                   {"--commit-interval-ms", "9000"},
                                                   {"--on-bad-record", "ignore"},
                                                   {"-X", "secret"}}) {
    EXPECT_EQ(replay({kFirst}, flags).code, 2) << flags[0];
  }
}

TEST_F(CaptureRun, AStateDirectoryHasOneUserAtATimeAndKeepsItsId) {
  auto first = app::StateDirectory::lock(folder() / "shop");
  ASSERT_TRUE(succeeds(first));
  const std::string instance = (*first)->instance();
  EXPECT_TRUE(
      fails_with(Application::start(*copy(), {.app_id = "shop", .state_dir = folder()}),
                 {"already in use, by process " + std::to_string(getpid()), "--state-dir"}));
  first->reset();
  EXPECT_EQ((*app::StateDirectory::lock(folder() / "shop"))->instance(), instance);
}

}  // namespace
}  // namespace weir::test
