// `weir query`, as a person or a script runs it.
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "tests/support/assertions.h"
#include "tests/support/child.h"
#include "tests/unit/queries/words.h"

namespace weir::test {
namespace {

struct Ran {
  int code;
  std::string output;
  std::string errors;
};

live::Command query_command(const std::string& address, live::Command words) {
  words.insert(words.begin(), {WEIR_TOOL, "query"});
  words.insert(words.end(), {"--grpc", address});
  return words;
}

class QueryTool : public testing::Test {
 protected:
  QueryTool() {
    cluster.put("ann", "tea", 1'000);
    cluster.put("bob", "tea", 2'000);
    cluster.put("cy\x1b[2J\n", "<b>\"milk\"", 3'000);
    answer(cluster.queries(0).get(kUses, "tea", cluster.fresh()));
  }

  Ran ask(const live::Command& words) const {
    live::Child tool(query_command(cluster.address(0), words));
    const int code = tool.wait();
    return {code, tool.output(), tool.errors()};
  }

  WordsCluster cluster{{.every_kind = true, .config = {.limits = {.scan_entries = 2}}}};
};

TEST_F(QueryTool, PrintsTablesForPeople) {
  EXPECT_EQ(ask({"stores"}).output,
            "STORE     KIND       KEY   VALUE  PARTITIONS\n"
            "latest    key_value  text  text   4\n"
            "sessions  session    text  int64  4\n"
            "uses      key_value  text  int64  4\n"
            "versions  versioned  text  text   4\n"
            "windows   window     text  int64  4\n");
  EXPECT_EQ(ask({"get", "latest", "bob", "ann"}).output,
            "KEY  TIME                      VALUE\n"
            "bob  1970-01-01T00:00:02.000Z  tea\n"
            "ann  1970-01-01T00:00:01.000Z  tea\n");
  EXPECT_TRUE(mentions(ask({"scan", "windows", "--key", "ann"}).output,
                       "ann  1970-01-01T00:00:01.000Z to 1970-01-01T00:00:01.010Z  1\n"));
  EXPECT_TRUE(mentions(ask({"plan"}).output, {cluster.address(0), cluster.address(1), "words[3]"}));

  const std::string odd = ask({"scan", "latest", "--prefix", "c"}).output;
  EXPECT_TRUE(mentions(odd, {R"(cy\x1b[2J\n)", R"(<b>"milk")"}));
  EXPECT_EQ(odd.find('\x1b'), std::string::npos);
}

TEST_F(QueryTool, PrintsJsonForScriptsAndScansPastTheServersLimit) {
  const std::string ann = R"({"key":"ann","value":"tea","time_ms":1000})"
                          "\n";
  const std::string bob = R"({"key":"bob","value":"tea","time_ms":2000})"
                          "\n";
  const std::string cy = R"({"key":"cy\u001b[2J\n","value":"<b>\"milk\"","time_ms":3000})"
                         "\n";
  EXPECT_EQ(ask({"scan", "latest", "--json"}).output, ann + bob + cy);
  EXPECT_EQ(ask({"scan", "latest", "--json", "--descending", "--until", "c"}).output, bob + ann);

  const Ran first = ask({"scan", "latest", "--json", "--limit", "1"});
  EXPECT_EQ(first.output, ann);
  const std::size_t at = first.errors.rfind(' ') + 1;
  const std::string token = first.errors.substr(at, first.errors.size() - at - 1);
  EXPECT_EQ(ask({"scan", "latest", "--json", "--resume", token}).output, bob + cy);

  const RecordPlace place = cluster.write("words", {"dee", "rum", Timestamp(Duration(4'000))});
  const std::string offset =
      "words:" + std::to_string(place.partition.value) + ":" + std::to_string(place.offset.value);
  EXPECT_EQ(ask({"get", "uses", "rum", "--json", "--after-offset", offset}).output,
            R"({"key":"rum","value":1,"time_ms":4000})"
            "\n");
}

TEST_F(QueryTool, WatchesUntilItIsStopped) {
  const live::Child tool(
      query_command(cluster.address(1), {"watch", "latest", "--key", "ann", "--json"}));
  const auto await_line = [&](const std::string& line) {
    live::await(line, [&] { return tool.output().find(line + "\n") != std::string::npos; });
  };
  await_line(R"({"synced":true})");
  cluster.put("ann", "rum", 5'000);
  await_line(R"({"key":"ann","value":"rum","time_ms":5000})");
  cluster.put("ann", std::nullopt, 6'000);
  await_line(R"({"key":"ann","deleted":true})");
}

TEST_F(QueryTool, ExitsWithOneForAFailureAndTwoForBadFlags) {
  const Ran missing = ask({"get", "latest", "ann", "zed"});
  EXPECT_EQ(missing.code, 1);
  EXPECT_TRUE(mentions(missing.output, "tea"));
  EXPECT_EQ(missing.errors, "weir query: latest has nothing for zed\n");

  const Ran unserved = ask({"scan", "private"});
  EXPECT_EQ(unserved.code, 1);
  EXPECT_TRUE(mentions(unserved.errors, ".queryable = true"));
  EXPECT_EQ(ask({"stores", "--tls"}).code, 1);
  for (const live::Command& bad : std::vector<live::Command>{
           {},
           {"get", "latest"},
           {"scan", "latest", "--limit", "0"},
           {"get", "latest", "a", "--after-lsn", "0/1", "--after-commit", "1"},
           {"get", "latest", "a", "--after-offset", "words:x"}}) {
    EXPECT_EQ(ask(bad).code, 2) << testing::PrintToString(bad);
  }
}

}  // namespace
}  // namespace weir::test
