// Change data for tests, with no capture and no server.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <weir/row.h>
#include <weir/testing/driver.h>

namespace weir {

/// Stands for a PostgreSQL database and its Debezium connector. Each commit goes to the driver's
/// topics as rows and markers, in JSON with no schemas and with whole before-images.
///
///     weir::TestDatabase shop(driver, "shop", {{"public.orders"}, {"public.items"}});
///     shop.put("public.orders", order).put("public.items", item).commit();
///
/// Make it before the driver first runs. It must not outlive the driver, and is used by one thread.
/// A mistake in the test itself, such as an unknown table, throws std::runtime_error.
class TestDatabase {
 public:
  struct Table {
    std::string name;  ///< As in "public.orders".
    std::vector<std::string> key{"id"};
  };

  /// The tables start empty, and there is no snapshot.
  TestDatabase(TestDriver& driver, std::string prefix, const std::vector<Table>& tables);

  /// Inserts the row, or replaces the one with its key.
  TestDatabase& put(std::string_view table, const Row& row);
  /// Deletes the row that has this one's key.
  TestDatabase& erase(std::string_view table, const Row& row);

  /// Commits those changes as one transaction, at the driver's time. Nothing runs yet. With no
  /// changes it is a heartbeat, which moves the database's clock on.
  void commit();
  /// Sends the last commit again, as a connector does after a restart.
  void repeat_last_commit();

 private:
  struct Contents {
    std::vector<std::string> key;
    std::map<std::string, Row> rows{};
  };

  struct Edit {
    std::string table;
    Row key;
    Row before;
    Row after;
  };

  struct Commit {
    std::int64_t xid = 0;
    std::int64_t previous_lsn = 0;
    Timestamp time{};
    std::vector<Edit> edits{};

    std::int64_t lsn() const { return previous_lsn + std::ssize(edits) + 1; }
  };

  Contents& contents_of(std::string_view table);
  void send(std::string_view suffix, const Row& key, const Row& value);

  TestDriver* driver_;
  std::string prefix_;
  std::map<std::string, Contents, std::less<>> tables_;
  std::vector<Edit> open_;
  Commit last_;
};

}  // namespace weir
