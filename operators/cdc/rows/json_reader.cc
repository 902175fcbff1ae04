#include "operators/cdc/rows/json_reader.h"

#include <string>

#include <simdjson.h>

#include "operators/cdc/rows/stored.h"

namespace weir::cdc {
namespace {

// simdjson's On Demand interface, because only it shows the digits of a number.
namespace json = simdjson::ondemand;

[[noreturn]] void refuse(std::string_view reason) {
  throw BadRecord("not JSON, or cut short: " + std::string(reason));
}

void require(simdjson::error_code error) {
  if (error != simdjson::SUCCESS) [[unlikely]]
    refuse(simdjson::error_message(error));
}

template <class T>
T checked(simdjson::simdjson_result<T>&& result) {
  require(result.error());
  return std::move(result).value_unsafe();
}

// In place, because copying a large result that was only just written stalls the processor.
template <class T>
T& checked(simdjson::simdjson_result<T>& result) {
  require(result.error());
  return result.value_unsafe();
}

// A scalar's token runs up to the next token.
std::string_view token_of(json::value& value) {
  std::string_view token = value.raw_json_token();
  while (token.ends_with(' ') || token.ends_with('\n') || token.ends_with('\r') ||
         token.ends_with('\t')) {
    token.remove_suffix(1);
  }
  return token;
}

// Few names have escapes, and the others need no copy.
std::string_view name_of(json::field& field) {
  const char* const start = field.key().raw();
  const char* end = start;
  while (*end != '"' && *end != '\\') ++end;
  return *end == '"' ? std::string_view(start, end) : checked(field.unescaped_key());
}

void put_number(CellWriter& out, std::string_view name, json::value& value) {
  if (const auto integer = value.get_int64(); integer.error() == simdjson::SUCCESS) {
    return out.put_integer(name, integer.value_unsafe());
  }
  const std::string_view token = token_of(value);
  if (!is_json_number(token)) refuse("a number is malformed");
  out.put(name, CellType::kNumber, token);
}

void put_value(CellWriter& out, std::string_view name, json::value& value, int depth);

// Flattened, so that simdjson's small results stay in registers.
[[gnu::flatten, gnu::noinline]] void put_nested(CellWriter& out, std::string_view name,
                                                json::value& value, CellType type, int depth) {
  if (depth > Row::kMaxDepth) {
    throw BadRecord("nested more than " + std::to_string(Row::kMaxDepth) + " levels deep");
  }
  const std::size_t opened = out.open(name, type);
  if (type == CellType::kStruct) {
    for (auto result : checked(value.get_object())) {
      json::field& field = checked(result);
      put_value(out, name_of(field), field.value(), depth + 1);
    }
  } else {
    for (auto result : checked(value.get_array())) {
      put_value(out, {}, checked(result), depth + 1);
    }
  }
  out.close(opened);
}

void put_value(CellWriter& out, std::string_view name, json::value& value, int depth) {
  switch (checked(value.type())) {
    case json::json_type::object:
      return put_nested(out, name, value, CellType::kStruct, depth);
    case json::json_type::array:
      return put_nested(out, name, value, CellType::kArray, depth);
    case json::json_type::string:
      return out.put(name, CellType::kText, checked(value.get_string()));
    case json::json_type::number:
      return put_number(out, name, value);
    case json::json_type::boolean:
      return out.put_bool(name, checked(value.get_bool()));
    case json::json_type::null:
      if (token_of(value) != "null") refuse("a word is none of true, false and null");
      return out.put_null(name);
  }
}

}  // namespace

struct JsonReader::Buffers {
  json::parser parser;
  std::string padded;
  std::string cells;
};

JsonReader::JsonReader() : buffers_(std::make_unique<Buffers>()) {}
JsonReader::~JsonReader() = default;

Cell JsonReader::read(std::string_view json) {
  auto& [parser, padded, cells] = *buffers_;
  // simdjson needs a padded copy anyway. Brackets around it make a lone scalar like any other.
  padded.assign(1, '[').append(json).append(1, ']').append(simdjson::SIMDJSON_PADDING, ' ');
  json::document document = checked(parser.iterate(padded.data(), json.size() + 2, padded.size()));
  cells.clear();
  int values = 0;
  {
    CellWriter out(cells);
    for (auto result : checked(document.get_array())) {
      json::value& value = checked(result);
      if (++values > 1) break;
      put_value(out, {}, value, 1);
    }
  }
  if (values == 0) refuse("it is empty");
  if (document.current_location().error() != simdjson::OUT_OF_BOUNDS) {
    refuse("something follows the document");
  }
  return *RowAccess::cells(cells).begin();
}

bool is_json_number(std::string_view text) {
  const auto take = [&text](std::string_view any_of) {
    const bool found = !text.empty() && any_of.find(text.front()) != std::string_view::npos;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&text] {
    const std::size_t count = std::min(text.find_first_not_of("0123456789"), text.size());
    text.remove_prefix(count);
    return count > 0;
  };
  take("-");
  if (!take("0") && !take_digits()) return false;
  if (take(".") && !take_digits()) return false;
  if (take("eE")) {
    take("+-");
    if (!take_digits()) return false;
  }
  return text.empty();
}

bool is_utf8(std::string_view text) { return text.empty() || simdjson::validate_utf8(text); }

}  // namespace weir::cdc
