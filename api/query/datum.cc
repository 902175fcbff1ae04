#include "api/query/datum.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include <absl/strings/ascii.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <google/protobuf/util/json_util.h>

namespace weir::query {
namespace {

using Kind = DataType::Kind;

/// Returns what `use` makes of a zero of the type's own C++ type.
template <class Use>
std::string with_number(const DataType& type, const Use& use) {
  if (type.kind == Kind::kFloat) return type.width == sizeof(float) ? use(0.0F) : use(0.0);
  const bool is_signed = type.kind == Kind::kSigned;
  switch (type.width) {
    case 1:
      return is_signed ? use(std::int8_t{}) : use(std::uint8_t{});
    case 2:
      return is_signed ? use(std::int16_t{}) : use(std::uint16_t{});
    case 4:
      return is_signed ? use(std::int32_t{}) : use(std::uint32_t{});
    default:
      return is_signed ? use(std::int64_t{}) : use(std::uint64_t{});
  }
}

// JSON has no such numbers, so they are spelt as in protobuf's JSON.
template <class Number>
std::string number_to_json(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isnan(number)) return R"("NaN")";
    if (std::isinf(number)) return number < 0 ? R"("-Infinity")" : R"("Infinity")";
  }
  return fmt::format("{}", number);
}

// A number may be quoted, for languages whose JSON cannot hold 64 bits.
template <class Number>
std::string number_from_json(std::string_view json) {
  const auto trimmed = absl::StripAsciiWhitespace({json.data(), json.size()});
  json = {trimmed.data(), trimmed.size()};
  if (json.size() > 1 && json.starts_with('"') && json.ends_with('"')) {
    json = json.substr(1, json.size() - 2);
  }
  Number number{};
  const auto [end, error] = std::from_chars(json.data(), json.data() + json.size(), number);
  if (error == std::errc::result_out_of_range) throw BadRecord("it is out of range");
  if (error != std::errc() || end != json.data() + json.size()) {
    throw BadRecord("it is not such a number");
  }
  return encode_key(number);
}

std::string text_from_json(std::string_view json) {
  boost::json::error_code error;
  const boost::json::value value = boost::json::parse(json, error);
  if (error || !value.is_string()) throw BadRecord("it is not a JSON string; put it in quotes");
  return std::string(value.get_string());
}

std::string text_to_json(Bytes text) {
  std::string json = boost::json::serialize(boost::json::string_view(text));
  const bool ascii = std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
  if (!ascii) text_from_json(json);  // Only the parser checks that it is UTF-8.
  return json;
}

std::string message_to_json(Bytes bytes, const DataType& type) {
  const std::unique_ptr<google::protobuf::Message> message(type.prototype().New());
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  if (!message->ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !google::protobuf::util::MessageToJsonString(*message, &json, options).ok()) {
    throw BadRecord("it is not that message");
  }
  return json;
}

std::string message_from_json(const std::string& json, const DataType& type) {
  const std::unique_ptr<google::protobuf::Message> message(type.prototype().New());
  const auto parsed = google::protobuf::util::JsonStringToMessage(json, message.get());
  if (!parsed.ok()) throw BadRecord(std::string(parsed.message()));
  return message->SerializeAsString();
}

std::string to_json(Bytes bytes, const DataType& type) {
  if (type.kind == Kind::kText) return text_to_json(bytes);
  if (type.kind == Kind::kProtobuf) return message_to_json(bytes, type);
  if (type.kind == Kind::kCustom) return type.to_json(bytes);
  return with_number(
      type, [&]<class Number>(Number) { return number_to_json(Codec<Number>::decode(bytes)); });
}

std::string from_json(const std::string& json, const DataType& type) {
  if (type.kind == Kind::kText || type.kind == Kind::kOpaque) return text_from_json(json);
  if (type.kind == Kind::kProtobuf) return message_from_json(json, type);
  if (type.kind == Kind::kCustom) return type.from_json(json);
  return with_number(type, [&]<class Number>(Number) { return number_from_json<Number>(json); });
}

}  // namespace

std::string type_name(const DataType& type) {
  switch (type.kind) {
    case Kind::kText:
      return "text";
    case Kind::kSigned:
      return fmt::format("int{}", type.width * 8);
    case Kind::kUnsigned:
      return fmt::format("uint{}", type.width * 8);
    case Kind::kFloat:
      return fmt::format("float{}", type.width * 8);
    case Kind::kProtobuf:
      return std::string(type.prototype().GetTypeName());
    case Kind::kCustom:
      return "json";
    case Kind::kOpaque:
      break;
  }
  return "bytes";
}

Outcome<std::string> key_bytes(const v1::Datum& datum, const DataType& type,
                               std::string_view field) {
  if (datum.form_case() == v1::Datum::FORM_NOT_SET) {
    return mistake("{} is empty; set its bytes, json or text", field);
  }
  if (datum.has_bytes()) return datum.bytes();
  if (datum.has_text() && (type.kind == Kind::kText || type.kind == Kind::kOpaque)) {
    return datum.text();
  }
  try {
    return from_json(datum.has_json() ? datum.json() : datum.text(), type);
  } catch (const std::exception& bad) {
    return mistake("{} cannot be read as {}: {:.500}", field, type_name(type), bad.what());
  }
}

void fill(v1::Datum& datum, std::string bytes, const DataType& type, v1::Encoding encoding) {
  if (encoding == v1::ENCODING_JSON && type.kind != Kind::kOpaque) {
    try {
      return datum.set_json(to_json(bytes, type));
    } catch (const std::exception& /*unfit*/) {
      // One odd entry must not keep a scan from the rest.
    }
  }
  datum.set_bytes(std::move(bytes));
}

}  // namespace weir::query
