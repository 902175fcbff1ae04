// `weir status`: what an instance's status page shows, for a terminal or a script.
#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <boost/json/parse.hpp>
#include <boost/json/value.hpp>
#include <curl/curl.h>
#include <fmt/core.h>

#include "api/query/address.h"
#include "tools/commands.h"
#include "tools/table.h"

namespace weir::tools {
namespace {

using StatusRows = std::vector<std::vector<std::string>>;

Result<std::string> fetch_status(const query::Address& address, long timeout_ms) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20U;
  const curl_write_callback keep = [](char* data, std::size_t, std::size_t size, void* body) {
    return static_cast<std::string*>(body)->append(data, size).size() > kMostBytes ? 0 : size;
  };
  const std::string url = "http://" + address.text() + "/v1/status";
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  std::string body;
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROXY, "");
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT_MS, timeout_ms);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, keep);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);
  const CURLcode code = curl_easy_perform(curl.get());
  if (code == CURLE_OK) return body;
  return Error{fmt::format("cannot get {}: {}; give the address of the program's own --http", url,
                           curl_easy_strerror(code))};
}

/// A JSON object. Asking for a member that it lacks throws.
class Members {
 public:
  explicit Members(const boost::json::value& value) : object_(&value.as_object()) {}

  Members operator[](const char* name) const { return Members(object_->at(name)); }
  const boost::json::object& all() const { return *object_; }

  std::vector<Members> each(const char* name) const {
    const boost::json::array& items = object_->at(name).as_array();
    return {items.begin(), items.end()};
  }

  const boost::json::array& list(const char* name) const { return object_->at(name).as_array(); }
  std::string text(const char* name) const { return std::string(object_->at(name).as_string()); }
  bool flag(const char* name) const { return object_->at(name).as_bool(); }
  double number(const char* name) const { return object_->at(name).to_number<double>(); }
  std::string whole(const char* name) const { return fmt::format("{:.0f}", number(name)); }
  std::string seconds(const char* name) const {
    return fmt::format("{:.1f} s", number(name) / 1e3);
  }
  std::string mebibytes(const char* name) const {
    return fmt::format("{:.0f} MiB", number(name) / (1U << 20U));
  }

 private:
  const boost::json::object* object_;
};

std::string headline(const Members& status) {
  const Members current = status["current"];
  const Members used = status["resources"];
  std::string text = fmt::format(
      "{} is {}, as instance {}\n"
      "reading {:.1f}/s, writing {:.1f}/s, lag {}, staleness {}, commit time {} ms\n"
      "memory {} of {}, disk {} with {} free\n",
      printable(status.text("app_id")), printable(status.text("phase")),
      printable(status.text("instance")), current.number("read_per_second"),
      current.number("written_per_second"), current.whole("lag"), current.seconds("staleness_ms"),
      current.whole("commit_ms"), used.mebibytes("memory_bytes"),
      used.mebibytes("memory_budget_bytes"), used.mebibytes("disk_bytes"),
      used.mebibytes("disk_free_bytes"));
  for (const Members& finding : status.each("findings")) {
    text += fmt::format("\n{}: {}\n", printable(finding.text("severity")),
                        printable(finding.text("summary")));
    const std::string more = finding.text("detail") + '\n' + finding.text("advice");
    for (const auto line : absl::StrSplit(more, '\n', absl::SkipEmpty())) {
      text += fmt::format("  {}\n", printable(std::string(line)));
    }
  }
  return text;
}

StatusRows cut_rows(const Members& status) {
  StatusRows rows{{"CUT", "COMMIT", "POSITION", "STATE", "STALENESS", "HELD BACK BY"}};
  for (const Members& cut : status.each("cuts")) {
    const std::string holder = cut.text("held_by");
    rows.push_back({cut.text("timeline"), cut.whole("commit"), cut.text("position"),
                    cut.text("state"), cut.seconds("staleness_ms"),
                    holder.empty() ? "-" : holder + ": " + cut.text("held_because")});
  }
  return rows;
}

StatusRows flow_rows(const Members& status) {
  StatusRows rows{{"STAGE", "DOES", "TOPIC", "RECORDS", "PER SECOND", "LAG"}};
  for (const Members& stage : status.each("stages")) {
    for (const char* does : {"reads", "writes"}) {
      for (const Members& flow : stage.each(does)) {
        rows.push_back({stage.text("name"), does, flow.text("topic"), flow.whole("records"),
                        fmt::format("{:.1f}", flow.number("per_second")),
                        flow.all().contains("lag") ? flow.whole("lag") : "-"});
      }
    }
  }
  return rows;
}

std::string task_name(const Members& task) {
  return fmt::format("{}[{}]", task.text("stage"), task.whole("partition"));
}

StatusRows task_rows(const Members& status) {
  StatusRows rows{{"TASK", "STATE", "LAG", "STALENESS", "STALLED", "NOTES"}};
  for (const Members& task : status.each("tasks")) {
    const std::string notes =
        absl::StrJoin(task.list("notes"), "; ",
                      [](std::string* out, const auto& note) { *out += note.as_string(); });
    rows.push_back({task_name(task), task.flag("restoring") ? "restoring" : "running",
                    task.whole("lag"), task.seconds("staleness_ms"), task.seconds("stalled_ms"),
                    notes.empty() ? "-" : notes});
  }
  for (const Members& standby : status.each("standbys")) {
    rows.push_back({task_name(standby), standby.flag("warm") ? "standby" : "warming",
                    standby.whole("lag"), "-", "-",
                    standby.flag("heir") ? "it moves here once warm" : "-"});
  }
  return rows;
}

StatusRows instance_rows(const Members& status) {
  StatusRows rows{{"INSTANCE", "QUERIES", "TOPOLOGY", "TASKS"}};
  for (const Members& instance : status.each("instances")) {
    std::vector<std::string> stages;
    for (const auto& stage : instance["tasks"].all()) {
      const std::string partitions = absl::StrJoin(
          stage.value().as_array(), ",",
          [](std::string* out, const auto& each) { *out += std::to_string(each.as_int64()); });
      stages.push_back(fmt::format("{}[{}]", std::string(stage.key()), partitions));
    }
    const std::string address = instance.text("address");
    rows.push_back({instance.text("id"), address.empty() ? "-" : address,
                    instance.flag("same_topology") ? "same" : "another",
                    stages.empty() ? "-" : absl::StrJoin(stages, " ")});
  }
  return rows;
}

Result<std::string> status_report(const std::string& where, long timeout_ms, bool as_json) {
  const Result<query::Address> address = query::Address::parse(where);
  if (!address) return address.error();
  const Result<std::string> body = fetch_status(*address, timeout_ms);
  if (!body) return body.error();
  try {
    const boost::json::value parsed = boost::json::parse(*body);
    const Members status(parsed);
    std::string text = headline(status);
    for (const auto rows_of : {cut_rows, flow_rows, task_rows, instance_rows}) {
      const StatusRows rows = rows_of(status);
      if (rows.size() > 1) text += '\n' + format_table(rows);
    }
    return as_json ? *body + '\n' : text;
  } catch (const std::exception& /*of a missing or mistyped member*/) {
    return Error{address->text() + " answers, but not as a Weir program does; check the port"};
  }
}

}  // namespace

int show_status(int argc, const char* const* argv) {
  std::string where;
  long timeout_ms = 10'000;
  bool as_json = false;
  CLI::App app("Shows what a running instance is doing, and what is wrong with it.", "weir status");
  app.add_option("--http", where, "What the program was given as its --http")
      ->type_name("[HOST:]PORT")
      ->envname("WEIR_HTTP")
      ->required();
  app.add_flag("--json", as_json, "Print one JSON object in place of the tables");
  app.add_option("--timeout-ms", timeout_ms, "How long to wait for the answer")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& mistake) {
    return app.exit(mistake) == 0 ? 0 : 2;
  }

  const Result<std::string> report = status_report(where, timeout_ms, as_json);
  if (report) {
    fmt::print("{}", *report);
  } else {
    fmt::print(stderr, "weir status: {}\n", report.error().message);
  }
  return report ? 0 : 1;
}

}  // namespace weir::tools
