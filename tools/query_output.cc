#include "tools/query_output.h"

#include <algorithm>
#include <cstdio>
#include <string_view>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/wrappers.pb.h>

#include "tools/table.h"

namespace weir::tools {
namespace {

namespace v1 = query::v1;

std::string message_as_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  (void)google::protobuf::util::MessageToJsonString(message, &json, options);
  return json;
}

// The server's JSON is passed on unparsed, so that no number loses a digit.
std::string json_member(std::string_view name, const v1::Datum& datum) {
  if (!datum.has_json()) {
    return fmt::format(R"("{}_base64":"{}")", name, absl::Base64Escape(datum.bytes()));
  }
  std::string json = datum.json();
  std::ranges::replace(json, '\n', ' ');
  return fmt::format(R"("{}":{})", name, json);
}

std::string datum_cell(const v1::Datum& datum) {
  if (!datum.has_json()) return "0x" + absl::BytesToHexString(datum.bytes());
  const std::string& json = datum.json();
  google::protobuf::StringValue text;
  const bool is_text =
      json.starts_with('"') && google::protobuf::util::JsonStringToMessage(json, &text).ok();
  return is_text ? text.value() : json;
}

std::string time_cell(std::int64_t millis) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::FromUnixMillis(millis),
                          absl::UTCTimeZone());
}

/// "KIND_KEY_VALUE" becomes "key_value".
std::string enum_cell(const std::string& name, std::string_view prefix) {
  return absl::AsciiStrToLower(name.substr(std::min(prefix.size(), name.size())));
}

template <class Message, class RowOf>
void show_list(bool json, const google::protobuf::RepeatedPtrField<Message>& messages,
               std::vector<std::string> headings, const RowOf& row_of) {
  std::vector<std::vector<std::string>> rows{std::move(headings)};
  for (const Message& message : messages) {
    if (json) fmt::print("{}\n", message_as_json(message));
    rows.push_back(row_of(message));
  }
  if (!json) fmt::print("{}", format_table(std::move(rows)));
}

}  // namespace

void QueryOutput::show(const v1::ListStoresResponse& response) const {
  show_list(json_, response.stores(), {"STORE", "KIND", "KEY", "VALUE", "PARTITIONS"},
            [](const v1::Store& store) {
              return std::vector{
                  store.name(), enum_cell(v1::Store::Kind_Name(store.kind()), "KIND_"),
                  store.key_type(), store.value_type(), std::to_string(store.partitions())};
            });
}

void QueryOutput::show(const v1::GetCutResponse& response) const {
  show_list(json_, response.cuts(),
            {"TIMELINE", "COMMIT", "POSITION", "SOURCE TIME", "STALE FOR", "STATE", "HELD BY"},
            [](const v1::Cut& cut) {
              return std::vector{
                  cut.timeline(),
                  std::to_string(cut.commit()),
                  cut.position(),
                  time_cell(cut.source_time_ms()),
                  absl::FormatDuration(absl::Milliseconds(cut.staleness_ms())),
                  enum_cell(v1::TableState_Name(cut.state()), "TABLE_STATE_"),
                  cut.held_by().empty() ? "-" : cut.held_by() + ": " + cut.held_because()};
            });
}

void QueryOutput::show(const v1::GetPlanResponse& response) const {
  show_list(json_, response.instances(), {"INSTANCE", "ADDRESS", "TASKS"},
            [](const v1::Instance& instance) {
              const auto name_task = [](std::string* out, const v1::Task& task) {
                *out += fmt::format("{}[{}]", task.stage(), task.partition());
              };
              return std::vector{instance.id(),
                                 instance.address().empty() ? "-" : instance.address(),
                                 absl::StrJoin(instance.tasks(), " ", name_task)};
            });
}

void QueryOutput::show(const v1::WatchResponse& response) {
  if (response.reset() && json_) fmt::print("{}\n", R"({"reset":true})");
  if (response.reset() && !json_ && has_headings_) fmt::print(stderr, "starting again\n");
  for (const v1::Entry& entry : response.entries()) add(entry);
  for (const v1::Change& change : response.changes()) {
    if (change.entries().empty()) add_removal(change);
    for (const v1::Entry& entry : change.entries()) add(entry);
  }
  if (!response.synced() || !json_) return;
  const std::string commit =
      response.cuts().empty() ? "" : fmt::format(R"(,"commit":{})", response.cuts(0).commit());
  fmt::print("{{\"synced\":true{}}}\n", commit);
}

void QueryOutput::add(const v1::Entry& entry) {
  const v1::Window& window = entry.window();
  if (json_) {
    const std::string span = fmt::format(R"(,"window":{{"start_ms":{},"end_ms":{}}})",
                                         window.start_ms(), window.end_ms());
    fmt::print("{{{},{},\"time_ms\":{}{}}}\n", json_member("key", entry.key()),
               json_member("value", entry.value()), entry.time_ms(),
               entry.has_window() ? span : "");
    return;
  }
  if (!std::exchange(has_headings_, true)) {
    rows_.push_back({"KEY", entry.has_window() ? "WINDOW" : "TIME", "VALUE"});
  }
  rows_.push_back({datum_cell(entry.key()),
                   entry.has_window()
                       ? time_cell(window.start_ms()) + " to " + time_cell(window.end_ms())
                       : time_cell(entry.time_ms()),
                   datum_cell(entry.value())});
}

void QueryOutput::add_removal(const v1::Change& change) {
  if (json_) {
    fmt::print("{{{},\"deleted\":true}}\n", json_member("key", change.key()));
  } else {
    rows_.push_back({datum_cell(change.key()), "(deleted)"});
  }
}

bool QueryOutput::flush() {
  fmt::print("{}", format_table(std::exchange(rows_, {})));
  return std::fflush(stdout) == 0;
}

void QueryOutput::remark(const google::protobuf::RepeatedPtrField<v1::Cut>& cuts) const {
  if (json_) return;
  for (const v1::Cut& cut : cuts) {
    const std::string position = cut.position().empty() ? "" : " (" + cut.position() + ")";
    fmt::print(stderr, "at commit {} of {}\n", cut.commit(), printable(cut.timeline() + position));
  }
}

}  // namespace weir::tools
