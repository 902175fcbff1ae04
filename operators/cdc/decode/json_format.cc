#include "operators/cdc/decode/json_format.h"

#include <algorithm>

#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

constexpr std::string_view kBeforeSchema = R"({"schema":)";
constexpr std::string_view kBeforePayload = R"(,"payload":)";

// Past this all schemas are forgotten, and those still in use are parsed once more.
constexpr std::size_t kMaxKnownBytes = std::size_t{4} << 20U;

}  // namespace

Document JsonFormat::read(std::string_view topic, Bytes json) {
  if (schemas_ != JsonSchemas::kDisabled && json.starts_with(kBeforeSchema) &&
      json.ends_with('}')) {
    try {
      const Known* known = recall(topic, json);
      if (known == nullptr) known = learn(topic, json);
      if (known != nullptr) {
        const std::size_t start = known->prefix.size();
        return {reader_.read(json.substr(start, json.size() - start - 1)), &known->shape};
      }
    } catch (const BadRecord&) {
      // The cuts may have been in the wrong places. The whole record decides.
      return read_whole(json);
    }
  }
  return read_whole(json);
}

const JsonFormat::Known* JsonFormat::recall(std::string_view topic, Bytes json) {
  const auto entry = known_.find(topic);
  if (entry == known_.end()) return nullptr;
  std::vector<Known>& known = entry->second;
  const auto found = std::ranges::find_if(
      known, [json](const Known& one) { return json.starts_with(one.prefix); });
  if (found == known.end()) return nullptr;
  std::rotate(known.begin(), found, found + 1);
  return &known.front();
}

const JsonFormat::Known* JsonFormat::learn(std::string_view topic, Bytes json) {
  const std::size_t end = json.find(kBeforePayload);
  if (end == Bytes::npos) return nullptr;
  const Cell schema = reader_.read(json.substr(kBeforeSchema.size(), end - kBeforeSchema.size()));
  if (!is_schema(schema)) return nullptr;
  Known learnt{std::string(json.substr(0, end + kBeforePayload.size())), connect_shape(schema)};
  if (known_bytes_ > kMaxKnownBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  known_bytes_ += topic.size() + learnt.prefix.size() + sizeof(Known);
  std::vector<Known>& known = known_[std::string(topic)];
  return &*known.insert(known.begin(), std::move(learnt));
}

bool JsonFormat::is_schema(const Cell& schema) const {
  if (schema.is_null()) return true;
  return holds(schema, CellType::kStruct) &&
         (schemas_ == JsonSchemas::kEnabled || schema.cells()["type"].has_value());
}

Document JsonFormat::read_whole(Bytes json) {
  const Cell root = reader_.read(json);
  if (schemas_ == JsonSchemas::kDisabled) return {root};
  if (holds(root, CellType::kStruct)) {
    const Cells members = root.cells();
    // The first test spares a bare record two searches.
    const std::string_view first = members.begin()->name();
    if ((first == "schema" || first == "payload") && members.size() == 2 &&
        is_schema(members["schema"]) && !members["payload"].is_absent()) {
      unshared_ = connect_shape(members["schema"]);
      return {members["payload"], &unshared_};
    }
  }
  if (schemas_ == JsonSchemas::kDetect) return {root};
  throw BadRecord(
      "not wrapped as {\"schema\":…,\"payload\":…}; set schemas.enable on the converter, or let "
      "Weir detect schemas");
}

std::string header_as_json(Bytes header) {
  std::string json;
  for (std::size_t at = 0; at < header.size();) {
    if (header[at] == '"') {
      json += header[at++];
      for (bool escaped = false; at < header.size();) {
        const char next = header[at++];
        const auto byte = static_cast<std::uint8_t>(next);
        json += byte < ' ' ? fmt::format("\\u{:04x}", byte) : std::string(1, next);
        if (next == '"' && !escaped) break;
        escaped = next == '\\' && !escaped;
      }
    } else if (Bytes("{}[]:, ").find(header[at]) != Bytes::npos) {
      json += header[at++];
    } else {
      const Bytes word = header.substr(at, header.find_first_of("}], ", at) - at);
      const bool is_json =
          is_json_number(word) || word == "true" || word == "false" || word == "null";
      json += is_json ? std::string(word) : fmt::format("\"{}\"", word);
      at += word.size();
    }
  }
  return json;
}

}  // namespace weir::cdc
