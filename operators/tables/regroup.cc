// Carries a table's updates to the tasks of their new keys. An update that stays in its group
// travels as one record, so that no total is ever seen with the row subtracted and not yet added.

#include <string>
#include <utility>

#include <weir/detail/steps.h>

#include "operators/tables/operators.h"
#include "operators/tables/wire.h"

namespace weir::detail {
namespace {

void send_to_group(Context& context, Bytes group, const TableUpdate& update,
                   const AnyRecord& cause) {
  std::string value(1, kTableWireVersion);
  append_field(value, update.value);
  append_field(value, update.previous);
  forward_bytes(context, group, value, cause.time, cause);
}

}  // namespace

OperatorSpec regroup_sender(const std::string& name, RowMapper key_of) {
  return step_operator(
      "group_by " + name, [key_of = std::move(key_of)](const AnyRecord& erased, Context& context) {
        const auto record = assume_types<Bytes, TableUpdate>(erased);
        const TableUpdate& update = *record.value;
        if (!update.latest) return;

        std::string left_buffer;
        std::string entered_buffer;
        const NullableBytes left =
            update.previous ? key_of(*record.key, *update.previous, left_buffer) : std::nullopt;
        const NullableBytes entered =
            update.value ? key_of(*record.key, *update.value, entered_buffer) : std::nullopt;
        if (left && left == entered) return send_to_group(context, *left, update, erased);
        if (left) send_to_group(context, *left, {.previous = update.previous}, erased);
        if (entered) send_to_group(context, *entered, {.value = update.value}, erased);
      });
}

OperatorSpec regroup_receiver(const std::string& name) {
  return step_operator("group_by " + name, [](const AnyRecord& erased, Context& context) {
    const auto record = assume_types<Bytes, Bytes>(erased);
    WireReader reader(record.key != nullptr ? record.value : nullptr);
    const TableUpdate update{reader.nullable(), reader.nullable()};
    forward_update(context, *record.key, update, record.time, erased);
  });
}

}  // namespace weir::detail
