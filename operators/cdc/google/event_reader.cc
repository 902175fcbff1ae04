#include "operators/cdc/google/event_reader.h"

#include <weir/headers.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {

Document EventReader::read(Bytes value, Headers headers) {
  constexpr std::size_t kMostSchemas = 256;
  Document event;
  if (const Header* header = weir::find_header(headers, kAvroSchemaHeader)) {
    auto known = schemas_.find(header->value.value_or(""));
    if (known == schemas_.end()) {
      if (schemas_.size() == kMostSchemas) schemas_.clear();
      const std::string text(header->value.value_or(""));
      known = schemas_.emplace(text, AvroSchema({&text, 1})).first;
    }
    event = {known->second.read(value, kMaxEventBytes, cells_), &known->second.shape()};
  } else {
    event = {json_.read(value)};
  }
  if (!holds(event.root, CellType::kStruct)) throw BadRecord("the event is not an object");
  return event;
}

}  // namespace weir::cdc
