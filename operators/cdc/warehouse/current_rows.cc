// Each record has the time of its writing, because Bigtable keeps the cell with the latest.
#include <memory>
#include <utility>

#include "operators/cdc/latest/operators.h"
#include "operators/cdc/warehouse/connect_json.h"
#include "operators/cdc/warehouse/operators.h"

namespace weir::warehouse {
namespace {

class CurrentRows : public Operator {
 public:
  CurrentRows(Context& context, CurrentRowsOptions options)
      : context_(context), options_(std::move(options)), json_(options_.family) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    const auto record = assume_types<std::string, Row>(erased);
    if (record.key == nullptr) return context_.count_drop("null key");
    write(*record.key, record.value, nullptr);
  }

 protected:
  void write(std::string_view key, const Row* row, const latest::RowUpdate* update) {
    added_.clear();
    added_.set(kKeyColumn, key);
    if (options_.change_fields && update != nullptr) {
      const auto sequence = update->sequence.text();
      added_.set("_CHANGE_TYPE", row != nullptr ? "UPSERT" : "DELETE");
      added_.set("_CHANGE_SEQUENCE_NUMBER", std::string_view(sequence.data(), sequence.size()));
      if (row == nullptr) row = update->before != nullptr ? update->before : &no_columns_;
    }
    NullableBytes value;
    if (row != nullptr) value = json_.value(row->cells(), added_.cells());
    if (output_ == nullptr) output_ = &context_.output(options_.topic);
    output_->send({json_.key(key), value, context_.now()}, std::nullopt);
  }

 private:
  Context& context_;
  CurrentRowsOptions options_;
  ConnectJson json_;
  Output* output_ = nullptr;
  Row added_;
  Row no_columns_;
};

class CurrentUpdates final : public CurrentRows {
 public:
  using CurrentRows::CurrentRows;

  void process(const AnyRecord& record, Port /*input*/) override {
    const latest::RowUpdate& update = latest::RowUpdate::of(record);
    write(Codec<RowKey>::to_json(*static_cast<const RowKey*>(record.key)), update.after, &update);
  }
};

template <class Writer>
OperatorSpec writing(const CurrentRowsOptions& options) {
  return {.label = "to " + options.topic,
          .make = [=](Context& context) { return std::make_unique<Writer>(context, options); },
          .sinks = {options.topic},
          .forgetful = true};
}

}  // namespace

OperatorSpec current_updates(const CurrentRowsOptions& options) {
  return writing<CurrentUpdates>(options);
}

OperatorSpec current_rows(const CurrentRowsOptions& options) {
  return writing<CurrentRows>(options);
}

}  // namespace weir::warehouse
