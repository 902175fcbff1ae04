// Putting back the large (TOAST) values that PostgreSQL leaves out of an update.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weir/change.h>
#include <weir/store.h>

#include "operators/cdc/assembly/wire.h"

namespace weir::cdc {

/// PostgreSQL moves values out of line only when their row is about 2 KiB or more, so only rows
/// that come near that size are kept. A table that has never had one costs no read and no write.
class Refill {
 public:
  explicit Refill(Store& store);

  /// Takes each change in commit order, with the size of its stored form. A value that was never
  /// seen stays unchanged. Returns how many bytes were put back.
  std::size_t apply(Change& change, std::size_t stored_size);

  /// Erases some of what a truncate left. Returns whether there was any.
  bool tidy();
  void save() { state_.save(); }

 private:
  struct State {
    /// Each table that has rows in the store, and the number that starts their keys.
    std::map<std::string, std::uint64_t, std::less<>> tables{};
    std::uint64_t numbers = 0;
    /// For each truncate, the key from which its table's old rows are still to be erased.
    std::vector<std::string> truncated{};

    static void fields(auto& self, auto& io) { io(self.tables, self.numbers, self.truncated); }
  };

  void remove(std::uint64_t table, const Change& change);
  std::size_t update(std::uint64_t table, Change& change, bool large);
  void keep(const std::string& key, const Row& row, const Row& kept);

  Store* store_;
  wire::Saved<State> state_;
};

}  // namespace weir::cdc
