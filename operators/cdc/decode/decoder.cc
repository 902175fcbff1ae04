#include "operators/cdc/decode/decoder.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "operators/cdc/decode/avro_format.h"
#include "operators/cdc/decode/columns.h"
#include "operators/cdc/decode/envelope.h"
#include "operators/cdc/decode/fields.h"
#include "operators/cdc/decode/json_format.h"
#include "operators/cdc/decode/placeholder.h"

namespace weir::cdc {
namespace {

NullableBytes find_header(Headers headers, std::string_view name) {
  const auto found = std::ranges::find(headers, name, &Header::name);
  return found == headers.end() ? std::nullopt : found->value;
}

// The columns, which both images share, or else a message's fields.
const Shape& body_of(const Shape& envelope) {
  if (const Shape& after = envelope.member("after"); !after.members.empty()) return after;
  const Shape& before = envelope.member("before");
  return before.members.empty() ? envelope.member("message") : before;
}

// The key's or the value's way from bytes to cells.
struct Side {
  const char* name;
  std::string_view schema_header;
  JsonFormat json;
  std::string avro_cells{};
  std::shared_ptr<const AvroSchema> avro_schema{};
};

}  // namespace

class Decoder::Impl {
 public:
  explicit Impl(DecodeOptions options)
      : options_(std::move(options)),
        tables_(*DeclaredTables::from(options_.tables)),
        placeholder_(options_.unavailable_value_placeholder),
        avro_(options_.registry),
        key_{"key", "__key_schema_id", JsonFormat(options_.key_schemas)},
        value_{"value", "__value_schema_id", JsonFormat(options_.value_schemas)} {}

  Event& decode(std::string_view topic, const RawRecord& record);

 private:
  Document read(Side& side, NullableBytes bytes);
  // Names, which Avro leaves out, and the zeros of an exponent make cells larger than their record.
  std::size_t max_unfolded_bytes() const {
    return std::max(options_.max_record_bytes, options_.max_record_bytes * 4);
  }
  bool is_heartbeat(Cells value) const;
  void read_origin(const Cell& source);
  void read_change(const Envelope& envelope, const Shape& body);
  void read_message(const Cell& message, const Shape& shape);
  void read_images(const Envelope& envelope, const Shape& columns);
  void read_key(const Shape& columns);
  void settle_before();
  void fill(Row& row, Cells raw, const Shape& shape, bool may_be_unchanged = false) const;

  DecodeOptions options_;
  DeclaredTables tables_;
  Placeholder placeholder_;
  AvroFormat avro_;
  Side key_;
  Side value_;
  JsonFormat header_{JsonSchemas::kDetect};
  std::string unflattened_;
  Event event_;

  // Of the record at hand.
  std::string_view topic_;
  const RawRecord* record_ = nullptr;
  const DeclaredTable* table_ = nullptr;
  NullableBytes other_key_;
};

Event& Decoder::Impl::decode(std::string_view topic, const RawRecord& record) {
  topic_ = topic;
  record_ = &record;
  const Document value = read(value_, record.value);
  if (!value.root.has_value() && !(options_.flattened && record.key)) {
    event_.kind = EventKind::kTombstone;
    return event_;
  }
  if (value.root.has_value() && value.root.type() != CellType::kStruct) {
    throw BadRecord("the value is not an object, so it is not one of Debezium's records");
  }
  const Cells fields = members_of(value.root);
  const Envelope envelope = open_envelope(fields);
  // A flattened row may well have a column called op, status or ddl.
  const bool has_source = holds(envelope.source, CellType::kStruct);
  if (!envelope.op.is_absent() && (has_source || !options_.flattened)) {
    read_change(envelope, body_of(*value.shape));
  } else if (!envelope.status.is_absent() && !fields["data_collections"].is_absent()) {
    read_marker(fields, event_);
  } else if (!envelope.ddl.is_absent() && has_source) {
    read_origin(envelope.source);
    read_schema_change(fields, event_);
  } else if (is_heartbeat(fields)) {
    event_.kind = EventKind::kHeartbeat;
    event_.heartbeat_time = Timestamp(Duration(integer_of(fields["ts_ms"])));
  } else if (options_.flattened) {
    read_change(unflatten(value.root, record.headers, options_.flattened_prefix, unflattened_),
                *value.shape);
  } else {
    throw BadRecord(
        "the value has no field \"op\", and is no transaction marker, heartbeat or schema change; "
        "if the connector flattens its records, set the option `flattened`");
  }
  return event_;
}

Document Decoder::Impl::read(Side& side, NullableBytes bytes) {
  if (!bytes) return {};
  if (bytes->size() > options_.max_record_bytes) {
    throw BadRecord(fmt::format("the {} has {} bytes, and the limit is {}; raise max_record_bytes",
                                side.name, bytes->size(), options_.max_record_bytes));
  }
  try {
    const NullableBytes schema_id = find_header(record_->headers, side.schema_header);
    if (!schema_id && !AvroFormat::is_framed(*bytes)) return side.json.read(topic_, *bytes);
    Bytes body = *bytes;
    side.avro_schema = avro_.take_schema(schema_id, body);
    return {side.avro_schema->read(body, max_unfolded_bytes(), side.avro_cells),
            &side.avro_schema->shape()};
  } catch (const BadRecord& error) {
    throw BadRecord(fmt::format("the {}: {}", side.name, error.what()));
  }
}

bool Decoder::Impl::is_heartbeat(Cells value) const {
  if (value.begin()->name() != "ts_ms" || value.size() != 1) return false;
  return !options_.flattened || topic_.find("heartbeat") != std::string_view::npos;
}

void Decoder::Impl::read_origin(const Cell& source) {
  read_source(source, topic_, options_.epoch, event_);
  event_.change.run_id = find_header(record_->headers, "__debezium.context.runId").value_or("");
}

void Decoder::Impl::read_change(const Envelope& envelope, const Shape& body) {
  event_.kind = EventKind::kChange;
  Change& change = event_.change;
  read_origin(envelope.source);
  read_operation(envelope.op, change);
  read_transaction(envelope.transaction, change.transaction);
  for (Row* row : {&change.key, &change.before, &change.after, &change.other_key}) row->clear();
  change.before_is_partial = false;
  if (change.kind == ChangeKind::kTruncate) return;

  if (change.kind == ChangeKind::kMessage) change.table = "message";  // As it is declared.
  table_ = &tables_[change.table];
  if (change.kind == ChangeKind::kMessage) return read_message(envelope.message, body);

  const bool is_delete = change.kind == ChangeKind::kDelete;
  other_key_ = find_header(record_->headers, is_delete ? "__debezium.newkey" : "__debezium.oldkey");
  read_images(envelope, body);
  read_key(body);
  if (is_delete || change.kind == ChangeKind::kUpdate) settle_before();
}

void Decoder::Impl::read_message(const Cell& message, const Shape& shape) {
  // With no schema, `content` is taken to be in the default binary.handling.mode.
  static const Shape kUsual{.members = {{.name = "content", .type = CellType::kBytes}}};
  if (!holds(message, CellType::kStruct)) refuse_field(message, "an object");
  Change& change = event_.change;
  fill(change.after, message.cells(), shape.members.empty() ? kUsual : shape);
  change.key.set("prefix", change.after["prefix"]);
  change.table.clear();
}

void Decoder::Impl::read_images(const Envelope& envelope, const Shape& columns) {
  Change& change = event_.change;
  if (change.kind == ChangeKind::kUpdate || change.kind == ChangeKind::kDelete) {
    fill(change.before, members_of(envelope.before), columns);
  }
  if (change.kind == ChangeKind::kDelete) return;
  if (!envelope.after.has_value()) refuse_field(envelope.after, "the row");
  // Anywhere else, a value that looks like the placeholder is the user's own.
  const bool may_be_unchanged = event_.place.database != Database::kMysql &&
                                (change.kind == ChangeKind::kUpdate || other_key_);
  fill(change.after, members_of(envelope.after), columns, may_be_unchanged);
}

void Decoder::Impl::read_key(const Shape& columns) {
  Change& change = event_.change;
  const Shape* shape = &columns;
  if (!table_->key_columns.empty()) {
    const Row& image = change.kind == ChangeKind::kDelete ? change.before : change.after;
    change.key = image.select(table_->key_columns);
  } else {
    constexpr std::string_view kRemedy =
        "; write keys with the JSON or Avro converter, or declare the table's key_columns";
    Document key;
    try {
      key = read(key_, record_->key);
    } catch (const BadRecord& error) {
      throw BadRecord(fmt::format("{}{}", error.what(), kRemedy));
    }
    if (key.root.has_value() && key.root.type() != CellType::kStruct) {
      throw BadRecord(fmt::format("the key is not an object{}", kRemedy));
    }
    // A key with no schema of its own is typed by the value's.
    if (!key.shape->members.empty()) shape = key.shape;
    fill(change.key, members_of(key.root), *shape);
  }
  if (!other_key_) return;
  try {
    const Document other = header_.read(topic_, header_as_json(*other_key_));
    fill(change.other_key, members_of(other.root), *shape);
  } catch (const BadRecord& error) {
    throw BadRecord(fmt::format("the header with the other key of a key update: {}", error.what()));
  }
}

void Decoder::Impl::settle_before() {
  Change& change = event_.change;
  // PostgreSQL refuses to update or delete in a published table with no key, unless it is FULL.
  const bool may_have_fillers = event_.place.database == Database::kPostgres ||
                                (event_.place.database == Database::kUnknown && options_.flattened);
  const bool is_whole = !may_have_fillers || table_->replica_identity_full || change.key.empty();
  change.before_is_partial = change.before.empty() || !is_whole;
  if (!is_whole && !change.before.empty()) change.before = change.key;
}

void Decoder::Impl::fill(Row& row, Cells raw, const Shape& shape, bool may_be_unchanged) const {
  table_->fill(
      row, raw, shape,
      {event_.change.table, max_unfolded_bytes(), may_be_unchanged ? &placeholder_ : nullptr});
}

Status validate(const DecodeOptions& options) {
  if (const auto tables = DeclaredTables::from(options.tables); !tables) return tables.error();
  const std::string_view placeholder = options.unavailable_value_placeholder;
  const bool is_hex = placeholder.starts_with("hex:");
  const std::string_view body = placeholder.substr(is_hex ? 4 : 0);
  if (body.empty() ||
      (is_hex && (body.size() % 2 != 0 || !std::ranges::all_of(body, absl::ascii_isxdigit)))) {
    return Error{
        "unavailable_value_placeholder must be some text, or \"hex:\" and pairs of hex digits"};
  }
  if (options.flattened && options.flattened_prefix.empty()) {
    return Error{"flattened_prefix is empty, so added fields could not be told from columns"};
  }
  return validate(options.registry);
}

Decoder::Decoder(DecodeOptions options) {
  if (const Status status = validate(options); !status) throw Fatal(status.error().message);
  impl_ = std::make_unique<Impl>(std::move(options));
}

Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

Event& Decoder::decode(std::string_view topic, const RawRecord& record) {
  return impl_->decode(topic, record);
}

}  // namespace weir::cdc
