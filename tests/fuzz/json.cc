// The input is four lines: options, the key, the header of a key update, and the value.
#include <array>

#include "operators/cdc/decode/decoder.h"
#include "tests/fuzz/fuzz.h"

namespace weir {
namespace {

DecodeOptions options_of(Bytes line) {
  DecodeOptions options{.flattened = line.starts_with('f')};
  if (line.size() > 1) options.tables["s.t"].column_types["c"] = line.substr(1);
  return options;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  Bytes input = fuzz::as_bytes(data, size);
  const DecodeOptions options = options_of(fuzz::take_line(input));
  if (!cdc::validate(options)) return 0;
  const Bytes key = fuzz::take_line(input);
  const Bytes other_key = fuzz::take_line(input);
  const std::array headers = {Header{"__debezium.oldkey", other_key}, Header{"__lsn", "5"}};
  const RawRecord record{.key = key.empty() ? NullableBytes() : key,
                         .value = input,
                         .headers = std::span(headers).subspan(other_key.empty() ? 1 : 0)};
  cdc::Decoder decoder(options);
  Change first;
  try {
    const cdc::Event& event = decoder.decode("p.s.t", record);
    if (event.kind != cdc::EventKind::kChange) return 0;
    first = event.change;
  } catch (const BadRecord&) {
    return 0;
  }
  detail::check(decoder.decode("p.s.t", record).change == first, "a known schema changes nothing");
  fuzz::exercise(first);
  const std::string json = first.after.to_json();
  detail::check(Row::from_json(json).size() <= first.after.size(), "a row prints as JSON");
  return 0;
}

}  // namespace weir
