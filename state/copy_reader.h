#pragma once

#include <cstdint>
#include <string>

#include <weir/store.h>

#include "state/disk.h"
#include "state/local_state.h"

namespace weir::state {

/// Reads a copy's committed contents with no lease, while its holder goes on writing. Each reader
/// is for one thread at a time, and a copy can have any number. A copy that does not exist is
/// empty.
///
/// A copy that is being restored can hold part of a commit. Whoever needs whole commits has to know
/// that it is not.
class CopyReader final : public StoreReader {
 public:
  /// Each call sees the copy as it then is, through wipes too. `state` outlives the reader.
  CopyReader(LocalState& state, CopyId id);
  /// Every call sees the copy as it was in `snapshot`, which outlives the reader.
  CopyReader(DiskReader& snapshot, const CopyId& id);

  NullableBytes get(Bytes key) override;
  void scan(const KeyRange& range, Visitor visit) override;

 private:
  /// Returns whether the copy exists.
  bool locate();

  DiskReader& disk_;
  const LocalState* live_ = nullptr;
  CopyId id_;
  std::uint32_t number_ = 0;
  std::string value_;
};

}  // namespace weir::state
