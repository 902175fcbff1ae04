#include "operators/exits/owed_call.h"

#include <utility>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <fmt/core.h>

#include <weir/headers.h>

namespace weir::exits {

std::string cause_of(const Record<Bytes, Bytes>& record) {
  const Header* event = find_header(record.headers, kEventIdHeader);
  if (event != nullptr && event->value) return "event " + std::string(*event->value);
  if (record.origin == nullptr) return {};
  return fmt::format("record {} {} {}", record.origin->topic, record.origin->partition.value,
                     record.origin->offset.value);
}

std::string idempotency_key(std::string_view effect, std::string_view cause, std::int64_t ordinal,
                            const Record<Bytes, Bytes>& record) {
  std::string name = fmt::format("weir:{}:{}", effect, ordinal);
  for (const Bytes* part : {&std::as_const(cause), record.key, record.value}) {
    name += part == nullptr ? ":-" : fmt::format(":{}:{}", part->size(), *part);
  }
  const boost::uuids::name_generator_sha1 generate(boost::uuids::ns::url());
  return boost::uuids::to_string(generate(name.data(), name.size()));
}

std::string OwedCall::encode(const Record<Bytes, Bytes>& record, std::string_view idempotency_key) {
  std::vector<Row> headers(record.headers.size());
  for (std::size_t i = 0; i < headers.size(); ++i) {
    headers[i].set_bytes("name", record.headers[i].name);
    if (record.headers[i].value) headers[i].set_bytes("value", *record.headers[i].value);
  }
  Row row;
  row.set("id", idempotency_key)
      .set("topic", record.origin->topic)
      .set("partition", record.origin->partition.value)
      .set("offset", record.origin->offset.value)
      .set("time", record.time.time_since_epoch().count())
      .set("headers", headers);
  if (record.key != nullptr) row.set_bytes("key", *record.key);
  if (record.value != nullptr) row.set_bytes("value", *record.value);
  std::string stored;
  row.append_stored(stored);
  return stored;
}

OwedCall::OwedCall(Bytes stored)
    : row_(Row::from_stored(stored)),
      key_(row_.get<NullableBytes>("key")),
      value_(row_.get<NullableBytes>("value")),
      time_(Duration(row_.get<std::int64_t>("time"))),
      origin_{row_.get<std::string_view>("topic"),
              {row_.get<std::int32_t>("partition")},
              {row_.get<std::int64_t>("offset")}} {
  for (const Cell& header : row_["headers"].cells()) {
    headers_.push_back(
        {header.cells()["name"].as<Bytes>(), header.cells()["value"].as<NullableBytes>()});
  }
}

}  // namespace weir::exits
