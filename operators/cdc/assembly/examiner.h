#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <weir/processor.h>

#include "operators/cdc/assembly/completeness.h"
#include "operators/cdc/assembly/ledger.h"

namespace weir::cdc {

/// Takes the censuses that the completeness rule asks for, a bounded piece at a time. It writes
/// nothing, so after a restart it simply begins again.
class Examiner {
 public:
  Examiner(Context& context, Ledger& ledger) : context_(&context), ledger_(&ledger) {}

  /// Whether a new census should wait: the last found rows missing, and repeats are still pouring
  /// in. The operator is resumed when they pause. This keeps the work linear in the rows.
  bool should_wait(const OpenTransaction& transaction);
  /// Counts on, and returns whether the transaction now has a fresh census.
  bool count(OpenTransaction& transaction);

  /// Empty unless a census is under way.
  std::string status() const;

 private:
  struct Count {
    std::string key;
    Census census;
    std::unique_ptr<RowReader> reader;
    std::int64_t done = 0;
    std::int64_t rows = 0;
  };

  Context* context_;
  Ledger* ledger_;
  std::optional<Count> count_;
};

/// "transaction 779", or "a snapshot".
std::string name_of(const OpenTransaction& transaction);
/// "transaction 779 lacks 2 of its 5 changes to public.orders".
std::string describe_lack(const OpenTransaction& transaction);

}  // namespace weir::cdc
