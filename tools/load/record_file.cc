#include "tools/load/record_file.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <boost/iostreams/device/file_descriptor.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <fmt/core.h>

#include <weir/result.h>

namespace weir::tools {
namespace {

std::string lower_name(const std::filesystem::path& path) {
  return absl::AsciiStrToLower(path.filename().string());
}

class JsonLinesFile final : public RecordFile {
 public:
  JsonLinesFile(const std::filesystem::path& path, std::size_t max_record_bytes)
      : line_(max_record_bytes + 1, '\0') {
    if (lower_name(path).ends_with(".gz")) in_.push(boost::iostreams::gzip_decompressor());
    in_.push(boost::iostreams::file_descriptor_source(path.string()));
  }

  NullableBytes next() override {
    while (in_.good()) {
      ++lines_;
      in_.getline(line_.data(), std::ssize(line_));
      if (in_.bad()) throw BadRecord("the file is cut short or damaged");
      if (in_.fail() && !in_.eof()) {
        throw BadRecord(fmt::format("it is longer than a Kafka record may be, which is {} bytes",
                                    line_.size() - 1));
      }
      Bytes line(line_.data(), static_cast<std::size_t>(in_.gcount()));
      if (!in_.eof()) line.remove_suffix(1);
      if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
      if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
        throw BadRecord("the file is UTF-16; save it as UTF-8");
      }
      const auto record = absl::StripAsciiWhitespace({line.data(), line.size()});
      if (record.empty()) continue;
      if (record.front() != '{' || record.size() == 1 || absl::StrContains(record, '\r')) {
        throw BadRecord("each line must be one JSON object; `jq -c` rewrites a file that way");
      }
      return Bytes(record.data(), record.size());
    }
    return std::nullopt;
  }

  std::string place() const override { return fmt::format("line {}", lines_); }

 private:
  boost::iostreams::filtering_istream in_;
  std::string line_;
  std::int64_t lines_ = 0;
};

}  // namespace

bool RecordFile::is_one(const std::filesystem::path& path) {
  constexpr std::array<std::string_view, 7> kEndings{
      ".avro", ".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz", ".ndjson.gz"};
  const std::string name = lower_name(path);
  return !name.starts_with('.') &&
         std::ranges::any_of(kEndings, [&](std::string_view end) { return name.ends_with(end); });
}

std::unique_ptr<RecordFile> RecordFile::open(const std::filesystem::path& path,
                                             std::size_t max_record_bytes) {
  try {
    if (lower_name(path).ends_with(".avro")) return open_avro_file(path);
    return std::make_unique<JsonLinesFile>(path, max_record_bytes);
  } catch (const std::ios_base::failure& error) {
    throw BadRecord(error.what());
  }
}

}  // namespace weir::tools
