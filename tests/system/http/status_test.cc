// The status page in a real browser, `weir status`, and real programs that serve them.

#include <atomic>
#include <fstream>
#include <string>
#include <unistd.h>

#include <boost/json/parse.hpp>

#include <weir/application.h>

#include "tests/support/assertions.h"
#include "tests/support/topics.h"
#include "tests/system/instance.h"
#include "tests/unit/http/shown.h"

namespace weir::test {
namespace {

using live::http_get;
using live::metric;

constexpr const char* kMarkup = "<img src=x onerror=alert(1)></script>&amp;";
constexpr const char* kMarkupAsText = "&lt;img src=x onerror=alert(1)&gt;&lt;/script&gt;&amp;amp;";

/// The page's elements after its script has run for a few seconds, without that script.
std::string render_once(const std::string& address) {
  const live::ScratchDir profile;
  live::Command command{"/usr/bin/env",
                        "--unset=LD_PRELOAD",
                        "chromium",
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--disable-dev-shm-usage",
                        "--no-first-run",
                        "--no-proxy-server",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                        "--user-data-dir=" + profile.path(),
                        "--virtual-time-budget=2500",
                        "--dump-dom",
                        "http://" + address + "/"};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");
  live::Child browser(command);
  if (browser.wait() != 0) throw std::runtime_error("chromium failed:\n" + browser.errors());
  const std::string page = browser.output();
  const std::string body = page.substr(page.find("<body"));
  return body.substr(0, body.find("<script>\n\"use strict\""));
}

/// The browser's time is virtual, and on a busy machine it may run out before an answer is drawn.
std::string render(const std::string& address, const std::string& awaited) {
  std::string page;
  live::await("the page to show " + awaited, [&] {
    page = render_once(address);
    return page.find(awaited) != std::string::npos;
  });
  return page;
}

/// An attribute's value may hold a raw '<', so only one that opens a tag counts.
bool has_image(const std::string& page) { return page.find("<img src=\"") != std::string::npos; }

struct ToolRun {
  int code;
  std::string out;
  std::string err;
};

ToolRun weir_status(live::Command flags) {
  flags.insert(flags.begin(), {WEIR_TOOL, "status"});
  live::Child tool(flags);
  const int code = tool.wait();
  return {code, tool.output(), tool.errors()};
}

std::string await_logged(const live::Child& program, const std::string& phrase) {
  live::await(phrase, [&] { return program.errors().find(phrase) != std::string::npos; });
  const std::string log = program.errors();
  return log.substr(log.find(phrase) + phrase.size());
}

std::string http_address_of(const live::Child& program) {
  const std::string rest = await_logged(program, "the status page is at http://");
  return rest.substr(0, rest.find('/'));
}

TEST(StatusPage, ShowsMarkupAsTextWhereverItComes) {
  const Shown site(troubled(kMarkup));
  const std::string page = render(site.address(), "Totals");
  EXPECT_FALSE(has_image(page)) << page;
  for (const std::string field :
       {"one", "note", "gauge", "input", "output", "stage", "reason", "address", "timeline",
        "position", "holder", "because", "standby"}) {
    EXPECT_TRUE(mentions(page, field + kMarkupAsText));
  }
  EXPECT_TRUE(mentions(page, {"in[0] has got no further for 1m30s", "750 of 1K offsets restored",
                              "another topology", "1–2", "<path d=\"M"}));
}

TEST(StatusPage, KeepsWhatItLastHeardWhenTheInstanceStopsAnswering) {
  const Shown site(troubled(""));
  bool answered = false;
  const auto relay = *http::Server::start(
      {"127.0.0.1", 0}, {.answer = [&](std::string_view path) {
        if (path == "/") answered = false;
        if (path == "/v1/status" && std::exchange(answered, true)) return http::Response{502};
        return http::Response{200, site.get(std::string(path)).body, "text/html; charset=utf-8"};
      }});
  const std::string page = render(relay->address().text(), "This is how things stood");
  EXPECT_TRUE(mentions(page, {"No answer for", "HTTP 502", "class=\"silent\"", "52000"}));
}

TEST(StatusPage, ShowsAKeyThatWaitsAndThenTheTopicNameThatStoppedTheApplication) {
  const std::string in = live::unique_name("markup");
  live::create_topic(in, 1);
  live::TopicWriter(in).write({{std::string("key") + kMarkup, std::string("topic") + kMarkup}});
  std::atomic<bool> waiting = true;
  Builder builder;
  builder.stream(Topic<std::string, std::string>{in})
      .route([&](const std::string& key, const std::string& value) {
        return waiting ? throw TryAgain("nothing is known of " + key) : value;
      });
  const live::ScratchDir state;
  Result<Application> application =
      Application::start(*builder.build(), {.app_id = in,
                                            .brokers = live::brokers(),
                                            .state_dir = state.path(),
                                            .max_instances = 2,
                                            .http = "0"});
  ASSERT_TRUE(succeeds(application));
  const std::string address = application->http_address();

  live::await("the record to wait",
              [&] { return mentions(http_get(address, "/v1/status").body, "nothing is known"); });
  std::string page = render(address, "nothing is known");
  EXPECT_TRUE(mentions(page, std::string("key") + kMarkupAsText));
  EXPECT_FALSE(has_image(page)) << page;

  waiting = false;
  EXPECT_TRUE(fails_with(application->wait(), {"cannot name a topic"}));
  EXPECT_EQ(http_get(address, "/livez").status, 503);
  page = render(address, "The instance has failed");
  EXPECT_TRUE(mentions(page, std::string("'topic") + kMarkupAsText + "' cannot name a topic"));
  EXPECT_FALSE(has_image(page)) << page;
}

TEST(StatusTool, PrintsTablesThatCannotSteerTheTerminal) {
  const Shown site(troubled("\x1b[2J"));
  const ToolRun tables = weir_status({"--http", site.address()});
  EXPECT_EQ(tables.code, 0) << tables.err;
  EXPECT_TRUE(mentions(tables.out, {"shop is restoring", "problem: in[0] has got no further",
                                    "\n  note\\x1b[2J\n", "HELD BACK BY", "52000", "in[1,2]"}));
  EXPECT_EQ(tables.out.find('\x1b'), std::string::npos);

  const ToolRun json = weir_status({"--json", "--http", site.address()});
  EXPECT_EQ(boost::json::parse(json.out).at_pointer("/cuts/0/held_by"), "holder\x1b[2J");
}

TEST(StatusTool, SaysWhyItHasNoStatus) {
  http::Response answer{200, R"({"status":"UP"})"};
  const auto other =
      *http::Server::start({"127.0.0.1", 0}, {.answer = [answer](auto) { return answer; }});
  const auto lacking =
      *http::Server::start({"127.0.0.1", 0}, {.answer = [](auto) { return http::Response{404}; }});
  const auto failure = [](const live::Command& flags) {
    const ToolRun run = weir_status(flags);
    return std::to_string(run.code) + ' ' + run.out + run.err;
  };
  EXPECT_TRUE(mentions(failure({"--http", other->address().text()}),
                       {"1 weir status", "not as a Weir program"}));
  EXPECT_TRUE(mentions(failure({"--http", lacking->address().text()}),
                       {"1 weir status", "cannot get http://"}));
  EXPECT_TRUE(mentions(failure({"--http", "no port"}), {"1 weir status", "is not an address"}));
  EXPECT_TRUE(mentions(failure({}), "2 --http is required"));
}

class Staying : public testing::Test {
 protected:
  /// Runs a program on a capture of these lines, until it says that the input has ended.
  live::Child& run(live::Command command, const std::string& lines) {
    const std::string capture = folder_.path() + "/capture.jsonl";
    std::ofstream(capture) << lines;
    command.insert(command.end(), {"--capture", capture, "--stay", "--http", "0"});
    await_logged(program_.emplace(command), "serving until");
    return *program_;
  }

 private:
  live::ScratchDir folder_;
  std::optional<live::Child> program_;
};

TEST_F(Staying, ServesAfterTheOutputUntilASignal) {
  live::Child& tally = run({WEIR_TALLY, "--prefix", "p"}, R"(
      {"topic":"p.left","partition":0,"offset":0,"ts":1,"key":"k","payload":"word"}
      {"topic":"p.right","partition":0,"offset":0,"ts":2,"key":"k","payload":"word"})");
  const std::string output = tally.output();
  EXPECT_TRUE(mentions(output, R"("key":"word","payload":"2")"));
  const std::string address = http_address_of(tally);
  EXPECT_EQ(http_get(address, "/readyz").status, 200);
  EXPECT_EQ(metric(http_get(address, "/metrics").body, "weir_records_read_total"), 4);

  tally.signal(SIGINT);
  EXPECT_EQ(tally.wait(), 0);
  EXPECT_EQ(tally.output(), output);
}

TEST_F(Staying, ShowsWhyARunFailedAndStillExitsWithOne) {
  live::Child& tool = run({WEIR_TOOL, "assemble", "--prefix", "p"},
                          R"({"topic":"p.transaction","partition":0,"offset":3,"payload":"{"})");
  const ToolRun status = weir_status({"--http", http_address_of(tool)});
  EXPECT_TRUE(
      mentions(status.out, {"problem: The instance has failed", "p.transaction", "offset"}));
  tool.signal(SIGTERM);
  EXPECT_EQ(tool.wait(), 1);
}

TEST(Metrics, OfTwoInstancesAddUpToWhatTheBrokerHolds) {
  constexpr int kRecords = 300;
  const std::string name = live::unique_name("metrics");
  for (const char* topic : {".left", ".right", ".counts"}) live::create_topic(name + topic, 2);
  const live::ScratchDir states[2];
  live::Instance first(WEIR_TALLY, name, states[0], {"--http", "0"});
  live::Instance second(WEIR_TALLY, name, states[1], {"--http", "0"});
  const std::string addresses[]{http_address_of(first), http_address_of(second)};
  std::string scrapes;
  const auto total = [&](const std::string& metric_name, const std::string& labels = "") {
    scrapes = http_get(addresses[0], "/metrics").body + http_get(addresses[1], "/metrics").body;
    return metric(scrapes, metric_name, labels);
  };
  live::await("both to be ready", [&] {
    return total("weir_instances") == 4 && http_get(addresses[0], "/readyz").status == 200 &&
           http_get(addresses[1], "/readyz").status == 200;
  });

  // A client that never finishes its request holds nothing up.
  const live::Connection slow(addresses[0]);
  slow.send("GET /metr");
  std::vector<live::Message> words(kRecords);
  for (int word = 0; word < kRecords; ++word)
    words[word] = {std::to_string(word), std::to_string(word)};
  live::TopicWriter(name + ".left").write(words);
  live::await("the counts to be committed, and the lag to end", [&] {
    return total("weir_records_written_total", name + ".counts") >= kRecords &&
           total("weir_records_read_total") >= 2 * kRecords &&
           total("weir_task_lag_offsets") == 0 && total("weir_task_staleness_seconds") == 0 &&
           total("weir_task_stalled_seconds") == 0;
  });
  EXPECT_EQ(metric(scrapes, "weir_records_read_total", "topic=\"" + name + ".left"), kRecords);
  EXPECT_EQ(metric(scrapes, "weir_records_written_total", name + ".counts"),
            live::TopicReader(name + ".counts").read_to_end().size());
  EXPECT_GT(metric(scrapes, "weir_commit_duration_seconds_sum"), 0);
  EXPECT_GT(metric(scrapes, "weir_disk_bytes"), 0);

  EXPECT_EQ(second.terminate(), 0);
  live::await("the first to have every task", [&] {
    return mentions(weir_status({"--http", addresses[0]}).out,
                    "by-word[0,1] " + name + ".left[0,1]");
  });
}

}  // namespace
}  // namespace weir::test
