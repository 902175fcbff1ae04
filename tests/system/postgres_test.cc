#include <gtest/gtest.h>

#include "tests/system/connector_crash.h"

namespace weir::live {
namespace {

TEST(ConnectorCrashes, Postgres) {
  expect_whole_transactions_despite_connector_crashes(Dbms::kPostgres);
}

}  // namespace
}  // namespace weir::live
