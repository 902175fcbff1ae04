#pragma once

#include "tests/support/stack.h"

namespace weir::live {

/// Kills and stops the connector inside large transactions, among interleaved small ones, and
/// expects `weir assemble` to print just what the database did: both while it happens and
/// afterwards.
void expect_whole_transactions_despite_connector_crashes(Dbms dbms);

}  // namespace weir::live
