// `weir set-aside`: what an application has set aside, and requests to deliver or forget it.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include <weir/row.h>

#include "engine/log/kafka.h"
#include "tools/commands.h"

namespace weir::tools {
namespace {

using namespace std::chrono_literals;

constexpr Duration kDeadline = 30s;
constexpr Duration kPause = 10ms;

struct SetAsideSettings {
  log::KafkaOptions kafka{.group = "weir-set-aside"};
  std::string app_id;
  std::string name;
  std::string action;
  std::string id;

  std::string topic() const { return "weir." + app_id + "." + name + "-set-aside"; }
};

/// By id, the latest notice of each transaction that is still set aside.
using Notices = std::map<std::string, Row>;

void note(Notices& notices, const RawRecord& record) {
  Row notice = Row::from_json(record.value.value_or(""));
  const auto id = notice.get<std::string>("id");
  const auto event = notice.get<std::string>("event");
  if (event == "set-aside" || event == "refused") notices[id] = std::move(notice);
  if (event == "delivered" || event == "discarded") notices.erase(id);
}

Status read_partition(log::Consumer& consumer, const TopicPartition& partition, NextOffset start,
                      Notices& notices) {
  auto feed = consumer.open(partition, start);
  if (!feed) return Error{feed.error().message};
  for (Duration waited{}; waited < kDeadline;) {
    if (const log::Message* message = (*feed)->peek()) {
      note(notices, message->record);
      (*feed)->pop();
      waited = {};
      continue;
    }
    if (const log::Failure* failure = (*feed)->failure()) return Error{failure->message};
    if ((*feed)->at_end()) return {};
    if (const auto served = consumer.serve(); !served) return Error{served.error().message};
    std::this_thread::sleep_for(kPause);
    waited += kPause;
  }
  return Error{"the brokers gave no more of " + partition.topic + "; try again"};
}

Result<Notices> read_notices(log::Log& kafka, const std::string& topic) {
  const auto admin = kafka.admin();
  const auto topics = admin->topics();
  if (!topics) return Error{topics.error().message};
  const auto found = std::ranges::find(*topics, topic, &TopicInfo::name);
  if (found == topics->end()) {
    return Error{"there is no topic " + topic +
                 "; --app-id and --name must be those of an application whose policy is to set "
                 "incomplete transactions aside"};
  }
  std::vector<TopicPartition> partitions;
  partitions.reserve(static_cast<std::size_t>(found->partitions));
  for (std::int32_t i = 0; i < found->partitions; ++i) partitions.push_back({topic, {i}});
  const auto marks = admin->watermarks(partitions);
  if (!marks) return Error{marks.error().message};

  Notices notices;
  const auto consumer = kafka.consumer(log::ReadPattern::kControl, [] {});
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const Status read = read_partition(*consumer, partitions[i], (*marks)[i].start, notices);
    if (!read) return read.error();
  }
  return notices;
}

Status send_request(log::Log& kafka, const std::string& topic, const SetAsideSettings& asked) {
  if (const auto made = kafka.admin()->create({.name = topic}); !made) {
    return Error{made.error().message};
  }
  const auto producer = kafka.producer();
  const auto now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const auto sent =
      producer->send({topic, {}}, {.key = asked.id, .value = asked.action, .time = now});
  if (!sent) return Error{sent.error().message};
  const auto flushed = producer->flush(kDeadline);
  if (!flushed) return Error{flushed.error().message};
  if (!*flushed) return Error{"the brokers did not acknowledge the request; try again"};
  fmt::print("asked to {} {}; `weir set-aside list` shows what came of it\n", asked.action,
             asked.id);
  return {};
}

Status act(const SetAsideSettings& asked) {
  const auto kafka = log::open_kafka(asked.kafka);
  if (!kafka) return kafka.error();
  const Result<Notices> notices = read_notices(**kafka, asked.topic());
  if (!notices) return notices.error();
  if (asked.action == "list") {
    for (const auto& [id, notice] : *notices) fmt::print("{}\n", notice.to_json());
    return {};
  }
  const auto notice = notices->find(asked.id);
  if (notice == notices->end()) {
    return Error{"give the id of a transaction that `weir set-aside list` shows"};
  }
  return send_request(**kafka, notice->second.get<std::string>("retry_topic"), asked);
}

}  // namespace

int set_aside(int argc, const char* const* argv) {
  SetAsideSettings asked;
  CLI::App app(
      "Lists the transactions that an application has set aside, or asks it to act on one.",
      "weir set-aside");
  app.add_option("action", asked.action,
                 "retry delivers it if it has become complete, and force delivers what there is")
      ->required()
      ->check(CLI::IsMember({"list", "retry", "force", "discard"}));
  app.add_option("id", asked.id, "The transaction");
  app.add_option("--brokers", asked.kafka.brokers)->required()->type_name("HOST:PORT,...");
  app.add_option("--app-id", asked.app_id, "The application's")->required();
  app.add_option("--name", asked.name, "What it passed to transactions()")->required();
  app.add_option("-X", "Any librdkafka property")
      ->type_name("NAME=VALUE")
      ->take_all()
      ->each([&](const std::string& property) {
        const std::size_t equals = property.find('=');
        if (equals == std::string::npos) throw CLI::ValidationError("write it as NAME=VALUE");
        asked.kafka.properties[property.substr(0, equals)] = property.substr(equals + 1);
      });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& mistake) {
    return app.exit(mistake) == 0 ? 0 : 2;
  }

  Status outcome;
  try {
    outcome = act(asked);
  } catch (const BadRecord& bad) {
    outcome = Error{asked.topic() + " holds a record that Weir did not write: " + bad.what()};
  }
  if (!outcome) fmt::print(stderr, "weir set-aside: {}\n", outcome.error().message);
  return outcome ? 0 : 1;
}

}  // namespace weir::tools
