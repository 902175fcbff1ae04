#include "operators/cdc/decode/envelope.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"

namespace weir::cdc {
namespace {

// The fields of every connector's `source` block that Weir reads.
struct Source {
  Cell connector, name, db, schema, table, snapshot, ts_ms, ts_us;
  Cell sequence, lsn, xid;
  Cell file, pos, row, server_id, gtid;
};

constexpr auto kSourceFields = std::to_array<std::pair<std::string_view, Cell Source::*>>({
    {"connector", &Source::connector},
    {"name", &Source::name},
    {"ts_ms", &Source::ts_ms},
    {"snapshot", &Source::snapshot},
    {"db", &Source::db},
    {"sequence", &Source::sequence},
    {"ts_us", &Source::ts_us},
    {"schema", &Source::schema},
    {"table", &Source::table},
    {"txId", &Source::xid},
    {"lsn", &Source::lsn},
    {"server_id", &Source::server_id},
    {"gtid", &Source::gtid},
    {"file", &Source::file},
    {"pos", &Source::pos},
    {"row", &Source::row},
});

constexpr auto kEnvelopeFields = std::to_array<std::pair<std::string_view, Cell Envelope::*>>({
    {"before", &Envelope::before},
    {"after", &Envelope::after},
    {"source", &Envelope::source},
    {"transaction", &Envelope::transaction},
    {"op", &Envelope::op},
    {"message", &Envelope::message},
    {"status", &Envelope::status},
    {"ddl", &Envelope::ddl},
});

// One pass, with the search unrolled so that each comparison is against a constant.
template <const auto& Fields, class Target>
[[gnu::flatten]] void pick(Cells cells, Target& target) {
  for (const Cell& cell : cells) {
    const auto take = [&]<std::size_t Index>() {
      constexpr std::string_view kName = Fields[Index].first;
      if (cell.name().size() != kName.size()) return false;
      if (std::memcmp(cell.name().data(), kName.data(), kName.size()) != 0) return false;
      target.*Fields[Index].second = cell;
      return true;
    };
    [&]<std::size_t... Index>(std::index_sequence<Index...> /*all*/) {
      (void)(take.template operator()<Index>() || ...);
    }(std::make_index_sequence<Fields.size()>());
  }
}

// Java has no unsigned long, so the upper half of the LSNs would arrive negative.
std::optional<std::uint64_t> number_of(const Cell& field) {
  if (!field.has_value()) return std::nullopt;
  return static_cast<std::uint64_t>(integer_of(field));
}

// From ["36562792","36563240"] or [null,"36563240"]. Before 1.6 or so it could have one element.
std::optional<std::uint64_t> last_commit_of(const Cell& field) {
  std::string_view sequence = text_or_empty(field);
  const std::size_t comma = sequence.find(',');
  if (comma == std::string_view::npos || sequence.starts_with("[null")) return std::nullopt;
  sequence = sequence.substr(0, comma);
  const bool quoted = sequence.size() > 3 && sequence.starts_with("[\"") && sequence.ends_with('"');
  const auto lsn = quoted ? parse_number(sequence.substr(2, comma - 3)) : std::nullopt;
  if (!lsn) refuse_field(field, "a JSON array of two LSNs");
  return lsn;
}

Database database_of(const Source& source) {
  const std::string_view connector = text_or_empty(source.connector);
  if (connector == "postgresql") return Database::kPostgres;
  if (connector == "mysql" || connector == "mariadb") return Database::kMysql;
  if (!connector.empty()) return Database::kUnknown;
  if (source.file.has_value()) return Database::kMysql;
  return source.lsn.has_value() ? Database::kPostgres : Database::kUnknown;
}

SnapshotMark snapshot_of(const Cell& field) {
  if (holds(field, CellType::kBool)) {
    return field.as<bool>() ? SnapshotMark::kMiddle : SnapshotMark::kNone;
  }
  const std::string_view mark = text_or_empty(field);
  if (mark == "false" || mark.empty()) return SnapshotMark::kNone;
  if (mark == "true") return SnapshotMark::kMiddle;
  if (mark == "first") return SnapshotMark::kFirst;
  if (mark == "first_in_data_collection") return SnapshotMark::kFirstInTable;
  if (mark == "last_in_data_collection") return SnapshotMark::kLastInTable;
  if (mark == "last") return SnapshotMark::kLast;
  if (mark == "incremental") return SnapshotMark::kIncremental;
  refuse_field(field, "one of Debezium's snapshot marks");
}

Instant time_of(const Source& source) {
  std::int64_t micros = 0;
  if (source.ts_us.has_value()) {
    micros = integer_of(source.ts_us);
  } else if (source.ts_ms.has_value() &&
             __builtin_mul_overflow(integer_of(source.ts_ms), 1000, &micros)) {
    refuse_field(source.ts_ms, "a time in milliseconds");
  }
  return Instant(std::chrono::microseconds(micros));
}

// A table's topic is PREFIX.SCHEMA.TABLE, and the prefix may have dots of its own.
std::pair<std::string_view, std::string_view> split_topic(std::string_view topic) {
  const std::size_t last = topic.rfind('.');
  if (last == std::string_view::npos || last == 0) return {{}, topic};
  const std::size_t cut = topic.rfind('.', last - 1);
  if (cut == std::string_view::npos) return {{}, topic};
  return {topic.substr(0, cut), topic.substr(cut + 1)};
}

void read_table(const Source& source, std::string_view topic, std::string& out) {
  const std::string_view table = text_or_empty(source.table);
  // A flattened PostgreSQL record may have `db` and no `schema`.
  const bool has_no_schemas = database_of(source) == Database::kMysql;
  const std::string_view owner = text_or_empty(has_no_schemas ? source.db : source.schema);
  if (table.empty() || owner.empty()) {
    out = split_topic(topic).second;
  } else {
    out.assign(owner).append(1, '.').append(table);
  }
}

// PostgreSQL's is "XID:LSN", with another LSN on every record. A GTID has a colon too.
std::optional<std::uint64_t> split_id(const Cell& field, std::string& id) {
  const std::string_view text = text_of(field);
  if (text.empty()) refuse_field(field, "the id of a transaction");
  const std::size_t colon = text.find(':');
  if (colon != std::string_view::npos && parse_number(text.substr(0, colon))) {
    const std::string_view rest = text.substr(colon + 1);
    if (const auto lsn = parse_number(rest); lsn || rest == "null") {
      id = text.substr(0, colon);
      return lsn;
    }
  }
  id = text;
  return std::nullopt;
}

void read_counts(const Cell& collections, std::vector<TableCount>& counts) {
  std::int64_t messages = 0;
  for (const Cell& entry : elements_of(collections)) {
    const std::string_view table = text_of(members_of(entry)["data_collection"]);
    const Cell count = members_of(entry)["event_count"];
    // Each logical message is counted under the name of a Java object of its own.
    if (!table.starts_with("io.debezium.") || table.find('@') == std::string_view::npos) {
      counts.push_back({std::string(table), count_of(count)});
    } else if (__builtin_add_overflow(messages, count_of(count), &messages)) {
      refuse_field(count, "a count of changes");
    }
  }
  if (messages > 0) counts.push_back({"", messages});
}

// From "shop"."orders", in which a quote is doubled.
std::string unquoted(std::string_view id) {
  std::string name;
  bool inside = false;
  for (std::size_t at = 0; at < id.size(); ++at) {
    if (id[at] != '"') {
      name += id[at];
    } else if (inside && id.substr(at).starts_with("\"\"")) {
      name += id[at++];
    } else {
      inside = !inside;
    }
  }
  return name;
}

}  // namespace

Envelope open_envelope(Cells value) {
  Envelope envelope;
  pick<kEnvelopeFields>(value, envelope);
  return envelope;
}

void read_source(const Cell& block, std::string_view topic, std::uint32_t epoch, Event& event) {
  Source source;
  pick<kSourceFields>(members_of(block), source);
  Place& place = event.place;
  place = {.source = source.name.has_value() ? text_of(source.name) : split_topic(topic).first,
           .epoch = epoch,
           .database = database_of(source)};
  if (place.database == Database::kPostgres) {
    place.last_commit_lsn = last_commit_of(source.sequence);
    place.lsn = number_of(source.lsn);
    place.xid = number_of(source.xid);
  } else if (place.database == Database::kMysql) {
    place.file = text_or_empty(source.file);
    place.pos = number_of(source.pos).value_or(0);
    place.row = number_of(source.row).value_or(0);
    place.server_id = number_of(source.server_id).value_or(0);
    place.gtid = text_or_empty(source.gtid);
  }
  Change& change = event.change;
  assign_position(change.position, place);
  read_table(source, topic, change.table);
  change.snapshot = snapshot_of(source.snapshot);
  change.source_time = time_of(source);
}

void read_operation(const Cell& op, Change& change) {
  constexpr std::string_view kLetters = "cudrtm";  // In the order of ChangeKind.
  const std::string_view letter = text_of(op);
  const std::size_t index = letter.size() == 1 ? kLetters.find(letter[0]) : std::string_view::npos;
  if (index == std::string_view::npos) {
    throw BadRecord(fmt::format(
        "field \"op\" is \"{:.20}\", which is none of Debezium's c, u, d, r, t and m", letter));
  }
  change.kind = static_cast<ChangeKind>(index);
  // Old MySQL connectors sent snapshot rows as inserts.
  if (change.kind == ChangeKind::kInsert && change.snapshot != SnapshotMark::kNone &&
      change.snapshot != SnapshotMark::kIncremental) {
    change.kind = ChangeKind::kRead;
  }
  if (change.kind != ChangeKind::kRead) {
    change.snapshot = SnapshotMark::kNone;
  } else if (change.snapshot == SnapshotMark::kNone) {
    change.snapshot = SnapshotMark::kMiddle;
  }
}

[[gnu::flatten]] void read_transaction(const Cell& transaction, TransactionRef& out) {
  out.id.clear();
  out.total_order = 0;
  out.data_collection_order = 0;
  for (const Cell& field : members_of(transaction)) {
    if (!field.has_value()) continue;
    if (field.name() == "id") split_id(field, out.id);
    if (field.name() == "total_order") out.total_order = count_of(field);
    if (field.name() == "data_collection_order") out.data_collection_order = count_of(field);
  }
}

void read_marker(Cells value, Event& event) {
  const std::string_view status = text_of(value["status"]);
  if (status != "BEGIN" && status != "END") refuse_field(value["status"], "BEGIN or END");
  event.kind = status == "END" ? EventKind::kEnd : EventKind::kBegin;
  Marker& marker = event.marker;
  marker.lsn = split_id(value["id"], marker.id);
  const Cell time = value["ts_ms"];
  marker.time = Timestamp(Duration(time.has_value() ? integer_of(time) : 0));
  marker.count = 0;
  marker.tables.clear();
  if (event.kind == EventKind::kBegin) return;
  marker.count = count_of(value["event_count"]);
  read_counts(value["data_collections"], marker.tables);
}

void read_schema_change(Cells value, Event& event) {
  event.kind = EventKind::kSchemaChange;
  SchemaChange& change = event.schema_change;
  change.database = text_or_empty(value["databaseName"]);
  change.ddl = text_or_empty(value["ddl"]);
  change.tables.clear();
  for (const Cell& table : elements_of(value["tableChanges"])) {
    change.tables.push_back(unquoted(text_of(members_of(table)["id"])));
  }
}

}  // namespace weir::cdc
