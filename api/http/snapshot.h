// What every page is made from.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <weir/progress.h>
#include <weir/types.h>

namespace weir::http {

/// In bytes. What the system will not tell is zero.
struct Resources {
  std::uint64_t memory = 0;  ///< Resident, of the whole process.
  std::uint64_t memory_budget = 0;
  std::uint64_t disk = 0;  ///< The stores' files.
  std::uint64_t disk_free = 0;

  static Resources measure(std::size_t memory_budget, const std::filesystem::path& stores);
};

/// One instance at one moment.
struct Snapshot {
  std::string app_id{};
  /// It reads a recording or is a dry run, so the age of its input is no fault.
  bool rehearsal = false;
  Timestamp started{};
  Timestamp now{};
  Progress progress{};
  Resources resources{};
};

inline constexpr std::array<std::string_view, 5> kPhaseNames{"joining", "restoring", "running",
                                                             "stopped", "failed"};

inline std::string_view name_of(Phase phase) {
  return kPhaseNames.at(static_cast<std::size_t>(phase));
}

/// As in "totals[3]", which is how a cut names it too.
std::string name_of(const TaskProgress& task);

/// The offsets of their inputs that the running tasks have yet to read.
std::int64_t input_lag(const Progress& progress);
/// The worst of the tasks' and the cuts'.
Duration staleness(const Progress& progress);

/// With U+FFFD for whatever is not UTF-8. An error may quote a key, which may be any bytes.
std::string as_utf8(std::string_view bytes);

}  // namespace weir::http
