#include "tests/chaos/usage.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <unistd.h>

namespace weir::chaos {
namespace {

std::int64_t count_entries(const std::string& directory) {
  std::error_code gone;
  std::int64_t count = 0;
  for (std::filesystem::directory_iterator entry(directory, gone);
       entry != std::filesystem::directory_iterator(); entry.increment(gone)) {
    ++count;
  }
  return count;
}

}  // namespace

std::optional<Usage> usage_of(pid_t pid) {
  const std::string process = "/proc/" + std::to_string(pid);
  std::int64_t mapped = 0;
  std::int64_t resident = 0;
  std::ifstream(process + "/statm") >> mapped >> resident;
  if (resident == 0) return std::nullopt;
  return Usage{resident * getpagesize() / (std::int64_t{1} << 20U), count_entries(process + "/fd"),
               count_entries(process + "/task")};
}

std::array<std::int64_t, 4> by_quarter(const std::vector<Usage>& samples,
                                       std::int64_t Usage::* measure) {
  std::array<std::int64_t, 4> medians{};
  for (std::size_t quarter = 0; quarter < medians.size(); ++quarter) {
    std::vector<std::int64_t> values(samples.size() / 4);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = samples[(quarter * values.size()) + i].*measure;
    }
    std::ranges::sort(values);
    medians.at(quarter) = values.at(values.size() / 2);
  }
  return medians;
}

}  // namespace weir::chaos
