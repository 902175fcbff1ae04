// Joins a stream to a table or a global table. Only the stream's records give results.

#include <memory>
#include <string>
#include <utility>

#include "operators/tables/operators.h"

namespace weir::detail {
namespace {

class Lookup final : public Operator {
 public:
  Lookup(Context& context, std::unique_ptr<TableReader> table, LookupStep step)
      : context_(context), table_(std::move(table)), step_(std::move(step)) {}

  void process(const AnyRecord& record, Port input) override {
    if (input != Port{0}) return;
    if (record.value == nullptr) return context_.count_drop("null value");
    step_(record, *table_, context_);
  }

 private:
  Context& context_;
  std::unique_ptr<TableReader> table_;
  LookupStep step_;
};

class GlobalReader final : public TableReader {
 public:
  explicit GlobalReader(StoreReader& rows) : rows_(rows) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> /*time*/) override {
    const NullableBytes value = rows_.get(key);
    if (!value) return std::nullopt;
    return Row{*value, {}};
  }

 private:
  StoreReader& rows_;
};

}  // namespace

OperatorSpec lookup_operator(std::string label, OpenTable table, LookupStep step) {
  const auto make = [table = std::move(table), step = std::move(step)](Context& context) {
    return std::make_unique<Lookup>(context, table(context), step);
  };
  return {.label = std::move(label), .make = make, .forgetful = true};
}

OpenTable open_global(std::string topic) {
  return [topic = std::move(topic)](Context& context) {
    return std::make_unique<GlobalReader>(context.global(topic));
  };
}

}  // namespace weir::detail
