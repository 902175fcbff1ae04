#include <gtest/gtest.h>

#include "tests/system/connector_crash.h"
#include "tests/system/reconciling.h"

namespace weir::live {
namespace {

TEST(ConnectorCrashes, Postgres) {
  expect_whole_transactions_despite_connector_crashes(Dbms::kPostgres);
}

TEST(Reconcile, Postgres) { expect_reconciliation_to_find_only_real_differences(Dbms::kPostgres); }

}  // namespace
}  // namespace weir::live
