// Avro's object container: a header with the schema, and then blocks of records.
#include <algorithm>
#include <cstdint>
#include <optional>

#include <boost/iostreams/device/array.hpp>
#include <boost/iostreams/device/file_descriptor.hpp>
#include <boost/iostreams/filter/zlib.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>
#include <fmt/core.h>

#include "operators/cdc/decode/avro_schema.h"
#include "operators/cdc/google/event_reader.h"
#include "operators/cdc/rows/stored.h"
#include "tools/load/record_file.h"

namespace weir::tools {
namespace {

namespace io = boost::iostreams;

constexpr std::int64_t kMaxBlockBytes = std::int64_t{64} << 20U;
constexpr std::int64_t kSyncBytes = 16;

/// Reads to the end of the stream, or until there are `most` bytes.
std::string read_up_to(std::istream& in, std::int64_t most) {
  constexpr std::int64_t kStep = std::int64_t{64} << 10U;
  std::string bytes;
  while (in && std::ssize(bytes) < most) {
    const std::int64_t had = std::ssize(bytes);
    const std::int64_t wanted = std::min(kStep, most - had);
    bytes.resize(static_cast<std::size_t>(had + wanted));
    bytes.resize(static_cast<std::size_t>(had + in.read(bytes.data() + had, wanted).gcount()));
  }
  return bytes;
}

class AvroFile final : public RecordFile {
 public:
  explicit AvroFile(const std::filesystem::path& path) {
    in_.push(io::file_descriptor_source(path.string()));
    if (take(4) != "Obj\1") throw BadRecord("it does not start as an Avro file does");
    while (const std::int64_t count = number()) {
      if (count < 0) number();  // The size of these entries.
      for (std::int64_t left = count; left != 0; left += count < 0 ? 1 : -1) {
        const std::string key = take(number());
        const std::string value = take(number());
        if (key == "avro.schema") schema_text_ = value;
        if (key == "avro.codec") codec_ = value;
      }
    }
    sync_ = take(kSyncBytes);
    if (codec_ != "null" && codec_ != "deflate" && codec_ != "zstandard") {
      throw BadRecord(
          fmt::format("its codec is \"{:.20}\"; write it with null, deflate or zstandard", codec_));
    }
    schema_.emplace(std::span(&schema_text_, 1));
  }

  NullableBytes next() override {
    ++records_;
    while (left_in_block_ == 0) {
      if (!rest_.empty()) throw BadRecord("a block holds more than it counts");
      if (in_.peek() == std::istream::traits_type::eof()) return std::nullopt;
      read_block();
    }
    --left_in_block_;
    const Bytes from = rest_;
    schema_->take(rest_, cdc::kMaxEventBytes, cells_);
    return from.substr(0, from.size() - rest_.size());
  }

  Bytes avro_schema() const override { return schema_text_; }
  std::string place() const override { return fmt::format("record {}", records_); }

 private:
  void read_block() {
    left_in_block_ = number();
    block_ = take(number());
    if (left_in_block_ < 0 || take(kSyncBytes) != sync_) throw BadRecord("a block is damaged");
    if (codec_ != "null") block_ = inflated(block_);
    rest_ = block_;
  }

  std::string inflated(Bytes packed) const {
    io::filtering_istream in;
    if (codec_ == "deflate") {
      io::zlib_params raw;
      raw.noheader = true;
      in.push(io::zlib_decompressor(raw));
    } else {
      in.push(io::zstd_decompressor());
    }
    in.push(io::array_source(packed.data(), packed.size()));
    std::string block = read_up_to(in, kMaxBlockBytes + 1);
    if (in.bad()) throw BadRecord("a block cannot be decompressed");
    check_size(std::ssize(block));
    return block;
  }

  static void check_size(std::int64_t size) {
    if (size >= 0 && size <= kMaxBlockBytes) return;
    throw BadRecord(
        fmt::format("a block is damaged, or larger than {} MiB", kMaxBlockBytes >> 20U));
  }

  std::string take(std::int64_t size) {
    check_size(size);
    std::string bytes = read_up_to(in_, size);
    if (std::ssize(bytes) != size) throw BadRecord("the file is cut short");
    return bytes;
  }

  std::int64_t number() {
    std::string bytes = take(1);
    while (cdc::is_negative(Bytes(bytes).substr(bytes.size() - 1)) &&
           bytes.size() < cdc::kMaxVarintBytes) {
      bytes += take(1);
    }
    const std::uint64_t zigzag = cdc::StoredReader(bytes, "Avro file").varint();
    return static_cast<std::int64_t>(zigzag >> 1U ^ (0 - (zigzag & 1U)));
  }

  io::filtering_istream in_;
  std::string schema_text_;
  std::string codec_ = "null";
  std::string sync_;
  std::optional<cdc::AvroSchema> schema_;
  std::string block_;
  Bytes rest_;
  std::int64_t left_in_block_ = 0;
  std::int64_t records_ = 0;
  std::string cells_;
};

}  // namespace

std::unique_ptr<RecordFile> open_avro_file(const std::filesystem::path& path) {
  return std::make_unique<AvroFile>(path);
}

}  // namespace weir::tools
