// What the manifest remembers of a store's key or value type, to check an upgrade against.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <weir/store_spec.h>

namespace weir::engine {

struct StoredType {
  std::string name{};  ///< "text", "int64", a protobuf message's name, or "c++:" and a mangled one.
  /// The type of each field of a protobuf message and of those inside it, by "MESSAGE field
  /// NUMBER".
  std::map<std::string, std::string> fields{};

  static StoredType of(const DataType& type);

  /// How `next` would misread what this type wrote, as in "from int64 to text". None if it would
  /// not.
  std::optional<std::string> misread_by(const StoredType& next) const;

  friend bool operator==(const StoredType&, const StoredType&) = default;
};

}  // namespace weir::engine
