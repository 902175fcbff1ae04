// The servers that scripts/stack runs, found through the variables of `scripts/stack env`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tests/support/child.h"

namespace weir::live {

enum class Dbms : std::uint8_t { kPostgres, kMysql };

/// The value of one of the stack's variables. Throws if it is not set.
std::string setting(const char* name);

inline std::string brokers() { return setting("WEIR_TEST_BROKERS"); }

/// A name that no other test run has used, fit for a database, a topic or an application.
std::string unique_name(std::string_view stem);

/// Runs scripts/stack with these arguments.
void stack(const Command& arguments);

/// A Debezium connector that captures the database `name` to the topics `name.*`.
class Connector {
 public:
  /// Each override is PROPERTY=VALUE.
  Connector(std::string name, Dbms dbms, const Command& overrides = {});
  ~Connector();
  Connector(const Connector&) = delete;
  Connector& operator=(const Connector&) = delete;

  /// Whether Connect has stored an offset past the snapshot. Until then, a crash repeats it.
  bool has_stored_streaming_offset() const;

 private:
  std::string name_;
};

}  // namespace weir::live
