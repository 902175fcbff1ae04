// Turns one table's changes into edits under their canonical keys, and announces new columns.
#include <memory>
#include <utility>

#include <fmt/core.h>

#include "operators/cdc/latest/operators.h"
#include "operators/cdc/latest/schema_watch.h"

namespace weir::latest {
namespace {

class Intake final : public Operator {
 public:
  Intake(Context& context, Plan plan)
      : context_(context),
        plan_(std::move(plan)),
        editor_(plan_.table),
        schemas_(context.store(plan_.schemas())) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const Change* change = assume_types<Row, Change>(record).value;
    if (change == nullptr) return context_.count_drop("null value");
    if (change->table != plan_.table.name) return context_.count_drop("another table");
    if (plan_.options.multiset && change->before_is_partial) {
      throw BadRecord(fmt::format(
          "a multiset needs whole before-images, and {} has none. On PostgreSQL, make it REPLICA "
          "IDENTITY FULL and declare that; Datastream sends none, so there declare a unique key",
          change->table));
    }
    editor_.split(*change, [&](Bytes key, Edit edit) {
      if (!edit.after.empty()) announce_columns(*change, edit.rank);
      edit.counted &= plan_.options.multiset || !plan_.table.key.empty();
      if (change->after.has_unchanged() && !edit.after.empty()) {
        refill(refilled_ = change->after, change->before.cells());
        edit.after = refilled_.cells().stored();
      }
      staleness_.note(edit);
      buffer_.clear();
      edit.append(buffer_);
      const Bytes value = buffer_;
      context_.forward({key.empty() ? nullptr : &key, &value, record.time, {}, record.origin},
                       edit.is_read() ? kReads : kLive);
    });
  }

  // In one task with the keeper, that tells it.
  std::vector<Gauge> gauges() const override {
    if (!plan_.options.spread) return {};
    return {staleness_.gauge(context_, plan_.name)};
  }

 private:
  void announce_columns(const Change& change, Rank rank) {
    const std::optional<Row> news = schemas_.look_at(change, rank);
    if (!news) return;
    const std::string json = news->to_json();
    context_.output(plan_.schemas()).send({change.table, json, context_.now()}, std::nullopt);
    context_.log(LogLevel::kInfo, fmt::format("the columns of {} are now {}", change.table,
                                              (*news)["columns"].to_json()));
  }

  Context& context_;
  Plan plan_;
  Editor editor_;
  SchemaWatch schemas_;
  Staleness staleness_;
  Row refilled_;
  std::string buffer_;
};

}  // namespace

OperatorSpec intake(const Plan& plan) {
  return {.label = "key " + plan.name,
          .make = [plan](Context& context) { return std::make_unique<Intake>(context, plan); },
          .stores = {plan.schemas()},
          .own_topics = {plan.schemas()},
          .forgetful = true,
          .changes_key = true};
}

}  // namespace weir::latest
