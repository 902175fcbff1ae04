#include "operators/tables/rows.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include <weir/detail/steps.h>

#include "operators/tables/operators.h"

namespace weir::detail {
namespace {

// A row's time may come with the very record at hand. A stream must not meet that row, but another
// table must, until the update that deletes it has arrived.
class PlainReader final : public TableReader {
 public:
  PlainReader(Context& context, const StoreSpec& store)
      : told_(context, store.name, {}), alive_(context, store.name, store.ttl) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> time) override {
    return (time ? alive_ : told_).get(key);
  }

 private:
  KeyValues told_;
  KeyValues alive_;
};

class VersionsReader final : public TableReader {
 public:
  VersionsReader(Context& context, const TableStore& store)
      : versions_(context, store.spec.name, *store.history) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> time) override {
    return versions_.get(key, time);
  }

 private:
  Versions versions_;
};

}  // namespace

TableRows::TableRows(Context& context, const TableStore& store) : context_(context) {
  if (store.history) {
    versions_.emplace(context, store.spec.name, *store.history);
  } else {
    plain_.emplace(context, store.spec.name, store.spec.ttl,
                   [this](Bytes key, const TableReader::Row& row) { on_expiry(key, row); });
  }
}

const std::optional<TableReader::Row>& TableRows::read(Bytes key) {
  read_ = plain_ ? plain_->get(key) : versions_->get(key, std::nullopt);
  if (read_) read_->value = read_value_.assign(read_->value);
  return read_;
}

void TableRows::write(Bytes key, NullableBytes value, Timestamp time, const AnyRecord& cause) {
  TableUpdate update{value, read_ ? NullableBytes(read_->value) : std::nullopt};
  if (versions_) {
    const VersionOutcome outcome = versions_->put(key, value, time);
    if (outcome == VersionOutcome::kTooLate) return context_.count_drop("late");
    update.latest = outcome == VersionOutcome::kLatest;
  } else {
    writing_ = true;
    const absl::Cleanup done = [this] { writing_ = false; };
    value ? plain_->put(key, *value, time) : plain_->erase(key);
  }
  forward_update(context_, key, update, time, cause);
}

void TableRows::on_expiry(Bytes key, const TableReader::Row& row) {
  if (writing_) return;  // The wall clock has moved since `read`. The write takes the row back.
  const Timestamp time = std::max(row.time, context_.stream_time().value_or(row.time));
  forward_update(context_, key, {.previous = row.value}, time);
}

OpenTable open_store(const TableStore& store) {
  return [store](Context& context) -> std::unique_ptr<TableReader> {
    if (store.history) return std::make_unique<VersionsReader>(context, store);
    return std::make_unique<PlainReader>(context, store.spec);
  };
}

OperatorSpec forwarding_updates(OperatorSpec spec) {
  spec.encode_key = encoder_of<Bytes>();
  spec.encode_value = [](const void* update, std::string& /*buffer*/) {
    return static_cast<const TableUpdate*>(update)->value;
  };
  return spec;
}

}  // namespace weir::detail
