#include "engine/deploy/stored_type.h"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/core/demangle.hpp>
#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

namespace weir::engine {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

constexpr std::string_view kCppType = "c++:";

StoredType of_message(const Descriptor& root) {
  StoredType type{std::string(root.full_name())};
  std::set<const Descriptor*> seen{&root};
  for (std::vector<const Descriptor*> unread{&root}; !unread.empty();) {
    const Descriptor& message = *unread.back();
    unread.pop_back();
    for (int index = 0; index < message.field_count(); ++index) {
      const FieldDescriptor& field = *message.field(index);
      const Descriptor* inner = field.message_type();
      type.fields[fmt::format("{} field {}", message.full_name(), field.number())] =
          (field.is_repeated() ? "repeated " : "") +
          (inner != nullptr ? std::string(inner->full_name()) : std::string(field.type_name()));
      if (inner != nullptr && seen.insert(inner).second) unread.push_back(inner);
    }
  }
  return type;
}

/// Whether protobuf reads every value of the one field type as the same value of the other.
bool widens(std::string_view from, std::string_view to) {
  using Pair = std::pair<std::string_view, std::string_view>;
  constexpr auto kWidenings = std::to_array<Pair>(
      {{"int32", "int64"}, {"uint32", "uint64"}, {"sint32", "sint64"}, {"string", "bytes"}});
  return from == to || std::ranges::count(kWidenings, Pair{from, to}) != 0;
}

std::string readable(const std::string& name) {
  if (!name.starts_with(kCppType)) return name;
  return boost::core::demangle(name.substr(kCppType.size()).c_str());
}

}  // namespace

StoredType StoredType::of(const DataType& type) {
  const std::size_t bits = type.width * 8;
  switch (type.kind) {
    case DataType::Kind::kText:
      return {"text"};
    case DataType::Kind::kSigned:
      return {fmt::format("int{}", bits)};
    case DataType::Kind::kUnsigned:
      return {fmt::format("uint{}", bits)};
    case DataType::Kind::kFloat:
      return {fmt::format("float{}", bits)};
    case DataType::Kind::kProtobuf:
      return of_message(*type.prototype().GetDescriptor());
    case DataType::Kind::kOpaque:
    case DataType::Kind::kCustom:
      break;
  }
  if (type.cpp_type == nullptr || *type.cpp_type == typeid(Bytes)) return {"bytes"};
  return {std::string(kCppType) + type.cpp_type->name()};
}

std::optional<std::string> StoredType::misread_by(const StoredType& next) const {
  if (name != next.name) return fmt::format("from {} to {}", readable(name), readable(next.name));
  for (const auto& [field, type] : fields) {
    const auto now = next.fields.find(field);
    if (now == next.fields.end() || widens(type, now->second)) continue;
    return fmt::format("in {}, from {} to {}", field, type, now->second);
  }
  return std::nullopt;
}

}  // namespace weir::engine
