#include "operators/cdc/google/datastream.h"

#include <vector>

#include <fmt/core.h>

#include "operators/cdc/decode/fields.h"
#include "operators/cdc/google/event_reader.h"
#include "operators/cdc/rows/iso8601.h"
#include "operators/cdc/rows/place.h"

namespace weir::cdc {
namespace {

// A key update is an UPDATE-DELETE and an UPDATE-INSERT. Any other update is only the second.
ChangeKind kind_of_event(std::string_view read_method, Cells metadata) {
  if (!read_method.starts_with("mysql-")) {
    throw BadRecord(fmt::format(
        "the event was read by \"{:.60}\"; of Datastream's sources, Weir knows only MySQL",
        read_method));
  }
  if (read_method.starts_with("mysql-backfill")) return ChangeKind::kRead;
  const std::string_view type = text_of(metadata["change_type"]);
  if (type == "INSERT") return ChangeKind::kInsert;
  if (type == "UPDATE-INSERT" || type == "UPDATE") return ChangeKind::kUpdate;
  if (type == "UPDATE-DELETE" || type == "DELETE") return ChangeKind::kDelete;
  throw BadRecord(fmt::format("\"{:.40}\" is none of Datastream's types of change", type));
}

Instant source_time_of(const Cell& field) {
  std::optional<std::int64_t> micros;
  if (holds(field, CellType::kText)) {
    micros = parse_iso8601(CellType::kDateTime, field.stored());  // With no zone, it is UTC.
  } else if (std::int64_t product = 0; !__builtin_mul_overflow(integer_of(field), 1000, &product)) {
    micros = product;
  }
  if (!micros) refuse_field(field, "a time");
  return Instant(std::chrono::microseconds(*micros));
}

}  // namespace

const Change& DatastreamDecoder::decode(const Document& event) {
  const Cells fields = event.root.cells();
  if (!is_event(fields)) {
    throw BadRecord("it has no field \"source_metadata\", so it is not one of Datastream's events");
  }
  const Cells metadata = members_of(fields["source_metadata"]);
  change_.kind = kind_of_event(text_of(fields["read_method"]), metadata);
  change_.table.assign(text_of(metadata["database"]))
      .append(".")
      .append(text_of(metadata["table"]));
  change_.source_time = source_time_of(fields["source_timestamp"]);
  change_.before_is_partial = true;

  const bool is_read = change_.kind == ChangeKind::kRead;
  change_.snapshot = is_read ? SnapshotMark::kIncremental : SnapshotMark::kNone;
  Place place{.source = source_, .epoch = epoch_};
  if (!is_read && !text_or_empty(metadata["log_file"]).empty()) {
    place.database = Database::kMysql;
    place.file = text_of(metadata["log_file"]);
    place.pos = static_cast<std::uint64_t>(count_of(metadata["log_position"]));
  }
  assign_position(change_.position, place);

  const Cell payload = fields["payload"];
  if (members_of(payload).empty()) refuse_field(payload, "the row");
  change_.before.clear();
  change_.after.clear();
  Row& image = change_.kind == ChangeKind::kDelete ? change_.before : change_.after;
  const DeclaredTable& table = tables_[change_.table];
  table.fill(image, payload.cells(), event.shape->member("payload"),
             {change_.table, kMaxEventBytes});
  read_key(metadata, table, image);
  return change_;
}

void DatastreamDecoder::read_key(Cells metadata, const DeclaredTable& table, const Row& image) {
  std::vector<std::string> columns = table.key_columns;
  if (columns.empty()) {
    for (const Cell& column : elements_of(metadata["primary_keys"])) {
      columns.emplace_back(text_of(column));
    }
  }
  change_.key = image.select(columns);
}

}  // namespace weir::cdc
