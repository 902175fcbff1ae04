#include "api/http/snapshot.h"

#include <algorithm>
#include <system_error>

#include <boost/nowide/utf/convert.hpp>
#include <fmt/core.h>

#include "engine/executor/heap_trimmer.h"

namespace weir::http {

Resources Resources::measure(std::size_t memory_budget, const std::filesystem::path& stores) {
  Resources used{.memory_budget = memory_budget};
  used.memory = engine::resident_bytes();

  // RocksDB deletes files as it goes, so one that was listed may be gone.
  std::error_code error;
  for (std::filesystem::directory_iterator file(stores, error); file != end(file);
       file.increment(error)) {
    const std::uintmax_t size = file->file_size(error);
    if (!error) used.disk += size;
  }
  const std::filesystem::space_info space = std::filesystem::space(stores, error);
  if (!error) used.disk_free = space.available;
  return used;
}

std::string name_of(const TaskProgress& task) {
  return fmt::format("{}[{}]", task.stage, task.partition.value);
}

std::int64_t input_lag(const Progress& progress) {
  std::int64_t lag = 0;
  for (const TaskProgress& task : progress.tasks) lag += task.restoring ? 0 : task.lag;
  return lag;
}

Duration staleness(const Progress& progress) {
  Duration worst{};
  for (const TaskProgress& task : progress.tasks) worst = std::max(worst, task.staleness);
  for (const Cut& cut : progress.cuts) worst = std::max(worst, cut.staleness);
  return worst;
}

std::string as_utf8(std::string_view bytes) {
  return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

}  // namespace weir::http
