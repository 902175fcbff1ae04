// Boost.JSON, not simdjson: kcat prints binary keys and values as they are, which is not UTF-8.

#include "api/app/capture.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <system_error>
#include <tuple>

#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

namespace weir::app {
namespace {

namespace json = boost::json;

constexpr std::int64_t kMostPartitions = 10'000;
constexpr std::int64_t kLargestNumber = std::int64_t{1} << 53U;
constexpr std::size_t kDeepest = 128;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct Captured {
  std::size_t line = 0;
  Offset offset;
  Timestamp time;
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::vector<std::pair<std::string, std::optional<std::string>>> headers;
};

using Partitions = std::map<TopicPartition, std::vector<Captured>>;

std::int64_t number_at(const json::object& object, const char* field, std::int64_t absent,
                       std::int64_t least, std::int64_t most) {
  const json::value* value = object.if_contains(field);
  if (value == nullptr || value->is_null()) return absent;
  json::error_code fault;
  const auto number = value->to_number<std::int64_t>(fault);
  if (fault || number < least || number > most) {
    throw BadRecord(fmt::format("\"{}\" is {:.40}; make it a whole number from {} to {}", field,
                                json::serialize(*value), least, most));
  }
  return number;
}

// kcat prints a value that it has decoded as JSON in place, and any other as a string.
std::optional<std::string> bytes_of(const json::value* value) {
  if (value == nullptr || value->is_null()) return std::nullopt;
  return value->is_string() ? std::string(value->get_string()) : json::serialize(*value);
}

void read_headers(const json::value* headers, Captured& record) {
  if (headers == nullptr || headers->is_null()) return;
  if (const json::object* named = headers->if_object()) {
    for (const auto& header : *named)
      record.headers.emplace_back(header.key(), bytes_of(&header.value()));
    return;
  }
  const json::array* flat = headers->if_array();
  if (flat == nullptr || flat->size() % 2 != 0) {
    throw BadRecord("\"headers\" is not a list of names and values in turn; make it one");
  }
  for (std::size_t name = 0; name < flat->size(); name += 2) {
    record.headers.emplace_back(bytes_of(&(*flat)[name]).value_or(""),
                                bytes_of(&(*flat)[name + 1]));
  }
}

void read_line(std::string_view text, std::size_t line, Partitions& partitions) {
  json::parse_options options;
  options.max_depth = kDeepest;
  options.allow_invalid_utf8 = true;
  json::error_code fault;
  const json::value parsed = json::parse(text, fault, {}, options);
  if (fault) {
    throw BadRecord(fmt::format(
        "it is not JSON ({}); a capture is UTF-8 with one whole record on each line, as "
        "`kcat -C -J` prints",
        fault.message()));
  }
  const json::object* object = parsed.if_object();
  const json::value* topic = object != nullptr ? object->if_contains("topic") : nullptr;
  if (topic == nullptr || !topic->is_string() || !object->contains("payload")) {
    throw BadRecord("it needs a \"topic\" and a \"payload\"; record the topics with `kcat -C -J`");
  }
  if (!is_legal_topic(topic->get_string())) {
    throw BadRecord(
        fmt::format("{:.80} cannot name a topic; use only letters, digits, '.', '_' and '-'",
                    json::serialize(*topic)));
  }

  const auto partition =
      static_cast<std::int32_t>(number_at(*object, "partition", 0, 0, kMostPartitions - 1));
  std::vector<Captured>& records = partitions[{std::string(topic->get_string()), {partition}}];
  const std::int64_t next = records.empty() ? 0 : records.back().offset.after().value;
  Captured record{line,
                  {number_at(*object, "offset", next, 0, kLargestNumber)},
                  Timestamp{Duration{number_at(*object, "ts", 0, -1, kLargestNumber)}},
                  bytes_of(object->if_contains("key")),
                  bytes_of(object->if_contains("payload")),
                  {}};
  read_headers(object->if_contains("headers"), record);
  records.push_back(std::move(record));
}

Result<Partitions> read_lines(std::istream& in, const std::string& name) {
  Partitions partitions;
  std::size_t line = 1;
  try {
    for (std::string text; std::getline(in, text); ++line) {
      if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
      if (text.find_first_not_of(" \t\r") != std::string::npos) read_line(text, line, partitions);
    }
  } catch (const BadRecord& bad) {
    return Error{fmt::format("{}, line {}: {}", name, line, bad.what())};
  }
  if (in.bad()) {
    return Error{
        fmt::format("{} cannot be read past line {}; check that it is a whole file", name, line)};
  }
  return partitions;
}

Result<Partitions> read_file(const std::string& path) {
  if (path == "-") return read_lines(std::cin, "standard input");
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    return Error{fmt::format("cannot open the capture {}: {}; check its path", path,
                             std::generic_category().message(errno))};
  }
  if (!path.ends_with(".zst")) return read_lines(file, path);
  boost::iostreams::filtering_istream unpacked;
  unpacked.push(boost::iostreams::zstd_decompressor());
  unpacked.push(file);
  return read_lines(unpacked, path);
}

// Lines may come in any order, and captures that overlap may have been joined.
Status put_in_order(const std::string& path, const TopicPartition& place,
                    std::vector<Captured>& records) {
  std::ranges::sort(records, {},
                    [](const Captured& record) { return std::pair(record.offset, record.line); });
  const auto clash =
      std::ranges::adjacent_find(records, [](const Captured& one, const Captured& next) {
        return one.offset == next.offset &&
               std::tie(one.key, one.value) != std::tie(next.key, next.value);
      });
  if (clash != records.end()) {
    return Error{fmt::format(
        "{}, lines {} and {}: two different records are both at offset {} of topic {}, partition "
        "{}; renumber them, or leave out \"offset\"",
        path, clash->line, std::next(clash)->line, clash->offset.value, place.topic,
        place.partition.value)};
  }
  records.erase(std::ranges::unique(records, {}, &Captured::offset).begin(), records.end());
  return {};
}

json::value to_json(NullableBytes bytes) {
  if (!bytes) return nullptr;
  return json::string_view(*bytes);
}

}  // namespace

Result<CaptureSummary> load_capture(const std::string& path, log::EmbeddedCluster& cluster) {
  Result<Partitions> partitions = read_file(path);
  if (!partitions) return partitions.error();

  CaptureSummary summary;
  std::vector<Header> headers;
  for (auto& [place, records] : *partitions) {
    if (Status ordered = put_in_order(path, place, records); !ordered) return ordered.error();
    if (summary.topics.empty() || summary.topics.back().name != place.topic) {
      summary.topics.push_back({place.topic});
    }
    summary.topics.back().partitions = place.partition.value + 1;
    cluster.ensure_topic(place.topic, summary.topics.back().partitions);

    for (const Captured& record : std::exchange(records, {})) {
      headers.clear();
      for (const auto& [name, value] : record.headers) headers.push_back({name, value});
      cluster.append(place, {record.key, record.value, record.time, headers}, record.offset);
      summary.latest = std::max(summary.latest, record.time);
    }
  }
  return summary;
}

void level_partitions(const Topology& topology, const std::vector<TopicInfo>& topics,
                      log::EmbeddedCluster& cluster) {
  for (const Topology::Stage& stage : topology.stages()) {
    if (stage.gathers) continue;
    std::vector<TopicInfo> read;
    for (const std::size_t node : stage.nodes) {
      const auto* source = std::get_if<SourceSpec>(&topology.nodes()[node].spec);
      if (source == nullptr) continue;
      std::ranges::copy_if(topics, std::back_inserter(read), [&](const TopicInfo& topic) {
        return std::ranges::count(source->topics, topic.name) != 0;
      });
    }
    for (const TopicInfo& topic : read) {
      cluster.ensure_topic(topic.name,
                           std::ranges::max(read, {}, &TopicInfo::partitions).partitions);
    }
  }
}

std::string to_capture_line(const Origin& origin, const RawRecord& record) {
  json::object line;
  line["topic"] = to_json(origin.topic);
  line["partition"] = origin.partition.value;
  line["offset"] = origin.offset.value;
  line["tstype"] = "create";
  line["ts"] = record.time.time_since_epoch().count();
  if (!record.headers.empty()) {
    json::array& headers = line["headers"].emplace_array();
    for (const Header& header : record.headers) {
      headers.push_back(to_json(header.name));
      headers.push_back(to_json(header.value));
    }
  }
  line["key"] = to_json(record.key);
  line["payload"] = to_json(record.value);
  return json::serialize(line);
}

}  // namespace weir::app
