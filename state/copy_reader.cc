#include "state/copy_reader.h"

#include <utility>

namespace weir::state {

CopyReader::CopyReader(LocalState& state, CopyId id)
    : disk_(state.disk()), live_(&state), id_(std::move(id)) {}

CopyReader::CopyReader(DiskReader& snapshot, const CopyId& id)
    : disk_(snapshot), number_(number_on(snapshot, id)) {}

bool CopyReader::locate() {
  if (live_ != nullptr) number_ = live_->number_of(id_);
  return number_ != 0;
}

NullableBytes CopyReader::get(Bytes key) {
  if (!locate()) return std::nullopt;
  const std::string full = prefix_of(number_).append(key);  // `key` may be a view of value_.
  return disk_.get(full, value_) ? NullableBytes(value_) : std::nullopt;
}

void CopyReader::scan(const KeyRange& range, Visitor visit) {
  if (!locate()) return;
  for (auto at = scan_copy(disk_, number_, range); at->valid(); at->next()) {
    if (!visit(at->key(), at->value())) return;
  }
}

}  // namespace weir::state
