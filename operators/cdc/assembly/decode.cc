// The steps that turn a connector's records into changes and markers.
#include <memory>
#include <vector>

#include <weir/headers.h>

#include "operators/cdc/assembly/operators.h"
#include "operators/cdc/assembly/set_aside.h"
#include "operators/cdc/decode/decoder.h"

namespace weir::cdc {
namespace {

/// Null, and counted, for a record that is neither a change nor a marker.
const Event* decode(Decoder& decoder, const Record<Bytes, Bytes>& record, Context& context) {
  const Event& event = decoder.decode(record.origin->topic, to_raw(record));
  switch (event.kind) {
    case EventKind::kChange:
    case EventKind::kBegin:
    case EventKind::kEnd:
      return &event;
    case EventKind::kTombstone:
      context.count_drop("tombstone");
      break;
    case EventKind::kHeartbeat:
      context.count_drop("heartbeat");
      break;
    case EventKind::kSchemaChange:
      context.count_drop("schema change");
      break;
  }
  return nullptr;
}

class DecodeChanges final : public Processor<Bytes, Bytes, Row, Change> {
 public:
  DecodeChanges(Context& context, const DecodeOptions& options)
      : Processor(context), decoder_(options) {}

  void process(const Record<Bytes, Bytes>& record) override {
    const Event* event = decode(decoder_, record, context());
    if (event == nullptr) return;
    if (event->kind != EventKind::kChange) return context().count_drop("marker");
    const Change& change = event->change;
    Record<Row, Change> decoded = record.with(change.key.empty() ? nullptr : &change.key, &change);
    std::vector<Header> headers;
    if (change.kind == ChangeKind::kRead) {
      // Without assembly, a repeated snapshot cannot be told from the first.
      const bool incremental = change.snapshot == SnapshotMark::kIncremental;
      headers.assign(record.headers.begin(), record.headers.end());
      headers.push_back({kSnapshotHeader, to_string(incremental ? SnapshotKind::kIncremental
                                                                : SnapshotKind::kInitial)});
      decoded.headers = headers;
    }
    forward(decoded);
  }

 private:
  Decoder decoder_;
};

/// Everything that can be wrong with a record is found here, before assembly has changed anything.
class DecodeEvents final : public Operator {
 public:
  DecodeEvents(Context& context, SharedPlan plan)
      : context_(&context), plan_(std::move(plan)), decoder_(plan_->source.decode) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    const auto record = assume_types<Bytes, Bytes>(erased);
    if (record.origin->topic == plan_->options.retry_topic) {
      const Request request = Request::parse(record);
      return context_->forward(erased.with<void, void>(nullptr, &request), kRequests);
    }
    const Event* event = decode(decoder_, record, *context_);
    if (event == nullptr) return;
    vet(*event, record.origin->topic == plan_->topics.markers());
    context_->forward(erased.with<void, void>(nullptr, event), kEvents);
  }

 private:
  static void vet(const Event& event, bool among_markers) {
    if (among_markers != (event.kind != EventKind::kChange)) {
      throw BadRecord(among_markers
                          ? "expected BEGIN or END on the marker topic, but found a change"
                          : "expected a change on a table's topic, but found a marker");
    }
    if (among_markers) return;
    const Change& change = event.change;
    const bool may_stand_alone = change.kind == ChangeKind::kRead ||
                                 change.kind == ChangeKind::kTruncate ||
                                 change.kind == ChangeKind::kMessage;
    if (change.transaction.id.empty() && !may_stand_alone) {
      throw BadRecord("this change to " + change.table +
                      " has no transaction block, so transaction metadata was off when it was "
                      "written. Set provide.transaction.metadata=true on the connector, or read "
                      "the topics with changes(), which needs none");
    }
  }

  Context* context_;
  SharedPlan plan_;
  Decoder decoder_;
};

}  // namespace

// A decoder's caches never change what it returns, so both steps are forgetful.

OperatorSpec decode_changes(const DebeziumOptions& source) {
  return {
      .label = "decode " + source.prefix,
      .make = [options = source.decode](
                  Context& context) { return std::make_unique<DecodeChanges>(context, options); },
      .forgetful = true,
      .changes_key = true};
}

OperatorSpec decode_events(const SharedPlan& plan) {
  return {
      .label = "decode " + plan->source.prefix,
      .make = [plan](Context& context) { return std::make_unique<DecodeEvents>(context, plan); },
      .forgetful = true};
}

}  // namespace weir::cdc
