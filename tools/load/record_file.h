// Files of records: JSON lines, which may be gzipped, and Avro's container.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include <weir/types.h>

namespace weir::tools {

/// Reads a file from front to back, and holds a line or a block of it at a time. Whatever is wrong
/// with the file is thrown as BadRecord.
class RecordFile {
 public:
  /// Whether a file of this name is one, and not a hidden or temporary file.
  static bool is_one(const std::filesystem::path& path);
  static std::unique_ptr<RecordFile> open(const std::filesystem::path& path,
                                          std::size_t max_record_bytes);

  virtual ~RecordFile() = default;

  /// None at the end. A record lasts until the next call.
  virtual NullableBytes next() = 0;
  /// Empty unless the records are Avro.
  virtual Bytes avro_schema() const { return {}; }
  /// Of the record that `next` last came to, as in "line 7".
  virtual std::string place() const = 0;
};

std::unique_ptr<RecordFile> open_avro_file(const std::filesystem::path& path);

}  // namespace weir::tools
