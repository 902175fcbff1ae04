// Sends each outbox event to its topic, as Debezium's EventRouter would with string converters.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <fmt/core.h>

#include "operators/cdc/outbox/router_options.h"
#include "operators/cdc/rows/json_reader.h"
#include "operators/cdc/rows/json_writer.h"
#include "operators/cdc/steps.h"

namespace weir::cdc {
namespace {

using Text = std::optional<std::string>;

// Keeps the cost of matching a route small. The name of a topic is far shorter.
constexpr std::size_t kLongestRoute = 1024;

Cell column_of(const Row& event, const std::string& column, std::string_view option) {
  const Cell cell = event[column];
  if (cell.has_value() || cell.is_null()) return cell;
  throw BadRecord(fmt::format("it has no column \"{}\"; name the right one in {}", column, option));
}

Text text_of(const Cell& cell) {
  if (cell.is_null()) return std::nullopt;
  return cell.type() == CellType::kBytes ? std::string(cell.stored()) : cell.to_string();
}

bool is_text(const Cell& cell) {
  return cell.has_value() && (cell.type() == CellType::kText || cell.type() == CellType::kJson);
}

bool is_blank(const Cell& cell) {
  return cell.is_null() ||
         (is_text(cell) && cell.stored().find_first_not_of(" \t\r\n") == Bytes::npos);
}

bool is_nested(const Cell& cell) {
  return cell.has_value() && (cell.type() == CellType::kStruct || cell.type() == CellType::kArray);
}

/// JSON, less the members that expansion leaves out.
void append_expanded(std::string& out, const Cell& cell, const RouterOptions& options) {
  if (!is_nested(cell)) {
    out += cell.to_json();
    return;
  }
  const bool is_object = cell.type() == CellType::kStruct;
  out += is_object ? '{' : '[';
  const std::size_t start = out.size();
  for (const Cell& part : cell.cells()) {
    const bool is_empty_array =
        is_nested(part) && part.type() == CellType::kArray && part.cells().empty();
    const bool left_out =
        (part.is_null() && !options.keep_nulls) || (is_empty_array && !options.keep_empty_arrays);
    if (is_object && left_out) continue;
    if (out.size() > start) out += ',';
    if (is_object) {
      append_json_string(out, part.name());
      out += ':';
    }
    append_expanded(out, part, options);
  }
  out += is_object ? '}' : ']';
}

class OutboxRouter final : public Processor<Row, Change> {
 public:
  OutboxRouter(Context& context, OutboxOptions outbox, RouterOptions options)
      : Processor(context), outbox_(std::move(outbox)), options_(std::move(options)) {}

  void process(const Record<Row, Change>& record) override {
    const Change& change = *record.value;
    if (!is_of_outbox(change, outbox_)) return;
    if (change.kind == ChangeKind::kDelete || change.kind == ChangeKind::kTruncate) {
      return context().count_drop("outbox delete");
    }
    if (change.kind == ChangeKind::kUpdate || change.is_key_update()) return refuse_update(change);
    if (change.kind == ChangeKind::kRead && outbox_.snapshots == OutboxSnapshots::kNone) {
      return context().count_drop(kSnapshotRow);
    }
    const auto committed = std::chrono::floor<Duration>(change.source_time);
    try {
      if (change.kind != ChangeKind::kMessage) return send(change.after, committed);
      send(Row::from_json(change.after.get<std::string_view>("content")), committed);
    } catch (const BadRecord& fault) {
      // After assembly, a record's origin is its transaction's, which does not tell the event.
      throw BadRecord(fmt::format("the event {} at {}: {}", change.key.to_json(),
                                  change.position.to_string(), fault.what()));
    }
  }

 private:
  void refuse_update(const Change& change) {
    const std::string message =
        fmt::format("the event {} of {} was updated, but an outbox takes only inserts",
                    change.key.to_json(), change.table);
    if (options_.on_update == OnUpdate::kFatal) {
      throw Fatal(message + ". To drop updates, set table.op.invalid.behavior to warn");
    }
    context().log(options_.on_update == OnUpdate::kWarn ? LogLevel::kWarning : LogLevel::kError,
                  message);
    context().count_drop("outbox update");
  }

  void send(const Row& event, Timestamp committed) {
    const Text id = text_of(column_of(event, options_.id_column, "table.field.event.id"));
    std::vector<std::pair<std::string_view, Text>> header_texts = {{"id", id}};
    std::optional<Partition> partition;
    std::string envelope;
    for (const auto& [column, target, alias] : options_.placements) {
      if (options_.ignore_missing_placements && event[column].is_absent()) continue;
      const Cell cell = column_of(event, column, "table.fields.additional.placement");
      if (target == Placement::Target::kHeader) {
        header_texts.emplace_back(alias, text_of(cell));
      } else if (target == Placement::Target::kEnvelope) {
        append_json_string(envelope += ',', alias);
        envelope += ':' + cell.to_json();
      } else if (cell.has_value()) {
        partition = {cell.as<std::int32_t>()};
      }
    }
    std::vector<Header> headers;
    headers.reserve(header_texts.size());
    for (const auto& [name, text] : header_texts) headers.push_back({name, text});

    const Text key = key_of(event, id);
    const Text value = value_of(event, envelope);
    output_for(event).send({key, value, time_of(event).value_or(committed), headers}, partition);
  }

  Text key_of(const Row& event, const Text& id) const {
    if (!options_.key_column.empty()) {
      return text_of(column_of(event, options_.key_column, "table.field.event.key"));
    }
    // Drawn from the id, so that a second run over the same input gives the same keys.
    if (!id) return std::nullopt;
    const boost::uuids::name_generator_sha1 generate(boost::uuids::ns::oid());
    return boost::uuids::to_string(generate(id->data(), id->size()));
  }

  /// `envelope` holds the members that follow the payload, each after its comma.
  Text value_of(const Row& event, const std::string& envelope) {
    const Cell payload = column_of(event, options_.payload_column, "table.field.event.payload");
    if (options_.tombstone_on_empty_payload && is_blank(payload)) return std::nullopt;
    Text json = options_.expand_payload ? expanded(payload) : std::nullopt;
    const bool enveloped = std::ranges::count(options_.placements, Placement::Target::kEnvelope,
                                              &Placement::target) != 0;
    if (enveloped) return R"({"payload":)" + (json ? *json : payload.to_json()) + envelope + '}';
    return json ? json : text_of(payload);
  }

  Text expanded(Cell payload) {
    if (is_text(payload) && !is_blank(payload)) {
      try {
        payload = reader_.read(payload.stored());
      } catch (const BadRecord& fault) {
        context().log(LogLevel::kWarning,
                      fmt::format("a payload goes out unexpanded: {}", fault.what()));
      }
    }
    if (!is_nested(payload)) return std::nullopt;
    std::string json;
    append_expanded(json, payload, options_);
    return json;
  }

  std::optional<Timestamp> time_of(const Row& event) const {
    if (options_.timestamp_column.empty()) return std::nullopt;
    const Cell cell = column_of(event, options_.timestamp_column, "table.field.event.timestamp");
    if (cell.is_null()) return std::nullopt;
    const Instant time = cell.type() == CellType::kDateTime
                             ? Instant(cell.as<DateTime>().time_since_epoch())
                             : cell.as<Instant>();
    if (time < Instant()) {
      throw BadRecord(
          fmt::format("column \"{}\" is before 1970, which Kafka's timestamps cannot be",
                      options_.timestamp_column));
    }
    return std::chrono::floor<Duration>(time);
  }

  Output& output_for(const Row& event) {
    const Text route = text_of(column_of(event, options_.route_column, "route.by.field"));
    if (!route || route->size() > kLongestRoute) {
      throw BadRecord(fmt::format("column \"{}\" is null or over {} bytes, so it names no topic",
                                  options_.route_column, kLongestRoute));
    }
    const std::string topic = options_.topic_of(*route);
    if (topic.starts_with("weir.") || topic.starts_with("__")) {
      throw BadRecord(
          fmt::format("an event may not go to {}, which is Weir's or Kafka's own", topic));
    }
    return context().output(topic);
  }

  OutboxOptions outbox_;
  RouterOptions options_;
  JsonReader reader_;
};

}  // namespace

Result<OperatorSpec> outbox_router_operator(const OutboxOptions& outbox, std::string warning) {
  Result<RouterOptions> options = RouterOptions::parse(outbox);
  if (!options) return options.error();
  return OperatorSpec{.label = "route outbox",
                      .make = [outbox, options = *std::move(options),
                               warning = std::move(warning)](Context& context) {
                        if (!warning.empty()) context.log(LogLevel::kWarning, warning);
                        return std::make_unique<OutboxRouter>(context, outbox, options);
                      }};
}

}  // namespace weir::cdc
