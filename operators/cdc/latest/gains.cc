// Adds up what each group gains between two commits, so that a total is sent once and not for each
// row. The sums are in a store, because a bad record must take its share of them with it.
#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "operators/cdc/latest/operators.h"

namespace weir::latest {
namespace {

class Gains final : public Operator {
 public:
  Gains(Context& context, const std::string& store, TotalsOptions options)
      : context_(context), store_(context.store(store)), options_(std::move(options)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const RowUpdate& update = RowUpdate::of(record);
    if (update.before != nullptr) count(*update.before, -1);
    if (update.after != nullptr) count(*update.after, 1);
    latest_ = std::max(latest_, record.time);
  }

  void before_commit() override {
    for (const std::string& group : std::exchange(groups_, {})) {
      const NullableBytes stored = store_.get(group);
      if (!stored) continue;
      const Row gain = Row::from_stored(*stored);
      store_.erase(group);
      if (is_nothing(gain)) continue;
      const RowKey key = legible_key(gain);
      context_.forward({&key, &gain, latest_}, Port{});
    }
    context_.set_buffered_bytes(held_ = 0);
  }

 private:
  void count(const Row& row, std::int64_t sign) {
    Row gain = row.select(options_.by);
    group_.clear();
    gain.append_key(group_);
    const bool is_new = groups_.insert(group_).second;
    if (is_new) context_.set_buffered_bytes(held_ += group_.size() + 2 * sizeof(std::string));
    const NullableBytes stored = is_new ? std::nullopt : store_.get(group_);
    const Cells so_far = cdc::RowAccess::cells(stored ? cells_of(*stored) : Bytes());
    {
      cdc::CellWriter out(cdc::RowAccess::buffer(gain));
      out.put_integer(options_.count,
                      sign + (stored ? so_far[options_.count].as<std::int64_t>() : 0));
      for (const std::string& column : options_.sums) {
        const Decimal sum = stored ? so_far[column].as<Decimal>() : Decimal();
        out.put_decimal(column, sum + amount_of(row, column) * sign);
      }
    }
    stored_.clear();
    gain.append_stored(stored_);
    store_.put(group_, stored_);
  }

  // This task wrote it, since the last commit.
  static Bytes cells_of(Bytes stored) { return cdc::StoredReader(stored.substr(1), "row").sized(); }

  // A row from before the column was added lacks it.
  static Decimal amount_of(const Row& row, const std::string& column) {
    const Decimal amount = row.get<std::optional<Decimal>>(column).value_or(0);
    if (amount.is_finite()) return amount;
    throw BadRecord("column \"" + column + "\" is not finite, so no sum could be rid of it again");
  }

  bool is_nothing(const Row& gain) const {
    return gain.get<std::int64_t>(options_.count) == 0 &&
           std::ranges::all_of(options_.sums, [&](const std::string& column) {
             return gain.get<Decimal>(column) == 0;
           });
  }

  // A query can spell text in a key, but not a date.
  RowKey legible_key(const Row& gain) const {
    Row group = gain.select(options_.by);
    for (const std::string& column : options_.by) {
      const Cell cell = gain[column];
      const bool is_time = cell.type() >= CellType::kDate && cell.type() <= CellType::kDuration;
      if (is_time && cell.has_value()) group.set(column, cell.to_string());
    }
    return RowKey(group);
  }

  Context& context_;
  Store& store_;
  TotalsOptions options_;
  std::set<std::string> groups_;  ///< Those that the store may have.
  std::size_t held_ = 0;
  Timestamp latest_{};
  std::string group_;
  std::string stored_;
};

}  // namespace

OperatorSpec gains(const std::string& store, const TotalsOptions& options) {
  return {
      .label = "totals " + store,
      .make = [=](Context& context) { return std::make_unique<Gains>(context, store, options); },
      .stores = {store},
      .forgetful = true,
      .changes_key = true,
      .encode_key = detail::encoder_of<RowKey>(),
      .encode_value = detail::encoder_of<Row>()};
}

void add_gain(Row& total, const Row& gain, const TotalsOptions& options) {
  if (total.empty()) {
    total = gain;
    return;
  }
  const std::string& count = options.count;
  total.set(count, total.get<std::int64_t>(count) + gain.get<std::int64_t>(count));
  for (const std::string& column : options.sums) {
    total.set(column, total.get<Decimal>(column) + gain.get<Decimal>(column));
  }
}

}  // namespace weir::latest
