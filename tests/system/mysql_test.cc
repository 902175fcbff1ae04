#include <algorithm>
#include <array>
#include <string>

#include <gtest/gtest.h>

#include "tests/support/database.h"
#include "tests/system/connector_crash.h"
#include "tests/system/reconciling.h"

namespace weir::live {
namespace {

void use_gtids(bool on) {
  // The mode moves only one step at a time.
  std::array<std::string, 4> modes{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"};
  if (!on) std::ranges::reverse(modes);
  const auto session = connect(Dbms::kMysql);
  const std::string now = session->query("SELECT @@gtid_mode AS mode").at(0).at("mode");
  for (auto* mode = std::ranges::find(modes, now); mode != modes.end(); ++mode) {
    session->execute("SET GLOBAL gtid_mode = " + *mode);
  }
  session->execute("RESET MASTER");  // Forgets the GTIDs and the binlog of the other mode.
}

TEST(ConnectorCrashes, MysqlWithGtids) {
  use_gtids(true);
  expect_whole_transactions_despite_connector_crashes(Dbms::kMysql);
}

TEST(ConnectorCrashes, MysqlWithoutGtids) {
  use_gtids(false);
  expect_whole_transactions_despite_connector_crashes(Dbms::kMysql);
}

TEST(Reconcile, MysqlWithGtids) {
  use_gtids(true);
  expect_reconciliation_to_find_only_real_differences(Dbms::kMysql);
}

TEST(Reconcile, MysqlWithoutGtids) {
  use_gtids(false);
  expect_reconciliation_to_find_only_real_differences(Dbms::kMysql);
}

}  // namespace
}  // namespace weir::live
