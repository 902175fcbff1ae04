// Joins two tables by key. It keeps nothing: an update to one side looks the other up.

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "operators/tables/operators.h"
#include "operators/tables/wire.h"

namespace weir::detail {
namespace {

NullableBytes value_of(const std::optional<TableReader::Row>& row) {
  return row ? NullableBytes(row->value) : std::nullopt;
}

class TableJoin final : public Operator {
 public:
  TableJoin(Context& context, const JoinPlan& plan)
      : context_(context), plan_(plan), partners_{plan.right(context), plan.left(context)} {}

  void process(const AnyRecord& erased, Port input) override {
    const auto record = assume_types<Bytes, TableUpdate>(erased);
    const TableUpdate& update = *record.value;
    if (!update.latest) return;

    const bool is_left = input == Port{0};
    const auto partner = partners_.at(input.index)->find(*record.key, std::nullopt);
    const bool stands_alone = plan_.has_result(is_left, !is_left);
    if (!partner && !(stands_alone && (update.value || update.previous))) return;

    const auto joined = [&](NullableBytes own, std::string& buffer) -> NullableBytes {
      const NullableBytes left = is_left ? own : value_of(partner);
      const NullableBytes right = is_left ? value_of(partner) : own;
      if (!plan_.has_result(left.has_value(), right.has_value())) return std::nullopt;
      return plan_.combine(*record.key, left, right, buffer);
    };
    const TableUpdate result{joined(update.value, value_buffer_),
                             joined(update.previous, previous_buffer_)};
    const Timestamp time = partner ? std::max(record.time, partner->time) : record.time;
    forward_update(context_, *record.key, result, time, erased);
  }

 private:
  Context& context_;
  JoinPlan plan_;
  std::array<std::unique_ptr<TableReader>, 2> partners_;  // Of each input.
  std::string value_buffer_;
  std::string previous_buffer_;
};

class JoinedReader final : public TableReader {
 public:
  JoinedReader(Context& context, const JoinPlan& plan)
      : plan_(plan), left_(plan.left(context)), right_(plan.right(context)) {}

  std::optional<Row> find(Bytes key, std::optional<Timestamp> time) override {
    if (time) time = Timestamp::max();  // A join has no history, even if its sides have.
    std::optional<Row> left = left_->find(key, time);
    if (left) left->value = left_value_.assign(left->value);
    const std::optional<Row> right = right_->find(key, time);
    if (!plan_.has_result(left.has_value(), right.has_value())) return std::nullopt;
    return Row{plan_.combine(key, value_of(left), value_of(right), buffer_),
               std::max(left ? left->time : right->time, right ? right->time : left->time)};
  }

 private:
  JoinPlan plan_;
  std::unique_ptr<TableReader> left_;
  std::unique_ptr<TableReader> right_;
  std::string left_value_;
  std::string buffer_;
};

// Where one record changes both sides, a lookup finds a row whose update is still to come. What the
// result was before cannot then be worked out, so this states what it is now, for a store to
// compare.
class TableRejoin final : public Operator {
 public:
  TableRejoin(Context& context, const JoinPlan& plan) : context_(context), result_(context, plan) {}

  void process(const AnyRecord& erased, Port /*input*/) override {
    const auto record = assume_types<Bytes, TableUpdate>(erased);
    if (!record.value->latest) return;
    const auto row = result_.find(*record.key, std::nullopt);
    const Timestamp time = row ? std::max(record.time, row->time) : record.time;
    forward_bytes(context_, *record.key, value_of(row), time, erased);
  }

 private:
  Context& context_;
  JoinedReader result_;
};

template <class Join>
OperatorSpec join_spec(const JoinPlan& plan) {
  return {.label = "join " + plan.name,
          .make = [plan](Context& context) { return std::make_unique<Join>(context, plan); },
          .forgetful = true,
          .groups_by_key = true};
}

}  // namespace

OperatorSpec table_join_operator(const JoinPlan& plan) { return join_spec<TableJoin>(plan); }

OperatorSpec table_rejoin_operator(const JoinPlan& plan) { return join_spec<TableRejoin>(plan); }

OpenTable open_joined(const JoinPlan& plan) {
  return [plan](Context& context) { return std::make_unique<JoinedReader>(context, plan); };
}

}  // namespace weir::detail
