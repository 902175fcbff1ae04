#include "operators/cdc/decode/avro_format.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

constexpr std::size_t kNumberedFrame = 1 + 4;
constexpr std::size_t kGuidFrame = 1 + 16;
constexpr std::size_t kMaxReferences = 64;
// Past this all schemas are forgotten, and those still in use are fetched once more.
constexpr std::size_t kMaxKnownBytes = std::size_t{8} << 20U;

std::string path_of(Bytes frame) {
  if (frame.size() == kNumberedFrame) {
    return fmt::format("/schemas/ids/{}", Codec<std::uint32_t>::decode(frame.substr(1)));
  }
  std::string guid = absl::BytesToHexString(std::string(frame.substr(1)));
  for (const std::size_t at : {20U, 16U, 12U, 8U}) guid.insert(at, 1, '-');
  return "/schemas/guids/" + guid;
}

}  // namespace

std::shared_ptr<const AvroSchema> AvroFormat::take_schema(NullableBytes header, Bytes& body) {
  Bytes frame = header.value_or(body);
  const std::size_t size = frame.starts_with('\0') ? kNumberedFrame : kGuidFrame;
  if (!is_framed(frame) || frame.size() < size) throw BadRecord("the schema id is cut short");
  frame = frame.substr(0, size);
  if (!header) body.remove_prefix(size);
  if (const auto known = known_.find(frame); known != known_.end()) return known->second;

  if (options_.url.empty()) {
    throw BadRecord("not JSON; if it is Avro, set the url of the schema registry");
  }
  if (!registry_) registry_.emplace(options_);
  Fetched fetched;
  fetch(*registry_, path_of(frame), fetched);
  auto schema = std::make_shared<const AvroSchema>(fetched.texts);
  if (known_bytes_ > kMaxKnownBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  for (const std::string& text : fetched.texts) known_bytes_ += text.size() + sizeof(AvroSchema);
  return known_[std::string(frame)] = std::move(schema);
}

void AvroFormat::fetch(Registry& registry, const std::string& path, Fetched& fetched) {
  if (std::ranges::find(fetched.paths, path) != fetched.paths.end()) return;
  if (fetched.paths.size() > kMaxReferences) {
    throw BadRecord(fmt::format("the schema refers to more than {} others", kMaxReferences));
  }
  fetched.paths.push_back(path);
  const std::optional<Row> answer = registry.get(path);
  if (!answer) {
    throw BadRecord(fmt::format(
        "the schema registry has no {}; check that it is the one the connector writes to", path));
  }
  const std::string_view type = text_or_empty((*answer)["schemaType"]);
  if (!type.empty() && type != "AVRO") {
    throw BadRecord(fmt::format("{} is {:.20}; use the Avro or the JSON converter", path, type));
  }
  for (const Cell& reference : elements_of((*answer)["references"])) {
    const Cells fields = members_of(reference);
    fetch(registry,
          fmt::format("/subjects/{}/versions/{}?deleted=true",
                      registry.escaped(text_of(fields["subject"])), integer_of(fields["version"])),
          fetched);
  }
  fetched.texts.emplace_back(text_of((*answer)["schema"]));
}

}  // namespace weir::cdc
