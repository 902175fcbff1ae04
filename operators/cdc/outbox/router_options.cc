#include "operators/cdc/outbox/router_options.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <stdexcept>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <boost/regex.hpp>
#include <fmt/core.h>

namespace weir::cdc {
namespace {

/// Thrown and caught within this file.
using Mistake = std::invalid_argument;

/// Hands out the options one by one. Those that nobody asked for are unknown.
class Reader {
 public:
  explicit Reader(const OutboxOptions& options) : given_(&options.router) {}

  std::string text(const std::string& name, const std::string& otherwise = {}) {
    known_.push_back(name);
    const auto found = given_->find(name);
    return found == given_->end() ? otherwise : found->second;
  }

  std::string column(const std::string& name, const std::string& otherwise) {
    std::string column = text(name, otherwise);
    if (column.empty()) throw Mistake(name + " must name a column");
    return column;
  }

  /// The index of the choice made. The first is the default.
  std::size_t choice(const std::string& name, const std::vector<std::string>& choices) {
    const std::string given = text(name, choices.front());
    const auto found = std::ranges::find(choices, absl::AsciiStrToLower(given));
    if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
    throw Mistake(fmt::format("{} is {}, not '{}'", name, absl::StrJoin(choices, " or "), given));
  }

  bool flag(const std::string& name) { return choice(name, {"false", "true"}) == 1; }

  void refuse_unknown() {
    std::ranges::sort(known_);
    for (const auto& [name, value] : *given_) {
      if (std::ranges::binary_search(known_, name)) continue;
      throw Mistake(fmt::format("there is no option '{}'. The options are: {}", name,
                                absl::StrJoin(known_, ", ")));
    }
  }

 private:
  const decltype(OutboxOptions::router)* given_;
  std::vector<std::string> known_;
};

std::vector<Placement> parse_placements(const std::string& list) {
  const std::vector<std::string> targets = {"header", "envelope", "partition"};
  std::vector<Placement> placements;
  for (const auto entry : absl::StrSplit(list, ',', absl::SkipWhitespace())) {
    std::vector<std::string> parts = absl::StrSplit(entry, ':');
    for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
    const bool shaped =
        (parts.size() == 2 || parts.size() == 3) && std::ranges::count(parts, "") == 0;
    const auto target =
        shaped ? std::ranges::find(targets, absl::AsciiStrToLower(parts[1])) : targets.end();
    if (target == targets.end()) {
      throw Mistake(fmt::format(
          "table.fields.additional.placement lists COLUMN:PLACE or COLUMN:PLACE:ALIAS, where PLACE "
          "is header, envelope or partition, not '{}'",
          std::string(entry)));
    }
    placements.push_back({parts[0], static_cast<Placement::Target>(target - targets.begin()),
                          parts.size() == 3 ? parts[2] : parts[0]});
  }
  return placements;
}

/// From a replacement as Java writes it to one that Boost takes, which would let a group that does
/// not exist stand for nothing.
std::string translate_replacement(const std::string& java, const boost::regex& expression) {
  static const boost::regex kPiece(R"(\$\{(\w+)\}|\$(\d)|\\?([^$\\]|(?<=\\).))");
  const std::string source = expression.str();
  std::string format;
  boost::smatch piece;
  for (auto at = java.begin(); at != java.end(); at = piece[0].second) {
    const bool fits = boost::regex_search(at, java.end(), piece, kPiece, boost::match_continuous);
    if (fits && piece[1].matched && source.find("(?<" + piece.str(1) + ">") != std::string::npos) {
      format += "$+{" + piece.str(1) + "}";
    } else if (fits && piece[2].matched && std::stoul(piece.str(2)) <= expression.mark_count()) {
      format += "${" + piece.str(2) + "}";
    } else if (fits && piece[3].matched && is_legal_topic("a" + piece.str(3))) {
      format += piece.str(3);
    } else {
      throw Mistake(
          fmt::format("route.topic.replacement has '{}', which starts with neither a group of "
                      "route.topic.regex "
                      "nor a character that a topic's name may have",
                      std::string(at, java.end())));
    }
  }
  return format;
}

std::function<std::string(std::string_view)> parse_route(Reader& reader) {
  const std::string source = reader.text("route.topic.regex", "(?<routedByValue>.*)");
  const boost::regex expression(
      source, boost::regex::perl | boost::regex::no_mod_s | boost::regex::no_except);
  if (expression.status() != 0) {
    throw Mistake("route.topic.regex is no regular expression: " + source);
  }
  const std::string format = translate_replacement(
      reader.text("route.topic.replacement", "outbox.event.${routedByValue}"), expression);
  return [expression, format](std::string_view value) {
    boost::cmatch match;
    const bool matches =
        boost::regex_match(value.data(), value.data() + value.size(), match, expression);
    return matches ? match.format(format) : std::string(value);
  };
}

RouterOptions read(const OutboxOptions& given) {
  Reader reader(given);
  RouterOptions options{
      .id_column = reader.column("table.field.event.id", "id"),
      .key_column = reader.column("table.field.event.key", "aggregateid"),
      .payload_column = reader.column("table.field.event.payload", "payload"),
      .timestamp_column = reader.text("table.field.event.timestamp"),
      .route_column = reader.column("route.by.field", "aggregatetype"),
      .topic_of = parse_route(reader),
      .placements = parse_placements(reader.text("table.fields.additional.placement")),
      .ignore_missing_placements =
          reader.choice("table.field.additional.missing", {"error", "ignore"}) == 1,
      .tombstone_on_empty_payload = reader.flag("route.tombstone.on.empty.payload"),
      .expand_payload = reader.flag("table.expand.json.payload"),
      .keep_nulls =
          reader.choice("table.json.payload.null.behavior", {"ignore", "optional_bytes"}) == 1,
      .keep_empty_arrays = reader.choice("table.json.payload.empty.array.behavior",
                                         {"ignore", "optional_string"}) == 1,
      .on_update = static_cast<OnUpdate>(
          reader.choice("table.op.invalid.behavior", {"warn", "error", "fatal"}))};
  // The name that this option had before Debezium 3.6.
  options.ignore_missing_placements |=
      reader.choice("table.fields.additional.error.on.missing", {"true", "false"}) == 1;
  reader.text("table.field.event.type");  // EventRouter takes it too, and does not use it either.
  reader.refuse_unknown();

  if (given.random_key) {
    if (given.router.contains("table.field.event.key")) {
      throw Mistake("a key is either random or table.field.event.key; give one of them");
    }
    options.key_column.clear();
  }
  return options;
}

}  // namespace

Result<RouterOptions> RouterOptions::parse(const OutboxOptions& options) {
  if (options.table.empty() && options.message_prefix.empty()) {
    return Error{"name the outbox table, or the prefix of its logical messages"};
  }
  if (!options.table.empty() && options.table.find('.') == std::string::npos) {
    return Error{"the table needs its schema or database, as in public." + options.table};
  }
  try {
    return read(options);
  } catch (const Mistake& mistake) {
    return Error{mistake.what()};
  }
}

}  // namespace weir::cdc
