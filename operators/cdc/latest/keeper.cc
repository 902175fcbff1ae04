// Keeps each key's state, and forwards what changes in its rows.
#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "operators/cdc/latest/key_state.h"
#include "operators/cdc/latest/operators.h"
#include "operators/stores/keys.h"
#include "operators/tables/piece.h"

namespace weir::latest {
namespace {

constexpr Bytes kRowTag = "r";
constexpr Bytes kTruncateKey = "t";   // The last truncate, as an Edit.
constexpr Bytes kSweepKey = "s";      // The last key that it has been applied to, until all are.
constexpr Bytes kConflictsKey = "c";  // How many keys have several rows.

constexpr std::size_t kMostRowsOfAKey = 100;

class Keeper final : public Operator {
 public:
  Keeper(Context& context, Plan plan)
      : context_(context),
        plan_(std::move(plan)),
        store_(context.store(plan_.name)),
        state_(plan_.options.backfill_margin),
        conflicts_(stored_conflicts()) {
    if (const NullableBytes stored = store_.get(kTruncateKey)) truncate_ = Edit::parse(*stored);
    if (!plan_.options.spread) return;
    for (std::size_t i = 0; i < context.inputs().size(); ++i) {
      const std::string& topic = context.inputs()[i].source.topic;
      context.prefer_input(i, !topic.ends_with("." + plan_.backfill_repartition()));
    }
  }

  void process(const AnyRecord& erased, Port /*input*/) override {
    const RawRecord record = to_raw(assume_types<Bytes, Bytes>(erased));
    Edit edit = Edit::parse(record.value.value_or(""));
    staleness_.note(edit);
    if (edit.kind == Edit::Kind::kTruncate) return start_truncate(edit, *record.value);
    if (truncate_ && edit.is_removed_by(*truncate_)) return context_.count_drop("superseded");

    key_.assign(kRowTag).append(record.key.value_or(""));
    open(store_.get(key_).value_or(""));
    if (assign_cells(refilled_, edit.after).has_unchanged()) {
      refill(refilled_, cdc::RowAccess::cells(state_.newest()));
      edit.after = refilled_.cells().stored();
    }
    if (!state_.take(edit)) return context_.count_drop("superseded");
    close(erased);
  }

  void resume() override {
    const NullableBytes stored = store_.get(kSweepKey);
    if (!stored) return;
    Bytes cursor = *stored;
    detail::take_version(cursor, kFormatVersion);
    detail::Piece piece;
    bool room = true;
    store_.scan(detail::after_cursor(KeyRange::with_prefix(kRowTag), cursor),
                [&](Bytes key, Bytes state) {
                  key_ = key;
                  room = piece.add(state.size());
                  open(state);
                  if (!old_rows_.empty()) close({.time = context_.now()});
                  return room;
                });
    if (!room) return sweep_after(key_);
    store_.erase(kSweepKey);
  }

  std::string status() const override {
    if (conflicts_ == 0) return {};
    return fmt::format("{} keys of {} have several rows; the topic {} lists them", conflicts_,
                       plan_.table.name, plan_.conflicts_topic());
  }

  std::vector<Gauge> gauges() const override {
    return {staleness_.gauge(context_, plan_.name),
            {"conflicting_keys", static_cast<double>(conflicts_), plan_.name}};
  }

 private:
  void start_truncate(const Edit& edit, Bytes stored) {
    if (truncate_ && edit.rank <= truncate_->rank) return context_.count_drop("superseded");
    store_.put(kTruncateKey, stored);
    truncate_ = edit;
    sweep_after({});
  }

  void sweep_after(Bytes key) {
    store_.put(kSweepKey, kFormatVersion + std::string(key));
    context_.request_resume();
  }

  void open(Bytes stored) {
    state_.load(loaded_ = stored);
    state_.list_rows(old_rows_);
    old_rank_ = state_.sequence().rank;
    if (truncate_) state_.take(*truncate_);
  }

  void close(const AnyRecord& cause) {
    const RowKey key = Codec<RowKey>::decode(Bytes(key_).substr(kRowTag.size()));
    state_.list_rows(new_rows_);
    if (new_rows_.size() > kMostRowsOfAKey) {
      throw BadRecord(fmt::format("more than {} rows of {} have the key {}; declare a finer one",
                                  kMostRowsOfAKey, plan_.table.name, Codec<RowKey>::to_json(key)));
    }
    stored_.clear();
    state_.append(stored_);
    store_.put(key_, stored_);

    if (plan_.options.multiset) return forward_each(key, cause);
    forward(key, 0, cause);
    if (std::max(old_rows_.size(), new_rows_.size()) > 1 && old_rows_ != new_rows_) report(key);
  }

  void forward_each(const RowKey& key, const AnyRecord& cause) {
    std::ranges::sort(old_rows_);
    std::ranges::sort(new_rows_);
    const std::size_t count = std::max({old_rows_.size(), new_rows_.size(), std::size_t{1}});
    for (std::size_t number = 0; number < count; ++number) {
      const std::string numbered =
          std::string(key.bytes()).append(RowKey::of(number).bytes().substr(1));
      forward(Codec<RowKey>::decode(numbered), number, cause);
    }
  }

  // A change that leaves the row as it was still raises its sequence number.
  void forward(const RowKey& key, std::size_t number, const AnyRecord& cause) {
    const Bytes before = number < old_rows_.size() ? old_rows_[number] : Bytes();
    const Bytes after = number < new_rows_.size() ? new_rows_[number] : Bytes();
    const Sequence sequence = state_.sequence();
    if (before == after && sequence.rank == old_rank_) return;
    const RowUpdate update{before.empty() ? nullptr : &assign_cells(before_, before),
                           after.empty() ? nullptr : &assign_cells(after_, after), sequence};
    context_.forward({&key, &update, cause.time, {}, cause.origin}, Port{});
  }

  void report(const RowKey& key) {
    std::vector<Row> rows(new_rows_.size());
    for (std::size_t i = 0; i < rows.size(); ++i) assign_cells(rows[i], new_rows_[i]);
    const bool resolved = rows.size() < 2;
    const std::string shown = Codec<RowKey>::to_json(key);
    const std::string json = Row()
                                 .set("version", 1)
                                 .set("table", plan_.table.name)
                                 .set("resolved", resolved)
                                 .set("rows", rows)
                                 .to_json();
    context_.output(plan_.conflicts_topic()).send({shown, json, context_.now()}, std::nullopt);

    if (resolved == (old_rows_.size() < 2)) return;
    conflicts_ = stored_conflicts() + (resolved ? -1 : 1);
    stored_.assign(1, kFormatVersion);
    detail::append_sorted(stored_, conflicts_);
    store_.put(kConflictsKey, stored_);
    if (resolved || std::exchange(warned_, true)) return;
    context_.log(LogLevel::kWarning,
                 fmt::format("{} rows of {} have the key {}, and only one stands for it. The topic "
                             "{} lists such keys; declare a finer key, or set `multiset`",
                             rows.size(), plan_.table.name, shown, plan_.conflicts_topic()));
  }

  std::int64_t stored_conflicts() {
    NullableBytes stored = store_.get(kConflictsKey);
    if (!stored) return 0;
    detail::take_version(*stored, kFormatVersion);
    return detail::take_sorted(*stored);
  }

  Context& context_;
  Plan plan_;
  Store& store_;
  KeyState state_;
  std::int64_t conflicts_;
  std::optional<Edit> truncate_;
  Staleness staleness_;
  bool warned_ = false;

  // Of the key at hand.
  std::string key_;
  std::string loaded_;
  Rank old_rank_;
  std::vector<Bytes> old_rows_;
  std::vector<Bytes> new_rows_;
  Row refilled_;
  Row before_;
  Row after_;
  std::string stored_;
};

std::string shape_of(const Plan& plan) {
  std::string key;
  for (const std::string& column : plan.table.key) key += (key.empty() ? "" : ", ") + column;
  return fmt::format("{} of {} by ({})", plan.options.multiset ? "all rows" : "the latest row",
                     plan.table.name, key);
}

}  // namespace

OperatorSpec keeper(const Plan& plan) {
  StoreSpec store(plan.name);
  store.shape = shape_of(plan);
  return {.label = "latest " + plan.name,
          .make = [plan](Context& context) { return std::make_unique<Keeper>(context, plan); },
          .stores = {std::move(store)},
          .own_topics = {plan.conflicts_topic()},
          .forgetful = true,
          .changes_key = plan.options.multiset,
          .groups_by_key = true};
}

}  // namespace weir::latest
