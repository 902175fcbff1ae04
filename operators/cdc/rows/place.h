// What a Position holds. Only Weir's own operators look inside.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include <weir/change.h>

namespace weir::cdc {

/// The numbers are stored.
enum class Database : std::uint8_t { kUnknown = 0, kPostgres = 1, kMysql = 2 };

/// A view of the record or the Position that it came from.
struct Place {
  std::string_view source{};
  std::uint32_t epoch = 0;
  Database database = Database::kUnknown;

  // PostgreSQL. The position of a commit has its LSN in `last_commit_lsn`, and no `lsn`: it sorts
  // after its own rows and before those of the next transaction.
  std::optional<std::uint64_t> last_commit_lsn{};  ///< `sequence[0]`; none before the first commit.
  std::optional<std::uint64_t> lsn{};              ///< None on incremental snapshot rows.
  std::optional<std::uint64_t> xid{};

  // MySQL and MariaDB.
  std::string_view file{};
  std::uint64_t pos = 0;
  std::uint64_t row = 0;
  std::uint64_t server_id = 0;  ///< Of the server that first made the change; 0 in a snapshot.
  std::string_view gtid{};
};

/// None unless the text is only digits.
inline std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

/// The number that ends the name of a binlog file, or 0.
std::uint64_t binlog_number(std::string_view file);

/// Overwrites `position`, reusing its buffer. `place` must not be a view of it.
void assign_position(Position& position, const Place& place);
Place place_of(const Position& position);

}  // namespace weir::cdc
