// Takes the outbox's changes out of their chunks. They are never forwarded from `process`: in any
// other call, one that cannot be routed is a bad record by itself.

#include <deque>
#include <memory>
#include <utility>

#include "operators/cdc/steps.h"

namespace weir::cdc {
namespace {

class OutboxEvents final : public Operator {
 public:
  OutboxEvents(Context& context, OutboxOptions options)
      : context_(context), options_(std::move(options)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const TransactionChunk* chunk = assume_types<void, TransactionChunk>(record).value;
    if (chunk == nullptr) return context_.count_drop("null value");
    const bool sent_before = chunk->snapshot != SnapshotKind::kInitial &&
                             options_.snapshots == OutboxSnapshots::kInitial;
    for (const Change& change : chunk->changes) {
      if (!is_of_outbox(change, options_)) continue;
      if (change.kind == ChangeKind::kRead && sent_before) {
        context_.count_drop(kSnapshotRow);
      } else {
        waiting_.emplace_back(change, Provenance::of(record));
      }
    }
    if (!waiting_.empty()) context_.request_resume();
  }

  void resume() override { flush(); }
  void before_commit() override { flush(); }

 private:
  void flush() {
    for (; !waiting_.empty(); waiting_.pop_front()) {
      const auto& [change, from] = waiting_.front();
      from.forward(context_, change.key, &change);
    }
  }

  Context& context_;
  OutboxOptions options_;
  std::deque<std::pair<Change, Provenance>> waiting_;
};

// A person has to mend a dead letter, so it is JSON and not the stored form.
NullableBytes change_as_json(const void* change, std::string& buffer) {
  buffer = static_cast<const Change*>(change)->to_json();
  return buffer;
}

}  // namespace

bool is_of_outbox(const Change& change, const OutboxOptions& options) {
  if (change.kind != ChangeKind::kMessage) return change.table == options.table;
  return !options.message_prefix.empty() &&
         change.after["prefix"].stored() == options.message_prefix;
}

OperatorSpec outbox_events_operator(const OutboxOptions& options) {
  return {
      .label = "outbox events",
      .make =
          [options](Context& context) { return std::make_unique<OutboxEvents>(context, options); },
      .changes_key = true,
      .encode_key = detail::encoder_of<Row>(),
      .encode_value = change_as_json};
}

}  // namespace weir::cdc
