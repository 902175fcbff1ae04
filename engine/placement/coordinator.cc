#include "engine/placement/coordinator.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "engine/placement/control_channel.h"
#include "engine/placement/control_record.h"
#include "engine/placement/membership.h"

namespace weir::engine {

/// Carries events from the clients to the Membership, and its effects back.
class Coordinator::Session {
 public:
  Session(log::Log& log, const Clock& clock, CoordinatorOptions options)
      : log_(log),
        clock_(clock),
        options_(std::move(options)),
        channel_(log, options_.control_topic, options_.waker),
        membership_(options_.slots) {}

  Result<bool> step() {
    progressed_ = false;
    for (const auto part : {&Session::start_reading, &Session::keep_patience, &Session::take_part,
                            &Session::read_records, &Session::write_records}) {
      if (const Status status = (this->*part)(); !status) return status.error();
    }
    return progressed_;
  }

  void set_inputs(std::vector<std::string> topics) {
    std::ranges::sort(topics);
    if (topics == inputs_) return;
    inputs_ = std::move(topics);
    must_subscribe_ = true;
  }

  void force_generation_after(log::Generation stale) {
    if (membership_.generation() != stale || forced_) return;
    force_generation();
  }

 private:
  /// A client that failed is not replaced at once, or an outage would become a busy loop.
  static constexpr Duration kPause{100};
  static constexpr Duration kBetweenWarnings{5000};

  // The reader has its place before the member joins, so it misses no record of any generation
  // that the member is in. If it loses its place, the member must leave and join again.
  Status start_reading() {
    if (channel_.started() || paused(reader_resumes_)) return {};
    member_.reset();
    granted_.reset();
    if (const auto started = channel_.start(); !started) {
      return endure(started.error(), reader_resumes_);
    }
    progressed_ = true;
    return {};
  }

  Status keep_patience() {
    if (!give_up_at_ || clock_.instant() < *give_up_at_) return {};
    const std::vector<Partition> silent = membership_.silent_slots();
    say(LogLevel::kWarning,
        fmt::format("generation {} has led to no plan in {} ms{}; asking for a new generation",
                    membership_.generation().value, options_.plan_patience.count(),
                    silent.empty() ? ""
                                   : fmt::format(" (the holder of slot {} has not reported)",
                                                 silent.front().value)));
    force_generation();
    return {};
  }

  // Only a subscription that really differs is sure to start a generation.
  void force_generation() {
    with_control_topic_ = !subscribed_with_control_topic_;
    must_subscribe_ = true;
    forced_ = true;
    give_up_at_ = clock_.instant() + options_.plan_patience;
  }

  Status take_part() {
    if (!channel_.started() || paused(member_resumes_)) return {};
    const auto assignment = poll_member();
    if (!assignment) {
      if (assignment.error().fault != log::Fault::kRetriable) member_.reset();
      return endure(assignment.error(), member_resumes_);
    }
    if (!*assignment) return {};
    return carry_out(membership_.on_assignment(**assignment, options_.profile(), clock_.now()));
  }

  log::Outcome<std::optional<log::Assignment>> poll_member() {
    if (!member_) {
      member_ = log_.member(options_.waker);
      must_subscribe_ = true;
    }
    if (must_subscribe_) {
      std::vector<std::string> others = inputs_;
      if (with_control_topic_) others.push_back(options_.control_topic);
      if (const auto done = member_->subscribe(options_.slot_topic, others); !done) {
        return done.error();
      }
      subscribed_with_control_topic_ = with_control_topic_;
      must_subscribe_ = false;
      progressed_ = true;
    }
    return member_->poll();
  }

  Status read_records() {
    if (!channel_.started() || paused(reader_resumes_)) return {};
    const auto values = channel_.read();
    if (!values) return endure(values.error(), reader_resumes_);
    for (const std::string& value : *values) {
      Result<ControlRecord> record = decode_control_record(value);
      if (!record) return record.error();
      if (std::holds_alternative<Unreadable>(*record)) {
        say(LogLevel::kWarning, fmt::format("passed over a record on {} that is neither a report "
                                            "nor a plan; nothing else should write to that topic",
                                            options_.control_topic));
      }
      if (const Plan* plan = std::get_if<Plan>(&*record)) {
        latest_plan_ = std::max(latest_plan_, plan->generation);
      }
      if (Status done = carry_out(membership_.on_record(std::move(*record))); !done) return done;
    }
    if (granted_ >= latest_plan_ && options_.on_unchallenged) {
      options_.on_unchallenged(channel_.position());
    }
    return {};
  }

  Status write_records() {
    if (paused(writer_resumes_)) return {};
    const auto delivered = channel_.deliver(clock_.now());
    return delivered ? Status() : endure(delivered.error(), writer_resumes_);
  }

  Status carry_out(Result<Membership::Effects> effects) {
    if (!effects) return effects.error();
    progressed_ = true;
    if (effects->began) {
      forced_ = false;
      give_up_at_ = clock_.instant() + options_.plan_patience;
      channel_.drop_unsent();
      if (options_.on_generation) options_.on_generation(*effects->began);
    }
    for (std::string& record : effects->to_write) channel_.write(std::move(record));
    if (effects->grant) {
      if (!forced_) give_up_at_.reset();
      granted_ = effects->grant->generation;
      options_.on_grant(std::make_shared<const Grant>(std::move(*effects->grant)));
    }
    if (!effects->departed.empty() && options_.on_departed) {
      options_.on_departed(std::move(effects->departed));
    }
    if (!effects->warning.empty()) say(LogLevel::kWarning, effects->warning);
    if (effects->force_generation) force_generation();
    return {};
  }

  Status endure(const log::Failure& failure, Instant& resumes) {
    if (failure.fault == log::Fault::kPermanent) return Error{failure.message};
    if (!paused(warnings_resume_)) {
      say(LogLevel::kWarning, fmt::format("placement will try again: {}", failure.message));
      warnings_resume_ = clock_.instant() + kBetweenWarnings;
    }
    resumes = clock_.instant() + kPause;
    return {};
  }

  bool paused(Instant resumes) const { return clock_.instant() < resumes; }

  void say(LogLevel level, std::string_view line) const {
    if (options_.log) options_.log(level, line);
  }

  log::Log& log_;
  const Clock& clock_;
  CoordinatorOptions options_;
  ControlChannel channel_;
  std::unique_ptr<log::Member> member_;
  Membership membership_;

  log::Generation latest_plan_;
  /// None if the reader has lost its place since the last grant, and so may have missed a plan.
  std::optional<log::Generation> granted_;

  std::vector<std::string> inputs_;
  bool must_subscribe_ = true;
  bool with_control_topic_ = false;
  bool subscribed_with_control_topic_ = false;
  bool forced_ = false;  ///< This member has asked for the generation after its present one.
  std::optional<Instant> give_up_at_;

  Instant member_resumes_ = Instant::min();
  Instant reader_resumes_ = Instant::min();
  Instant writer_resumes_ = Instant::min();
  Instant warnings_resume_ = Instant::min();
  bool progressed_ = false;
};

Coordinator::Coordinator(log::Log& log, const Clock& clock, CoordinatorOptions options)
    : session_(std::make_unique<Session>(log, clock, std::move(options))) {}

Coordinator::~Coordinator() = default;

Result<bool> Coordinator::step() { return session_->step(); }

void Coordinator::set_inputs(std::vector<std::string> topics) {
  session_->set_inputs(std::move(topics));
}

void Coordinator::force_generation_after(log::Generation stale) {
  session_->force_generation_after(stale);
}

}  // namespace weir::engine
