// `weir set-aside`: what an application has set aside, and requests to deliver or forget it.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <weir/row.h>

#include "engine/clock.h"
#include "engine/names.h"
#include "tools/commands.h"
#include "tools/kafka_command.h"
#include "tools/topic_extent.h"

namespace weir::tools {
namespace {

constexpr Duration kRequestDeadline{30'000};

struct SetAsideSettings {
  std::string app_id;
  std::string name;
  std::string action;
  std::string id;

  std::string topic() const { return engine::Names(app_id).own(name + "-set-aside"); }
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

log::Outcome<Notices> read_notices(log::Log& kafka, const std::string& topic) {
  const auto topics = kafka.admin()->topics();
  if (!topics) return topics.error();
  const auto found = std::ranges::find(*topics, topic, &TopicInfo::name);
  if (found == topics->end()) {
    return refusal("there is no topic " + topic +
                   "; --app-id and --name must be those of an application whose policy is to set "
                   "incomplete transactions aside");
  }
  const auto extent = TopicExtent::of(kafka, *found);
  if (!extent) return extent.error();

  Notices notices;
  const auto read = extent->read(
      [&](const TopicPartition& /*from*/, const log::Message& message) -> log::Outcome<> {
        try {
          note(notices, message.record);
          return {};
        } catch (const BadRecord& bad) {
          return refusal(topic + " holds a record that Weir did not write: " + bad.what());
        }
      });
  if (!read) return read.error();
  return notices;
}

log::Outcome<> send_request(log::Log& kafka, const std::string& topic,
                            const SetAsideSettings& asked) {
  if (auto made = kafka.admin()->create({.name = topic}); !made) return made;
  const auto producer = kafka.producer();
  const RawRecord request{asked.id, asked.action, engine::SystemClock().now()};
  if (auto sent = producer->send({topic, {}}, request); !sent) return sent;
  const auto flushed = producer->flush(kRequestDeadline);
  if (!flushed) return flushed.error();
  if (!*flushed) return refusal("the brokers did not acknowledge the request; try again");
  fmt::print("asked to {} {}; `weir set-aside list` shows what came of it\n", asked.action,
             asked.id);
  return {};
}

log::Outcome<> act(log::Log& kafka, const SetAsideSettings& asked) {
  const auto notices = read_notices(kafka, asked.topic());
  if (!notices) return notices.error();
  if (asked.action == "list") {
    for (const auto& [id, notice] : *notices) fmt::print("{}\n", notice.to_json());
    return {};
  }
  const auto notice = notices->find(asked.id);
  if (notice == notices->end()) {
    return refusal("give the id of a transaction that `weir set-aside list` shows");
  }
  return send_request(kafka, std::string(notice->second["retry_topic"].stored()), asked);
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
  app.add_option("--app-id", asked.app_id, "The application's")->required()->envname("WEIR_APP_ID");
  app.add_option("--name", asked.name, "What it passed to transactions()")->required();
  return run_on_kafka(app, argc, argv, [&](log::Log& kafka) { return act(kafka, asked); });
}

}  // namespace weir::tools
