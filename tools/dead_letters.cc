// `weir dead-letters`: the records that an application or its effects gave up on.
#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/core.h>

#include <weir/row.h>

#include "engine/names.h"
#include "tools/commands.h"
#include "tools/kafka_command.h"
#include "tools/letter_box.h"
#include "tools/table.h"

namespace weir::tools {
namespace {

struct LetterRequest {
  std::string action;
  std::vector<std::string> ids;
  std::string app_id;
  std::vector<std::string> topics;
  std::string step;
  bool all = false;
  bool json = false;
  std::size_t limit = 1'000;
  Settlement settlement;
};

/// Less any bytes that are not UTF-8.
std::string as_text(Bytes bytes) {
  return boost::locale::conv::utf_to_utf<char>(bytes.data(), bytes.data() + bytes.size());
}

void set_nullable(Row& row, std::string_view name, NullableBytes bytes) {
  bytes ? row.set_bytes(name, *bytes) : row.set(name, std::nullopt);
}

Row letter_as_row(const Letter& letter) {
  Row row;
  row.set("id", letter.id)
      .set("state", to_string(letter.fate))
      .set("kind", as_text(letter.kind))
      .set("step", as_text(letter.step))
      .set("reason", as_text(letter.reason))
      .set("origin", std::nullopt)
      .set("timestamp", letter.record.time.time_since_epoch().count());
  if (letter.origin) {
    row.set("origin", Row()
                          .set("topic", as_text(letter.origin->topic))
                          .set("partition", letter.origin->partition.value)
                          .set("offset", letter.origin->offset.value));
  }
  set_nullable(row, "key", letter.record.key);
  set_nullable(row, "value", letter.record.value);
  std::vector<Row> headers;
  for (const auto& [name, value] : letter.record.headers) {
    set_nullable(headers.emplace_back().set("name", as_text(name)), "value", value);
  }
  return row.set("headers", headers);
}

class LetterCommand {
 public:
  LetterCommand(log::Log& kafka, const LetterRequest& asked)
      : kafka_(kafka), asked_(asked), unseen_(asked.ids.begin(), asked.ids.end()) {}

  log::Outcome<> run() {
    const auto topics = find_topics();
    if (!topics) return topics.error();
    log::Outcome<> done = asked_.action == "list" ? list(*topics) : settle(*topics);
    if (!done || unseen_.empty()) return done;
    return refusal(
        fmt::format("there is no letter {}; `weir dead-letters list --all` shows the ids",
                    absl::StrJoin(unseen_, ", ")));
  }

 private:
  log::Outcome<std::vector<TopicInfo>> find_topics() const {
    const auto all = kafka_.admin()->topics();
    if (!all) return all.error();
    std::vector<TopicInfo> found;
    for (const std::string& name : std::set(asked_.topics.begin(), asked_.topics.end())) {
      const auto topic = std::ranges::find(*all, name, &TopicInfo::name);
      if (topic == all->end()) return refusal("there is no topic " + name + "; correct --topic");
      found.push_back(*topic);
    }
    if (found.empty()) found = letter_topics_of(asked_.app_id, *all);
    if (!found.empty()) return found;
    return refusal(fmt::format(
        "Weir has made no dead-letter topic for '{}'; give the --app-id of an application that has "
        "an effect or runs with --on-bad-record dead-letter, or name its topic with --topic",
        asked_.app_id));
  }

  /// People are spared the application's prefix.
  std::string shortened(std::string_view name) const {
    const engine::Names names(asked_.app_id);
    return std::string(name.substr(name.starts_with(names.prefix()) ? names.prefix().size() : 0));
  }

  bool chooses(const Letter& letter) {
    const bool is_named = unseen_.erase(letter.id) + unseen_.erase(shortened(letter.id)) > 0;
    if (letter.step.find(asked_.step) == std::string_view::npos) return false;
    if (!asked_.ids.empty()) return is_named;
    const bool settled_too = asked_.action == "list" ? asked_.all : asked_.settlement.again;
    return letter.fate == Fate::kWaiting || settled_too;
  }

  log::Outcome<> list(const std::vector<TopicInfo>& topics) {
    std::vector<std::vector<std::string>> table = {
        {"ID", "STATE", "TIMESTAMP", "READ AT", "KEY", "STEP", "REASON"}};
    std::size_t letters = 0;
    for (const TopicInfo& topic : topics) {
      log::Outcome<> read = read_letters(kafka_, topic, [&](const Letter& letter) {
        if (!chooses(letter)) return log::Outcome<>();
        if (asked_.json) {
          fmt::print("{}\n", letter_as_row(letter).to_json());
        } else if (++letters <= asked_.limit) {
          table.push_back(table_line(letter));
        }
        return log::Outcome<>();
      });
      if (!read) return read;
    }
    if (asked_.json) return {};
    fmt::print("{}", letters == 0 ? "No letter is waiting.\n" : format_table(table));
    if (letters > asked_.limit) {
      fmt::print("and {} more; see --limit and --json\n", letters - asked_.limit);
    }
    return {};
  }

  std::vector<std::string> table_line(const Letter& letter) const {
    const std::optional<Origin>& origin = letter.origin;
    const Instant time(
        std::clamp(letter.record.time, Timestamp{}, Timestamp{Duration{1LL << 47U}}));
    return {shortened(letter.id),
            std::string(to_string(letter.fate)),
            Row().set("time", time)["time"].to_string(),
            origin ? fmt::format("{}/{}/{}", shortened(origin->topic), origin->partition.value,
                                 origin->offset.value)
                   : "-",
            fmt::format("{:.32}", as_text(letter.record.key.value_or("-"))),
            as_text(letter.step),
            fmt::format("{:.200}", as_text(letter.reason))};
  }

  log::Outcome<> settle(const std::vector<TopicInfo>& topics) {
    for (const TopicInfo& topic : topics) {
      log::Outcome<> settled = settle_letters(
          kafka_, topic, asked_.settlement, [&](const Letter& letter) { return chooses(letter); },
          [&](const Verdict& verdict) { report(verdict); });
      if (!settled) return settled;
    }
    if (!asked_.json) fmt::print("{} {}\n", changed_, to_string(asked_.settlement.fate));
    if (stuck_ == 0) return {};
    return refusal(fmt::format("{} could not be replayed, and will be listed as before", stuck_));
  }

  void report(const Verdict& verdict) {
    changed_ += verdict.changed ? 1 : 0;
    stuck_ += verdict.fate == Fate::kWaiting ? 1 : 0;
    const std::string id = shortened(verdict.id);
    if (asked_.json) {
      const Row row = Row()
                          .set("id", verdict.id)
                          .set("state", to_string(verdict.fate))
                          .set("changed", verdict.changed)
                          .set("detail", as_text(verdict.detail));
      fmt::print("{}\n", row.to_json());
    } else if (verdict.changed) {
      fmt::print("{}: {}{}{}\n", id, to_string(verdict.fate), verdict.detail.empty() ? "" : " ",
                 verdict.detail);
    } else if (verdict.fate == Fate::kWaiting) {
      fmt::print("{}: not replayed: {}\n", id, printable(verdict.detail));
    } else {
      fmt::print("{}: already {}; --again overrides that\n", id, to_string(verdict.fate));
    }
  }

  log::Log& kafka_;
  const LetterRequest& asked_;
  std::set<std::string> unseen_;
  std::size_t changed_ = 0;
  std::size_t stuck_ = 0;
};

}  // namespace

int dead_letters(int argc, const char* const* argv) {
  LetterRequest asked;
  CLI::App app("Lists the bad records and failed effects of an application, or sends them back.",
               "weir dead-letters");
  app.add_option("action", asked.action)
      ->required()
      ->check(CLI::IsMember({"list", "replay", "discard"}));
  app.add_option("ids", asked.ids, "The letters, as `list` shows them");
  app.add_option("--app-id", asked.app_id, "Use the topics that Weir made for this application")
      ->envname("WEIR_APP_ID");
  app.add_option("--topic", asked.topics, "Use this dead-letter topic instead")
      ->allow_extra_args(false);
  app.add_option("--step", asked.step, "Only letters whose step contains this");
  app.add_flag("--all", asked.all,
               "Replay or discard all that wait; list those that no longer wait too");
  app.add_flag("--again", asked.settlement.again, "Also take those replayed or discarded before");
  app.add_option("--to", asked.settlement.to, "Replay to this topic, and not where each was read");
  app.add_flag("--json", asked.json, "Print a JSON object a line");
  app.add_option("--limit", asked.limit, "The most lines in a table")->capture_default_str();
  app.callback([&] {
    if (asked.app_id.empty() && asked.topics.empty())
      throw CLI::RequiredError("--app-id or --topic");
    if (asked.action != "list" && asked.all == !asked.ids.empty()) {
      throw CLI::ValidationError(asked.action, "give either the letters' ids or --all");
    }
    if (asked.action == "discard") asked.settlement.fate = Fate::kDiscarded;
  });
  return run_on_kafka(app, argc, argv,
                      [&](log::Log& kafka) { return LetterCommand(kafka, asked).run(); });
}

}  // namespace weir::tools
