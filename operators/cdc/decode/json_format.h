// Keys and values as Kafka Connect's JsonConverter writes them.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weir/decode_options.h>

#include "operators/cdc/decode/shape.h"
#include "operators/cdc/rows/json_reader.h"

namespace weir::cdc {

/// A key or a value as it arrived, with what its schema says. Both last until the next read.
struct Document {
  Cell root{};
  const Shape* shape = &any_shape();
};

/// The schema is most of each record and seldom changes, so it is parsed once and after that known
/// by its bytes.
class JsonFormat {
 public:
  explicit JsonFormat(JsonSchemas schemas) : schemas_(schemas) {}

  /// Throws BadRecord.
  Document read(std::string_view topic, Bytes json);

 private:
  struct Known {
    std::string prefix;  // {"schema":…,"payload":
    Shape shape;
  };

  const Known* recall(std::string_view topic, Bytes json);
  const Known* learn(std::string_view topic, Bytes json);
  bool is_schema(const Cell& schema) const;
  Document read_whole(Bytes json);

  JsonSchemas schemas_;
  JsonReader reader_;
  std::map<std::string, std::vector<Known>, std::less<>> known_;  // By topic, latest used first.
  std::size_t known_bytes_ = 0;
  Shape unshared_;
};

/// Makes JSON of a struct as Connect's default header converter writes it. That leaves control
/// characters unescaped, and dates, times and NaN unquoted.
std::string header_as_json(Bytes header);

}  // namespace weir::cdc
