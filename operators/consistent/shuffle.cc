// Sends a row's old value to the key that it had, and its new value to the key that it has.
#include <map>
#include <memory>
#include <utility>

#include "operators/consistent/delta.h"
#include "operators/consistent/operators.h"

namespace weir::consistent {
namespace {

class Shuffle final : public Operator {
 public:
  Shuffle(Context& context, detail::RowMapper route_of, Unrouted unrouted)
      : context_(context), route_of_(std::move(route_of)), unrouted_(unrouted) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const Delta& delta = Delta::of(record);
    const NullableBytes from = route(delta.key, delta.before, from_);
    const NullableBytes to = route(delta.key, delta.after, to_);
    // Two values that each fit in a record might not fit in one together.
    constexpr std::size_t kMostTogether = std::size_t{64} << 10U;
    if (delta.before && delta.after && from == to &&
        delta.before->size() + delta.after->size() <= kMostTogether) {
      return post(delta.commit, to, {delta.key, delta.before, delta.after});
    }
    if (delta.before) post(delta.commit, from, {.row = delta.key, .before = delta.before});
    if (delta.after) post(delta.commit, to, {.row = delta.key, .after = delta.after});
  }

 private:
  NullableBytes route(Bytes key, NullableBytes value, std::string& buffer) const {
    if (!value) return std::nullopt;
    return route_of_ ? route_of_(key, *value, buffer) : key;
  }

  void post(CommitView commit, NullableBytes to, Parcel parcel) {
    if (!to && unrouted_ == Unrouted::kDrop) return;
    parcel.orphan = !to;
    send(context_, commit, to.value_or(parcel.row), parcel, buffer_);
  }

  Context& context_;
  detail::RowMapper route_of_;
  Unrouted unrouted_;
  std::string from_;
  std::string to_;
  std::string buffer_;
};

class ShuffleTotals final : public Operator {
 public:
  ShuffleTotals(Context& context, detail::RowMapper group_of, detail::Aggregation::Make make)
      : context_(context), group_of_(std::move(group_of)), make_(std::move(make)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    constexpr std::size_t kMostGroups = 1024;
    const Delta& delta = Delta::of(record);
    if (delta.commit.bytes() != commit_ || totals_.size() >= kMostGroups) {
      flush();
      commit_ = delta.commit.bytes();
    }
    if (delta.before) count_in(delta.key, *delta.before, -1);
    if (delta.after) count_in(delta.key, *delta.after, 1);
  }

  // The repartition sends its frontier only after this.
  void before_commit() override { flush(); }

 private:
  struct Total {
    std::unique_ptr<detail::Accumulator> value;
    std::int64_t rows = 0;
  };

  void count_in(Bytes key, Bytes value, std::int64_t rows) {
    const NullableBytes group = group_of_(key, value, group_);
    if (!group) return;
    auto found = totals_.find(*group);
    if (found == totals_.end()) found = totals_.emplace(*group, Total{make_()}).first;
    Total& total = found->second;
    rows > 0 ? total.value->add(*group, value) : total.value->subtract(*group, value);
    total.rows += rows;
  }

  void flush() {
    for (const auto& [group, total] : totals_) {
      send(context_, CommitView(commit_), group,
           {.after = total.value->save(value_), .number = total.rows}, buffer_);
    }
    totals_.clear();
  }

  Context& context_;
  detail::RowMapper group_of_;
  detail::Aggregation::Make make_;
  std::string commit_;
  std::map<std::string, Total, std::less<>> totals_;
  std::string group_;
  std::string value_;
  std::string buffer_;
};

}  // namespace

OperatorSpec shuffle(const std::string& label, detail::RowMapper route_of, Unrouted unrouted) {
  return {.label = label,
          .make =
              [route_of = std::move(route_of), unrouted](Context& context) {
                return std::make_unique<Shuffle>(context, route_of, unrouted);
              },
          .forgetful = true,
          .consistent = true};
}

OperatorSpec shuffle_totals(const std::string& label, detail::RowMapper group_of,
                            detail::Aggregation::Make make) {
  return {.label = label,
          .make =
              [group_of = std::move(group_of), make = std::move(make)](Context& context) {
                return std::make_unique<ShuffleTotals>(context, group_of, make);
              },
          .consistent = true};
}

}  // namespace weir::consistent
