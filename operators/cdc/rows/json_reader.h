#pragma once

#include <memory>
#include <string_view>

#include <weir/cell.h>

namespace weir::cdc {

/// Turns JSON into cells, with no knowledge of what it means: null, bool, integer, number, text,
/// array and struct. One thread at a time.
class JsonReader {
 public:
  JsonReader();
  JsonReader(const JsonReader&) = delete;
  JsonReader& operator=(const JsonReader&) = delete;
  ~JsonReader();

  /// The document as one cell, which lasts until the next call. Throws BadRecord.
  Cell read(std::string_view json);

 private:
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

bool is_json_number(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace weir::cdc
