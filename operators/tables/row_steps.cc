// The steps on a table that keep nothing: filter, map, and the way back to a stream.

#include <memory>
#include <string>
#include <utility>

#include <weir/detail/steps.h>

#include "operators/tables/operators.h"
#include "operators/tables/wire.h"

namespace weir::detail {
namespace {

class MappedReader final : public TableReader {
 public:
  MappedReader(std::unique_ptr<TableReader> table, RowMapper mapper)
      : table_(std::move(table)), mapper_(std::move(mapper)) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> time) override {
    const std::optional<Row> row = table_->find(key, time);
    const NullableBytes value = row ? mapper_(key, row->value, buffer_) : std::nullopt;
    if (!value) return std::nullopt;
    return Row{*value, row->time};
  }

 private:
  std::unique_ptr<TableReader> table_;
  RowMapper mapper_;
  std::string buffer_;
};

}  // namespace

OperatorSpec changes_operator(Past past) {
  return step_operator("to_stream", [past](const AnyRecord& erased, Context& context) {
    const auto record = assume_types<Bytes, TableUpdate>(erased);
    if (!record.value->latest && past == Past::kDrop) return;
    forward_bytes(context, *record.key, record.value->value, record.time, erased);
  });
}

OperatorSpec row_operator(const char* label, RowMapper mapper, Absences absences) {
  return step_operator(
      label, [mapper = std::move(mapper), absences](const AnyRecord& erased, Context& context) {
        const auto record = assume_types<Bytes, TableUpdate>(erased);
        TableUpdate update = *record.value;
        std::string value_buffer;
        std::string previous_buffer;
        if (update.value) update.value = mapper(*record.key, *update.value, value_buffer);
        if (update.previous)
          update.previous = mapper(*record.key, *update.previous, previous_buffer);
        if (!update.value && !update.previous && absences == Absences::kDrop) return;
        forward_update(context, *record.key, update, record.time, erased);
      });
}

OpenTable open_mapped(OpenTable table, RowMapper mapper) {
  if (!table) return {};
  return [table = std::move(table), mapper = std::move(mapper)](Context& context) {
    return std::make_unique<MappedReader>(table(context), mapper);
  };
}

}  // namespace weir::detail
