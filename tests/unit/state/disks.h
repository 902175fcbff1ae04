// Both forms of the disk port, for tests that must hold on each.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <weir/detail/check.h>

#include "state/disk.h"
#include "state/local_state.h"
#include "tests/support/child.h"

namespace weir::state {

inline constexpr std::size_t kTestMemory = std::size_t{16} << 20U;

using Entries = std::vector<std::pair<std::string, std::string>>;

inline Entries drain(const std::unique_ptr<Disk::Cursor>& cursor) {
  Entries entries;
  for (; cursor->valid(); cursor->next()) entries.emplace_back(cursor->key(), cursor->value());
  return entries;
}

/// The parameter is "memory" or "rocksdb".
class OnEachDisk : public testing::TestWithParam<std::string> {
 protected:
  OnEachDisk() { reopen_disk(); }

  /// As after a clean stop.
  void reopen_disk() {
    if (GetParam() == "rocksdb") {
      disk_.reset();
      disk_ = *open_rocksdb(directory_.path(), kTestMemory);
    } else if (!disk_) {
      disk_ = make_memory_disk();
    }
  }

  Disk& disk() { return *disk_; }

 private:
  live::ScratchDir directory_;
  std::unique_ptr<Disk> disk_;
};

#define WEIR_ON_EACH_DISK(suite)                                               \
  INSTANTIATE_TEST_SUITE_P(Disks, suite, testing::Values("memory", "rocksdb"), \
                           [](const auto& disk) { return disk.param; })

}  // namespace weir::state
