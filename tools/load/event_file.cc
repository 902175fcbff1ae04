#include "tools/load/event_file.h"

#include <fmt/core.h>

#include <weir/headers.h>

#include "operators/cdc/google/bigtable_entry.h"

namespace weir::tools {

EventFile::EventFile(const std::filesystem::path& path, std::size_t max_record_bytes)
    : file_(RecordFile::open(path, max_record_bytes)),
      max_record_bytes_(max_record_bytes),
      schema_{kAvroSchemaHeader, file_->avro_schema()} {
  if (!file_->avro_schema().empty()) record_.headers = {&schema_, 1};
}

const RawRecord* EventFile::next() {
  try {
    record_.value = file_->next();
    if (!record_.value) return nullptr;
    decode(*record_.value);
  } catch (const BadRecord& error) {
    throw BadRecord(fmt::format("{}: {}", file_->place(), error.what()));
  }
  ++records_;
  digest_.process_bytes(record_.value->data(), record_.value->size());
  return &record_;
}

void EventFile::decode(Bytes value) {
  const cdc::Document event = reader_.read(value, record_.headers);
  if (cdc::DatastreamDecoder::is_event(event.root.cells())) {
    const Change& change = datastream_.decode(event);
    key_ = change.key.empty() ? "" : change.key.to_json();
    in_backfill_ = change.kind == ChangeKind::kRead;
  } else if (cdc::BigtableEntry::is_entry(event.root.cells())) {
    key_ = cdc::BigtableEntry::decode(event.root.cells(), BigtableEncoding::kText).row_key;
    in_backfill_ = false;
  } else {
    throw BadRecord(
        "its schema is unknown: a Datastream event has the field \"source_metadata\", and a "
        "Bigtable entry \"modType\"");
  }
  record_.key = key_.empty() ? std::nullopt : NullableBytes(key_);
  if (key_.size() + value.size() + schema_.name.size() + schema_.value->size() >
      max_record_bytes_) {
    throw BadRecord(fmt::format("it is larger than a Kafka record may be, which is {} bytes",
                                max_record_bytes_));
  }
}

}  // namespace weir::tools
