#include "engine/task/input_note.h"

#include <absl/strings/escaping.h>

#include "engine/cut/mark.h"
#include "engine/formats.pb.h"

namespace weir::engine {
namespace {

constexpr std::string_view kAnyVersion = "weir";
constexpr std::string_view kThisVersion = "weir1:";

}  // namespace

std::string to_metadata(const InputNote& note) {
  format::InputNote stored;
  stored.set_first_offset(note.first.value);
  stored.set_commits(note.commits);
  if (note.stream_time) stored.set_stream_time_ms(note.stream_time->time_since_epoch().count());
  for (const CommitNumber frontier : note.frontiers) stored.add_frontiers(frontier.value);
  if (note.mark) stored.set_mark(encode_mark(*note.mark));
  return std::string(kThisVersion) + absl::Base64Escape(stored.SerializeAsString());
}

Result<std::optional<InputNote>> from_metadata(const std::string& metadata) {
  if (!metadata.starts_with(kAnyVersion)) return std::optional<InputNote>();

  std::string bytes;
  format::InputNote stored;
  if (!metadata.starts_with(kThisVersion) ||
      !absl::Base64Unescape(metadata.substr(kThisVersion.size()), &bytes) ||
      !stored.ParseFromString(bytes)) {
    return Error{
        "its offset was committed in a newer format than this Weir reads; run a newer build"};
  }

  InputNote note{.first = {stored.first_offset()}, .commits = stored.commits()};
  if (stored.has_stream_time_ms()) note.stream_time = Timestamp{Duration{stored.stream_time_ms()}};
  for (const std::int64_t frontier : stored.frontiers()) note.frontiers.push_back({frontier});
  note.mark = decode_mark(stored.mark());
  return std::optional(std::move(note));
}

}  // namespace weir::engine
