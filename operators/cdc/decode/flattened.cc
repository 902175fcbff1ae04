// Undoes Debezium's ExtractNewRecordState, as far as `add.fields` and `add.headers` allow.
#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "operators/cdc/decode/envelope.h"
#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

enum class Block : std::uint8_t { kTop, kSource, kTransaction };

// A field that the transform added, under the name and in the block that it had.
struct Added {
  Block block = Block::kTop;
  std::string_view name;
  Cell field{};
  Bytes header{};
};

constexpr auto kTopFields =
    std::to_array<std::string_view>({"op", "deleted", "ts_ms", "ts_us", "ts_ns"});
constexpr auto kTransactionFields =
    std::to_array<std::string_view>({"id", "total_order", "data_collection_order"});
constexpr auto kTextualSourceFields =
    std::to_array<std::string_view>({"version", "connector", "name", "snapshot", "db", "sequence",
                                     "schema", "table", "gtid", "file", "query", "origin"});
constexpr auto kNumericSourceFields =
    std::to_array<std::string_view>({"ts_ms", "ts_us", "ts_ns", "txId", "lsn", "xmin", "origin_lsn",
                                     "server_id", "pos", "row", "thread"});

bool among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool take_prefix(std::string_view& name, std::string_view prefix) {
  const bool found = name.starts_with(prefix);
  if (found) name.remove_prefix(prefix.size());
  return found;
}

// Nothing for one of the table's own columns, even if it begins with the prefix.
std::optional<Added> classify(std::string_view name, std::string_view prefix) {
  if (name == "__deleted") return Added{Block::kTop, "deleted"};  // Whatever the prefix.
  if (!take_prefix(name, prefix)) return std::nullopt;
  if (among(kTopFields, name)) return Added{Block::kTop, name};
  const bool in_transaction = take_prefix(name, "transaction_");
  if (among(kTransactionFields, name)) return Added{Block::kTransaction, name};
  take_prefix(name, "source_");
  if (!in_transaction && (among(kTextualSourceFields, name) || among(kNumericSourceFields, name))) {
    return Added{Block::kSource, name};
  }
  return std::nullopt;
}

// A header is bare text, whatever the field was.
void put(CellWriter& out, const Added& added) {
  if (!added.field.is_absent()) return out.put(added.name, added.field);
  const Bytes text = added.header;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool numeric = added.name != "id" && !among(kTextualSourceFields, added.name);
  if (numeric && error == std::errc() && end == text.data() + text.size()) {
    return out.put_integer(added.name, number);
  }
  out.put(added.name, CellType::kText, text);
}

void put_block(CellWriter& out, std::string_view name, Block block, std::span<const Added> all) {
  const std::size_t opened = out.open(name, CellType::kStruct);
  for (const Added& added : all) {
    if (added.block == block) put(out, added);
  }
  out.close(opened);
}

std::string top_field(std::span<const Added> all, std::string_view name) {
  for (const Added& added : all) {
    if (added.block != Block::kTop || added.name != name) continue;
    return added.field.has_value() ? added.field.to_string() : std::string(added.header);
  }
  return {};
}

}  // namespace

Envelope unflatten(const Cell& value, Headers headers, std::string_view prefix,
                   std::string& scratch) {
  std::vector<Added> all;
  for (const Cell& cell : members_of(value)) {
    if (auto added = classify(cell.name(), prefix)) all.emplace_back(*added).field = cell;
  }
  for (const Header& header : headers) {
    const std::optional<Added> added = classify(header.name, prefix);
    if (added && header.value) all.emplace_back(*added).header = *header.value;
  }
  // With no `op`, an insert cannot be told from an update, which is the safer guess.
  std::string op = top_field(all, "op");
  if (!value.has_value() || top_field(all, "deleted") == "true") op = "d";
  if (op.empty()) op = "u";

  scratch.clear();
  {
    CellWriter out(scratch);
    out.put("op", CellType::kText, op);
    put_block(out, "source", Block::kSource, all);
    put_block(out, "transaction", Block::kTransaction, all);
    const std::size_t opened = out.open(op == "d" ? "before" : "after", CellType::kStruct);
    for (const Cell& cell : members_of(value)) {
      if (!classify(cell.name(), prefix)) out.put(cell.name(), cell);
    }
    out.close(opened);
  }
  return open_envelope(RowAccess::cells(scratch));
}

}  // namespace weir::cdc
