// The second half of a sink: hands what it reads to one job at a time, and holds the input's offset
// at the first chunk that the target has not committed. So the topic is the only copy of a large
// transaction, and after any failure it is read again from there.
#include <chrono>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "operators/exits/backoff.h"
#include "operators/exits/exits.h"
#include "operators/exits/sink_piece.h"
#include "operators/exits/sink_session.h"

namespace weir::exits {
namespace {

class SinkDriver final : public Operator {
 public:
  SinkDriver(Context& context, std::shared_ptr<const SinkPlan> plan)
      : context_(context), plan_(std::move(plan)) {
    if (!muted()) return;
    context.log(LogLevel::kInfo, "this is a rehearsal, so its target is left alone");
  }

  void process(const AnyRecord& erased, Port /*input*/) override {
    if (muted()) return context_.count_drop("rehearsal");
    const RawRecord record = to_raw(assume_types<Bytes, Bytes>(erased));
    const PieceKey key = PieceKey::decode(record.key.value_or(""));
    if (!held_at_) held_at_ = erased.origin->offset.before();
    read_to_ = erased.origin->offset.after();
    pieces_.append(record.value.value_or(""));
    if (!key.continued) {
      waiting_bytes_ += pieces_.size();
      waiting_.push_back({std::exchange(pieces_, {}), key.previous, read_to_});
      ++undelivered_;
    }
    proceed();
  }

  void on_timer(const Timer& /*timer*/) override {
    backing_off_ = false;
    undelivered_ = 0;
    proceed();
  }

  std::string status() const override {
    if (obstacle_.empty()) return {};
    return fmt::format("sink {} is waiting for its target: {}", plan_->name, obstacle_);
  }

  std::vector<Gauge> gauges() const override {
    std::vector<Gauge> gauges{
        {"sink_uncommitted_chunks", static_cast<double>(undelivered_), plan_->name}};
    if (position_) {
      const std::chrono::duration<double> time = position_->source_time.time_since_epoch();
      gauges.push_back({"sink_source_time_seconds", time.count(), plan_->name});
    }
    return gauges;
  }

  Status check_drained() const override {
    if (!held_at_) return {};
    if (!obstacle_.empty()) return Error{status()};
    return Error{fmt::format("sink {} has been given only part of a transaction", plan_->name)};
  }

 private:
  struct Batch {
    std::vector<Shipment> shipments;
    Delivery delivery{};
  };

  bool muted() const { return context_.is_rehearsal() && !plan_->options.in_rehearsals; }

  void proceed() {
    if (!delivering_ && !waiting_.empty()) start_delivery();
    context_.hold_input(0, held_at_);
    context_.pause_input(backing_off_ || waiting_bytes_ >= plan_->options.batch_bytes);
    context_.set_backlog(undelivered_);
  }

  void start_delivery() {
    if (!session_) session_ = std::make_shared<SinkSession>(plan_);
    const auto batch = std::make_shared<Batch>(Batch{std::exchange(waiting_, {})});
    waiting_bytes_ = 0;
    delivering_ = true;
    context_.start_job({[session = session_, batch](const std::stop_token& stop) {
                          batch->delivery = session->deliver(batch->shipments, stop);
                        },
                        [this, batch] { on_delivery(*batch); }});
  }

  void on_delivery(const Batch& batch) {
    const Delivery& delivery = batch.delivery;
    delivering_ = false;
    if (!delivery.warning.empty()) context_.log(LogLevel::kWarning, delivery.warning);
    if (delivery.position) position_ = delivery.position;
    if (delivery.durable > 0) {
      held_at_ = batch.shipments[delivery.durable - 1].next;
      undelivered_ = std::ssize(waiting_) + std::ssize(batch.shipments) -
                     static_cast<std::int64_t>(delivery.durable);
      if (held_at_ == read_to_) held_at_.reset();
      failures_ = 0;
    }
    if (delivery.obstacle) {
      start_over(*delivery.obstacle);
    } else if (!std::exchange(obstacle_, {}).empty()) {
      context_.log(LogLevel::kInfo, "its target is back");
    }
    proceed();
  }

  void start_over(const std::string& obstacle) {
    if (std::exchange(obstacle_, obstacle) != obstacle) {
      context_.log(LogLevel::kWarning, "waiting for its target: " + obstacle);
    }
    session_.reset();
    waiting_.clear();
    pieces_.clear();
    waiting_bytes_ = 0;
    context_.hold_input(0, held_at_);
    context_.reread_input(0);

    backing_off_ = true;
    const TransactionalSinkOptions& options = plan_->options;
    const Timestamp now = context_.now();
    const Duration pause = backoff(options.first_backoff, options.longest_backoff, ++failures_,
                                   now.time_since_epoch().count());
    context_.set_timer({.due = detail::saturated_sum(now, pause)});
  }

  Context& context_;
  std::shared_ptr<const SinkPlan> plan_;
  std::shared_ptr<SinkSession> session_;

  std::optional<NextOffset> held_at_;
  NextOffset read_to_;
  std::string pieces_;
  std::vector<Shipment> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::int64_t undelivered_ = 0;
  bool delivering_ = false;

  bool backing_off_ = false;
  std::int64_t failures_ = 0;
  std::string obstacle_;
  std::optional<SinkPosition> position_;
};

}  // namespace

OperatorSpec drive_sink(const std::string& name, SinkFactory make,
                        const TransactionalSinkOptions& options) {
  const auto plan = std::make_shared<const SinkPlan>(SinkPlan{name, std::move(make), options});
  return {.label = "sink " + name,
          .make = [plan](Context& context) { return std::make_unique<SinkDriver>(context, plan); },
          .consistent = true};
}

}  // namespace weir::exits
