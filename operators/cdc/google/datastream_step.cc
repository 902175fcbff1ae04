#include <memory>
#include <vector>

#include <weir/headers.h>

#include "operators/cdc/google/datastream.h"
#include "operators/cdc/google/event_reader.h"

namespace weir::cdc {
namespace {

class DecodeDatastream final : public Processor<Bytes, Bytes, Row, Change> {
 public:
  DecodeDatastream(Context& context, const DatastreamOptions& options, const DeclaredTables& tables)
      : Processor(context), decoder_(options.topic, tables, options.epoch) {
    if (options.backfill_topic.empty()) return;
    for (std::size_t i = 0; i < context.inputs().size(); ++i) {
      context.prefer_input(i, context.inputs()[i].source.topic != options.backfill_topic);
    }
  }

  void process(const Record<Bytes, Bytes>& record) override {
    if (record.value == nullptr) return context().count_drop("tombstone");
    const Change& change = decoder_.decode(reader_.read(*record.value, record.headers));
    headers_.clear();
    for (const Header& header : record.headers) {
      if (header.name != kAvroSchemaHeader) headers_.push_back(header);
    }
    if (change.kind == ChangeKind::kRead) headers_.push_back({kSnapshotHeader, "incremental"});
    forward({change.key.empty() ? nullptr : &change.key, &change, record.time, headers_,
             record.origin});
  }

 private:
  EventReader reader_;
  DatastreamDecoder decoder_;
  std::vector<Header> headers_;
};

}  // namespace

OperatorSpec decode_datastream(const DatastreamOptions& options, const DeclaredTables& tables) {
  const auto make = [options, tables](Context& context) {
    return std::make_unique<DecodeDatastream>(context, options, tables);
  };
  return {.label = "decode " + options.topic, .make = make, .forgetful = true, .changes_key = true};
}

}  // namespace weir::cdc
