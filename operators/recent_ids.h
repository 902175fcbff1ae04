#pragma once

#include <optional>
#include <string>

#include <weir/dedup.h>
#include <weir/processor.h>

#include "operators/stores/time_index.h"

namespace weir::detail {

/// The ids that an operator has seen within a retention time. They take the keys of its store that
/// start with 'i' or 'e', and its timer 0. See docs/formats/dedup.md.
class RecentIds {
 public:
  RecentIds(Context& context, Store& store, DedupOptions options)
      : context_(&context), store_(&store), by_expiry_(store, 'e'), options_(options) {}

  /// If the id is remembered, the note that came with it then. Otherwise it is from now on.
  std::optional<std::string> sight(Bytes id, Bytes note = {});

  /// Erases a bounded number of expired ids. The operator calls it from `resume` and `on_timer`.
  void expire_some();

 private:
  Timestamp now() const;
  void wake_after(Timestamp expiry);

  Context* context_;
  Store* store_;
  TimeIndex by_expiry_;
  DedupOptions options_;
  bool will_wake_ = false;
};

OperatorSpec dedup_operator(const std::string& store, IdOf id_of, DedupOptions options);

}  // namespace weir::detail
