#pragma once

#include "tests/support/stack.h"

namespace weir::live {

/// Runs examples/retailer on a real connector, and `weir reconcile` while writes go on.
void expect_reconciliation_to_find_only_real_differences(Dbms dbms);

}  // namespace weir::live
