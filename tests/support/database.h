// Sessions on the stack's PostgreSQL and MySQL.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/stack.h"

namespace weir::live {

/// Column names to values as the database prints them. A null is "null".
using SqlRow = std::map<std::string, std::string>;

class Session {
 public:
  virtual ~Session() = default;

  virtual std::vector<SqlRow> query(const std::string& statement) = 0;
  /// Returns how many rows the statement changed.
  virtual std::int64_t execute(const std::string& statement) = 0;
  /// Commits, and returns the transaction's xid or GTID; empty on MySQL without GTIDs.
  virtual std::string commit() = 0;
};

/// Connects at READ COMMITTED. With no database named, to the server's own.
std::unique_ptr<Session> connect(Dbms dbms, const std::string& database = {});

}  // namespace weir::live
