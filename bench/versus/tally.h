#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <absl/container/flat_hash_map.h>

#include <weir/types.h>

namespace weir::bench {

/// Sums up a job's results, so that two sets of them can be compared without keeping either.
class Tally {
 public:
  enum class Kind : std::uint8_t {
    kStream,  ///< Every record counts, in any order.
    kTable,   ///< Each key's last value counts, since an engine may skip those before it.
  };

  explicit Tally(Kind kind) : kind_(kind) {}

  void add(Bytes key, NullableBytes value);
  /// How many results there are, and a hash of them all.
  std::string summary() const;

 private:
  Kind kind_;
  std::size_t results_ = 0;
  std::size_t sum_ = 0;
  absl::flat_hash_map<std::size_t, std::size_t> last_;  ///< Hashes, of each key and its record.
};

}  // namespace weir::bench
