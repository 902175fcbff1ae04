// The input is a schema on one line, and then a datum.
#include <vector>

#include "operators/cdc/decode/avro_schema.h"
#include "operators/cdc/decode/convert.h"
#include "tests/fuzz/fuzz.h"

namespace weir {

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::size_t kLimit = std::size_t{16} << 10U;
  Bytes input = fuzz::as_bytes(data, size);
  Row row;
  try {
    const cdc::AvroSchema schema(std::vector{std::string(fuzz::take_line(input))});
    std::string cells;
    const Cell datum = schema.read(input, kLimit, cells);
    if (datum.type() != CellType::kStruct) return 0;
    cdc::CellWriter out(cdc::RowAccess::buffer(row), kLimit);
    for (const Cell& cell : datum.cells())
      cdc::convert(cell, schema.shape().member(cell.name()), out);
  } catch (const BadRecord&) {
    return 0;
  }
  fuzz::exercise(row);
  return 0;
}

}  // namespace weir
