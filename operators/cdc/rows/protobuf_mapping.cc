// Fills a protobuf message from a row, by reflection.
#include <chrono>

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <weir/row_mapping.h>

namespace weir {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using std::chrono::microseconds;
using std::chrono::seconds;

[[noreturn]] void refuse(const FieldDescriptor& field, std::string_view reason) {
  throw BadRecord(fmt::format("field {} cannot take {}", field.full_name(), reason));
}

template <class T>
using Setter = void (Reflection::*)(Message*, const FieldDescriptor*, T) const;

template <class T>
void store(Message& message, const FieldDescriptor& field, Setter<T> set, Setter<T> add, T value) {
  (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, std::move(value));
}

int enum_number(const Cell& cell, const FieldDescriptor& field) {
  const auto* value = cell.type() == CellType::kInteger
                          ? field.enum_type()->FindValueByNumber(cell.as<std::int32_t>())
                          : field.enum_type()->FindValueByName(cell.as<std::string>());
  if (value == nullptr) {
    refuse(field, fmt::format("\"{:.60}\", which its enum lacks", cell.to_string()));
  }
  return value->number();
}

Row seconds_and_nanos(seconds whole, microseconds span) {
  return Row().set("seconds", whole.count()).set("nanos", (span - whole).count() * 1000);
}

// The fields of a message, from a value that is not made of fields.
Row as_fields(const Cell& cell, const FieldDescriptor& field) {
  const std::string_view type = field.message_type()->full_name();
  if (type == "google.protobuf.Timestamp") {
    const microseconds span = cell.type() == CellType::kDateTime
                                  ? cell.as<DateTime>().time_since_epoch()
                                  : cell.as<Instant>().time_since_epoch();
    if (span < seconds(-62'135'596'800) || span >= seconds(253'402'300'800)) {
      refuse(field, "a time outside the years 1 to 9999");
    }
    return seconds_and_nanos(floor<seconds>(span), span);
  }
  if (type == "google.protobuf.Duration") {
    const auto span = cell.as<microseconds>();
    return seconds_and_nanos(duration_cast<seconds>(span), span);
  }
  if (field.message_type()->file()->name() == "google/protobuf/wrappers.proto") {
    return Row().set("value", cell);
  }
  return cell.as<Row>();
}

void put_message(const Cell& cell, Message& message, const FieldDescriptor& field) {
  const Reflection& reflection = *message.GetReflection();
  const Row fields =
      field.is_map() ? Row().set("key", cell.name()).set("value", cell) : as_fields(cell, field);
  detail::fill_message(fields, field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                                   : *reflection.MutableMessage(&message, &field));
}

void put(const Cell& cell, Message& message, const FieldDescriptor& field) {
  using R = Reflection;
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return store(message, field, &R::SetBool, &R::AddBool, cell.as<bool>());
    case FieldDescriptor::CPPTYPE_INT32:
      return store(message, field, &R::SetInt32, &R::AddInt32, cell.as<std::int32_t>());
    case FieldDescriptor::CPPTYPE_INT64:
      return store(message, field, &R::SetInt64, &R::AddInt64, cell.as<std::int64_t>());
    case FieldDescriptor::CPPTYPE_UINT32:
      return store(message, field, &R::SetUInt32, &R::AddUInt32, cell.as<std::uint32_t>());
    case FieldDescriptor::CPPTYPE_UINT64:
      return store(message, field, &R::SetUInt64, &R::AddUInt64, cell.as<std::uint64_t>());
    case FieldDescriptor::CPPTYPE_FLOAT:
      return store(message, field, &R::SetFloat, &R::AddFloat, cell.as<float>());
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return store(message, field, &R::SetDouble, &R::AddDouble, cell.as<double>());
    case FieldDescriptor::CPPTYPE_ENUM:
      return store(message, field, &R::SetEnumValue, &R::AddEnumValue, enum_number(cell, field));
    case FieldDescriptor::CPPTYPE_STRING:
      return store<std::string>(
          message, field, &R::SetString, &R::AddString,
          field.type() == FieldDescriptor::TYPE_BYTES ? cell.as<std::string>() : cell.to_string());
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return put_message(cell, message, field);
  }
}

void put_all(const Cell& cell, Message& message, const FieldDescriptor& field) {
  if (!field.is_map() && cell.type() != CellType::kArray) refuse(field, "anything but an array");
  const Row entries = field.is_map() ? cell.as<Row>() : Row();
  for (const Cell& element : field.is_map() ? entries.cells() : cell.cells()) {
    if (!element.has_value()) refuse(field, "a null element");
    try {
      put(element, message, field);
    } catch (const BadRecord& error) {
      throw BadRecord(fmt::format("in column \"{}\": {}", cell.name(), error.what()));
    }
  }
}

}  // namespace

void detail::fill_message(const Row& row, Message& message) {
  for (const Cell& cell : row) {
    const FieldDescriptor* field =
        message.GetDescriptor()->FindFieldByName(std::string(cell.name()));
    if (field == nullptr || cell.is_null()) continue;
    if (cell.is_unchanged()) {
      refuse(*field, "a value that PostgreSQL left out as unchanged; refill it from the last row");
    }
    field->is_repeated() ? put_all(cell, message, *field) : put(cell, message, *field);
  }
}

}  // namespace weir
