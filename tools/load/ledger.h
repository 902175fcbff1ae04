// What a loader has done with each file. See docs/formats/google.md.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <weir/detail/function_ref.h>

#include "engine/log/log.h"
#include "tools/load/event_file.h"

namespace weir::tools {

/// Tells whether a file has changed, without reading it.
struct Stamp {
  std::int64_t size = 0;
  std::int64_t modified = 0;  ///< In nanoseconds since 1970.

  friend bool operator==(const Stamp&, const Stamp&) = default;
};

struct FileEntry {
  enum class State : std::uint8_t { kLoading, kLoaded, kSetAside };

  State state = State::kLoading;
  Stamp stamp{};
  Extent loaded{};
  std::string remark{};
};

/// A compacted topic that is written in the same transactions as the files' records. Opening it
/// fences any other loader of that name. After a failure, open it again.
class Ledger {
 public:
  static log::Outcome<Ledger> open(log::Log& log, const std::string& name);

  /// By path, within the directory.
  const std::map<std::string, FileEntry>& files() const { return files_; }
  /// A file that was loaded whole and had just these records, or null.
  const std::string* loaded_as(const Extent& whole) const;

  /// Commits what `send` sends, together with the entry that it returns.
  log::Outcome<> commit(
      const std::string& path, Timestamp now,
      detail::FunctionRef<log::Outcome<FileEntry>(log::TransactionalProducer&)> send);
  /// Whether it has to be opened again before the next commit.
  bool is_spent() const { return producer_->may_have_stray_end(); }

 private:
  void note(const std::string& path, const FileEntry& entry);

  TopicPartition topic_;
  std::unique_ptr<log::TransactionalProducer> producer_;
  std::map<std::string, FileEntry> files_;
  std::map<Extent, std::string> by_content_;
};

}  // namespace weir::tools
