#include "engine/cut/report.h"

#include <exception>
#include <utility>

#include <absl/strings/escaping.h>
#include <boost/json/object.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace weir::engine {
namespace {

constexpr std::int64_t kCutVersion = 1;
constexpr std::string_view kLanePrefix = "lane/";

std::string path_of(const LaneId& lane) {
  return fmt::format("{}/{}/{}", lane.timeline, lane.stage, lane.partition.value);
}

// A state that this version does not know is one that it cannot vouch for.
TableState state_named(std::string_view name) {
  using enum TableState;
  for (const TableState state : {kConsistent, kBackfilling, kPartial}) {
    if (to_string(state) == name) return state;
  }
  return kDegraded;
}

LaneReport lane_report_in(const boost::json::object& fields) {
  const auto text = [&](const char* name) { return std::string(fields.at(name).as_string()); };
  const auto number = [&](const char* name) { return fields.at(name).as_int64(); };
  LaneReport report{
      .lane = {text("timeline"), text("stage"), {fields.at("partition").to_number<std::int32_t>()}},
      .applied = {.commit = {number("commit")},
                  .position = text("position"),
                  .source_time = Timestamp(Duration(number("source_time_ms"))),
                  .state = state_named(text("state"))},
      .heard = {number("heard")},
      .busy = fields.at("busy").as_bool()};
  if (!absl::Base64Unescape(text("position_bytes"), &report.applied.position_bytes)) {
    throw BadRecord("position_bytes is not base64");
  }
  return report;
}

}  // namespace

CutRecord to_record(const LaneReport& report, const LaneCounts& lanes) {
  boost::json::object counts;
  for (const auto& [stage, count] : lanes) counts[stage] = count;
  const CommitMark& mark = report.applied;
  const boost::json::object fields{{"version", kCutVersion},
                                   {"timeline", report.lane.timeline},
                                   {"stage", report.lane.stage},
                                   {"partition", report.lane.partition.value},
                                   {"commit", mark.commit.value},
                                   {"position", mark.position},
                                   {"position_bytes", absl::Base64Escape(mark.position_bytes)},
                                   {"source_time_ms", mark.source_time.time_since_epoch().count()},
                                   {"state", to_string(mark.state)},
                                   {"heard", report.heard.value},
                                   {"busy", report.busy},
                                   {"lanes", std::move(counts)}};
  return {std::string(kLanePrefix) + path_of(report.lane), boost::json::serialize(fields)};
}

CutRecord to_record(const LaneId& lane, const TopicPartition& output, NextOffset next) {
  const boost::json::object fields{{"version", kCutVersion},
                                   {"timeline", lane.timeline},
                                   {"topic", output.topic},
                                   {"partition", output.partition.value},
                                   {"next_offset", next.value}};
  return {fmt::format("output/{}/{}/{}", path_of(lane), output.topic, output.partition.value),
          boost::json::serialize(fields)};
}

Result<std::optional<LaneReport>> parse_lane_report(Bytes key, Bytes value) {
  if (!key.starts_with(kLanePrefix)) return std::optional<LaneReport>();
  try {
    const boost::json::value parsed = boost::json::parse(value);
    if (parsed.at("version").as_int64() > kCutVersion) {
      return Error{"a newer Weir wrote it; run that version or a later one"};
    }
    return std::optional(lane_report_in(parsed.as_object()));
  } catch (const std::exception& cause) {
    return Error{
        fmt::format("it is damaged ({}); let only Weir write to this topic", cause.what())};
  }
}

}  // namespace weir::engine
