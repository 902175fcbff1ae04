// Makes an effect's calls. A record stays in the store until its call has succeeded or it has been
// dead-lettered, so the offsets go on past a key that is stuck, and a crash repeats only the calls
// that ended since the last commit.
#include <cstdint>
#include <deque>
#include <exception>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/detail/dead_letter.h>
#include <weir/headers.h>

#include "operators/exits/backoff.h"
#include "operators/exits/exits.h"
#include "operators/exits/owed_call.h"
#include "operators/stores/keys.h"

namespace weir::exits {
namespace {

constexpr char kCallTag = 'c';
constexpr char kTriesTag = 't';
constexpr char kTriesVersion = 1;
constexpr Duration kComplaintInterval{10'000};

struct EffectPlan {
  std::string name;
  std::string store;
  std::string dead_letters;
  detail::ErasedEffect effect;
  EffectOptions options;
};

struct CallOutcome {
  enum class Kind : std::uint8_t { kDone, kFailed, kUnavailable, kRefused };

  Kind kind = Kind::kDone;
  std::string reason{};
};

CallOutcome make_call(const EffectPlan& plan, const OwedCall& call, const Attempt& attempt) {
  using enum CallOutcome::Kind;
  try {
    const Status status = plan.effect.call(call.record(), attempt);
    return status ? CallOutcome{} : CallOutcome{kFailed, status.error().message};
  } catch (const Fatal&) {
    throw;
  } catch (const TryAgain& obstacle) {
    return {kUnavailable, obstacle.what()};
  } catch (const BadRecord& bad) {
    return {kRefused, bad.what()};
  } catch (const std::exception& failure) {
    return {kFailed, failure.what()};
  }
}

class EffectCaller final : public Operator {
 public:
  EffectCaller(Context& context, std::shared_ptr<const EffectPlan> plan)
      : context_(context), plan_(std::move(plan)), store_(context.store(plan_->store)) {
    store_.scan(KeyRange::with_prefix({&kCallTag, 1}), [&](Bytes key, Bytes stored) {
      key.remove_prefix(1);
      admit(detail::take_sorted(key), stored);
      return true;
    });
    for (auto& [serial, owed] : owed_) {
      NullableBytes tries = store_.get(key_of(kTriesTag, serial));
      if (!tries) continue;
      detail::take_version(*tries, kTriesVersion);
      owed.tries = detail::take_sorted(*tries);
      owed.failures = detail::take_sorted(*tries);
    }
    if (muted() && context.partition() == Partition{0}) {
      context.log(LogLevel::kInfo, "this is a rehearsal, so no call is made");
    }
  }

  void process(const AnyRecord& erased, Port /*input*/) override {
    const Record<Bytes, Bytes> record = assume_types<Bytes, Bytes>(erased);
    if (const char* reason = reason_to_skip(record)) return context_.count_drop(reason);

    const Header* stamp = find_header(record.headers, kIdempotencyKeyHeader);
    const std::string stored =
        OwedCall::encode(record, stamp != nullptr && stamp->value
                                     ? std::string(*stamp->value)
                                     : idempotency_key(plan_->name, cause_of(record), 0, record));
    store_.put(key_of(kCallTag, next_serial_), stored);
    admit(next_serial_, stored);
    proceed();
  }

  void resume() override { proceed(); }

  void on_timer(const Timer& timer) override {
    ready_.insert(static_cast<std::int64_t>(timer.id));
    proceed();
  }

  std::string status() const override {
    if (retrying_ == 0) return {};
    return fmt::format("effect {} is retrying {} of {} records: {}", plan_->name, retrying_,
                       owed_.size(), last_reason_);
  }

  std::vector<Gauge> gauges() const override {
    return {{"effect_running_calls", static_cast<double>(in_flight_), plan_->name},
            {"effect_waiting_records", static_cast<double>(owed_.size()), plan_->name},
            {"effect_retrying_records", static_cast<double>(retrying_), plan_->name}};
  }

  Status check_drained() const override {
    if (owed_.empty()) return {};
    return Error{status()};
  }

 private:
  struct Owed {
    std::shared_ptr<const OwedCall> call;
    std::size_t bytes = 0;
    std::int64_t tries = 0;
    std::int64_t failures = 0;
    bool retrying = false;
  };

  static std::string key_of(char tag, std::int64_t serial) {
    std::string key(1, tag);
    detail::append_sorted(key, serial);
    return key;
  }

  const EffectOptions& options() const { return plan_->options; }

  bool muted() const { return context_.is_rehearsal() && !options().in_rehearsals; }

  const char* reason_to_skip(const Record<Bytes, Bytes>& record) const {
    if (record.value == nullptr && !plan_->effect.takes_tombstones) return "null value";
    return muted() ? "rehearsal" : nullptr;
  }

  void admit(std::int64_t serial, Bytes stored) {
    auto call = std::make_shared<const OwedCall>(stored);
    bool is_first = true;
    if (const Bytes* key = call->record().key) {
      std::deque<std::int64_t>& line = lines_[std::string(*key)];
      is_first = line.empty();
      line.push_back(serial);
    }
    if (is_first) ready_.insert(serial);
    owed_[serial] = {std::move(call), stored.size()};
    owed_bytes_ += stored.size();
    next_serial_ = serial + 1;
  }

  void proceed() {
    while (in_flight_ < options().max_in_flight && !ready_.empty()) {
      start(ready_.extract(ready_.begin()).value());
    }
    context_.pause_input(owed_.size() >= options().max_waiting ||
                         owed_bytes_ >= options().max_waiting_bytes);
    context_.set_backlog(std::ssize(owed_));
  }

  void start(std::int64_t serial) {
    Owed& owed = owed_.at(serial);
    ++in_flight_;
    const auto outcome = std::make_shared<CallOutcome>();
    context_.start_job(
        {[plan = plan_, call = owed.call, number = ++owed.tries, outcome](std::stop_token stop) {
           *outcome = make_call(*plan, *call, {call->idempotency_key(), number, std::move(stop)});
         },
         [this, serial, outcome] { on_outcome(serial, *outcome); }});
  }

  void on_outcome(std::int64_t serial, const CallOutcome& outcome) {
    using enum CallOutcome::Kind;
    --in_flight_;
    Owed& owed = owed_.at(serial);
    const Bytes reason = Bytes(outcome.reason).substr(0, detail::kLongestLetterReason);
    if (outcome.kind == kFailed) ++owed.failures;
    if (outcome.kind == kDone) {
      forget(serial);
    } else if (outcome.kind == kRefused || owed.failures >= options().max_failures) {
      dead_letter(*owed.call, reason);
      forget(serial);
    } else {
      retry_later(serial, reason);
    }
    proceed();
  }

  void retry_later(std::int64_t serial, Bytes reason) {
    Owed& owed = owed_.at(serial);
    if (!std::exchange(owed.retrying, true)) ++retrying_;
    std::string tries(1, kTriesVersion);
    detail::append_sorted(tries, owed.tries);
    detail::append_sorted(tries, owed.failures);
    store_.put(key_of(kTriesTag, serial), tries);

    const Timestamp now = context_.now();
    const Duration pause =
        backoff(options().first_backoff, options().longest_backoff, owed.tries, serial + 1);
    context_.set_timer(
        {.id = static_cast<std::uint64_t>(serial), .due = detail::saturated_sum(now, pause)});
    last_reason_ = reason;
    if (now < complain_at_) return;
    complain_at_ = now + kComplaintInterval;
    context_.log(LogLevel::kWarning, fmt::format("a call will be retried: {}", reason));
  }

  void dead_letter(const OwedCall& call, Bytes reason) {
    RawRecord record = to_raw(call.record());
    std::vector<Header> headers(record.headers.begin(), record.headers.end());
    if (find_header(headers, kIdempotencyKeyHeader) == nullptr) {
      headers.push_back({kIdempotencyKeyHeader, call.idempotency_key()});
    }
    record.headers = headers;
    const Origin& origin = *call.record().origin;
    const std::string step = "effect " + plan_->name;
    const detail::DeadLetter letter(record, {detail::kEffectLetter, reason, step, &origin});
    context_.output(plan_->dead_letters).send(letter.record(), std::nullopt);
    context_.count_drop("effect failed");
    context_.log(LogLevel::kWarning,
                 fmt::format("dead-lettering offset {} of {}, partition {}: {}",
                             origin.offset.value, origin.topic, origin.partition.value, reason));
  }

  void forget(std::int64_t serial) {
    const Owed owed = std::move(owed_.extract(serial).mapped());
    store_.erase(key_of(kCallTag, serial));
    if (owed.tries > 1) store_.erase(key_of(kTriesTag, serial));
    owed_bytes_ -= owed.bytes;
    if (owed.retrying) --retrying_;

    const Bytes* key = owed.call->record().key;
    if (key == nullptr) return;
    const auto line = lines_.find(*key);
    line->second.pop_front();
    if (line->second.empty()) {
      lines_.erase(line);
    } else {
      ready_.insert(line->second.front());
    }
  }

  Context& context_;
  std::shared_ptr<const EffectPlan> plan_;
  Store& store_;

  std::map<std::int64_t, Owed> owed_;  // By serial, which is the order of arrival.
  std::map<std::string, std::deque<std::int64_t>, std::less<>> lines_;  // By key.
  std::set<std::int64_t> ready_;  // First in line, and neither running nor backing off.
  std::int64_t next_serial_ = 0;
  std::size_t owed_bytes_ = 0;
  std::int32_t in_flight_ = 0;
  std::size_t retrying_ = 0;
  std::string last_reason_;
  Timestamp complain_at_ = Timestamp::min();
};

}  // namespace

OperatorSpec call_effect(const std::string& name, detail::ErasedEffect effect,
                         const EffectOptions& options) {
  const bool own_topic = options.dead_letter_topic.empty();
  const auto plan = std::make_shared<const EffectPlan>(EffectPlan{
      name, name + "-calls", own_topic ? name + "-dead-letters" : options.dead_letter_topic,
      std::move(effect), options});
  OperatorSpec spec{
      .label = "effect " + name,
      .make = [plan](Context& context) { return std::make_unique<EffectCaller>(context, plan); },
      .stores = {plan->store}};
  (own_topic ? spec.own_topics : spec.sinks).push_back(plan->dead_letters);
  return spec;
}

}  // namespace weir::exits
