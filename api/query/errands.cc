#include "api/query/errands.h"

#include <algorithm>
#include <exception>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "api/query/source_target.h"
#include "state/copy_reader.h"

namespace weir::query {
namespace {

using wire::Report;

Report refusal(Report::Outcome outcome, std::string reason) {
  Report report;
  report.set_outcome(outcome);
  report.set_reason(std::move(reason));
  return report;
}

KeyRange range_of(const wire::Range& keys) {
  return {keys.from(), keys.has_until() ? std::optional(keys.until()) : std::nullopt,
          keys.descending()};
}

StoreSelection selection_of(const wire::Read& read, Timestamp now) {
  StoreSelection selection{.keys = range_of(read.keys()), .now = now, .after = read.after()};
  if (read.has_from_ms()) selection.during.start = Timestamp(Duration(read.from_ms()));
  if (read.has_to_ms()) selection.during.end = Timestamp(Duration(read.to_ms()));
  if (read.has_as_of_ms()) selection.as_of = Timestamp(Duration(read.as_of_ms()));
  if (read.has_at_commit()) selection.at = CommitNumber{read.at_commit()};
  if (v1::Wait wait; !read.exactly_at().empty() && wait.ParseFromString(read.exactly_at())) {
    const Outcome<SourceTarget> target = SourceTarget::parse(wait);
    if (!target) throw BadRecord(target.error().message);
    selection.is_past = [place = *target](Bytes position) {
      return place.passed_by(Position::from_bytes(position));
    };
  }
  return selection;
}

/// Ends a scan that nobody waits for any more. A layout may pass over any number of entries
/// before it has one to show.
class WatchfulReader final : public StoreReader {
 public:
  WatchfulReader(state::DiskReader& snapshot, const state::CopyId& id, const Call& call)
      : copy_(snapshot, id), call_(call) {}

  NullableBytes get(Bytes key) override { return copy_.get(key); }

  void scan(const KeyRange& range, Visitor visit) override {
    copy_.scan(range, [&](Bytes key, Bytes value) {
      if (++passed_ % kBetweenLooks == 0 && call_.over()) throw TryAgain("the read takes too long");
      return visit(key, value);
    });
  }

 private:
  static constexpr std::size_t kBetweenLooks = 4'096;

  state::CopyReader copy_;
  const Call& call_;
  std::size_t passed_ = 0;
};

class Visitation {
 public:
  Visitation(const Station& station, engine::ServedState& state, const Call& call)
      : station_(station),
        state_(state),
        call_{call.deadline, [&] { return !station.home.attached() || call.cancelled(); }} {}

  // What a task says of itself is looked at before the snapshot is taken, so the snapshot has it.
  wire::VisitResponse run(const wire::VisitRequest& request) {
    wire::VisitResponse response;
    std::vector<std::optional<Pass>> passes;
    passes.reserve(static_cast<std::size_t>(request.errands_size()));
    for (const wire::Errand& errand : request.errands()) {
      Result<Pass, Report> pass = admit(errand, request);
      *response.add_reports() = pass ? Report() : pass.error();
      passes.push_back(pass ? std::optional(*std::move(pass)) : std::nullopt);
    }
    snapshot_ = state_.services().local_state.disk().snapshot();
    for (int index = 0; index < request.errands_size(); ++index) {
      if (const auto& pass = passes[static_cast<std::size_t>(index)]) {
        *response.mutable_reports(index) = guarded(request.errands(index), *pass);
      }
    }
    return response;
  }

 private:
  /// Leave to read a task's copies: as its owner, or else as a standby.
  struct Pass {
    std::shared_ptr<engine::ServedTask> task{};
    std::optional<Duration> staleness{};
    std::map<state::CopyId, std::uint32_t> numbers{};  ///< A wipe changes them.
  };

  std::optional<Pass> admit_to_standby(const wire::Errand& errand,
                                       const wire::VisitRequest& request) {
    if (!request.has_standby_within_ms() || errand.has_follow()) return std::nullopt;
    Pass pass;
    for (const wire::Read& read : errand.reads()) {
      const state::CopyId id{read.store(), {errand.partition()}};
      pass.numbers[id] = state_.services().local_state.number_of(id);
    }
    pass.staleness = state_.standby_staleness({errand.stage(), {errand.partition()}});
    if (!pass.staleness || pass.staleness->count() > request.standby_within_ms())
      return std::nullopt;
    return pass;
  }

  Result<Pass, Report> admit(const wire::Errand& errand, const wire::VisitRequest& request) {
    if (request.instance() != state_.services().settings.instance) {
      return refusal(Report::OUTCOME_UNAVAILABLE,
                     "another instance answers at its owner's address; check --grpc-advertise");
    }
    if (std::optional<Pass> standby = admit_to_standby(errand, request)) return *std::move(standby);
    auto task = state_.find({errand.stage(), {errand.partition()}},
                            !request.allow_stale() && !station_.alone);
    if (!task) return refusal(Report::OUTCOME_UNAVAILABLE, task.error().message);
    for (const wire::Errand::Input& input : errand.inputs()) {
      const auto applied = (*task)->applied({input.topic(), {input.partition()}});
      if (applied >= NextOffset{input.next()}) continue;
      return refusal(Report::OUTCOME_BEHIND,
                     fmt::format("it has not yet applied offset {} of {}, partition {}",
                                 input.next() - 1, input.topic(), input.partition()));
    }
    for (const wire::Errand::Cut& cut : errand.cuts()) {
      if ((*task)->has_on_disk(cut.timeline(), {cut.commit()})) continue;
      return refusal(Report::OUTCOME_BEHIND, "it is in the middle of a commit");
    }
    return Pass{*std::move(task)};
  }

  Report guarded(const wire::Errand& errand, const Pass& pass) {
    const auto wiped = [&](const auto& copy) {
      return state::number_on(*snapshot_, copy.first) != copy.second;
    };
    if (pass.task ? pass.task->withdrawn() : std::ranges::any_of(pass.numbers, wiped)) {
      return refusal(Report::OUTCOME_UNAVAILABLE, "it is being restored");
    }
    try {
      return carry_out(errand, pass);
    } catch (const TryAgain& obstacle) {
      return refusal(Report::OUTCOME_BEHIND, obstacle.what());
    } catch (const BadRecord& gone) {
      return failed({QueryFault::kPruned, gone.what()});
    } catch (const std::exception& fault) {
      return failed({QueryFault::kInternal, fault.what()});
    }
  }

  // During an upgrade, the owner may not serve what the caller does.
  const ServedStore* store_in(const wire::Errand& errand, const std::string& name) const {
    const Outcome<const ServedStore*> store = station_.directory.find(name);
    return store && (*store)->stage == errand.stage() ? *store : nullptr;
  }

  Report carry_out(const wire::Errand& errand, const Pass& pass) {
    const auto unserved = [] {
      return refusal(Report::OUTCOME_UNAVAILABLE, "its owner does not serve that store");
    };
    Report report;
    report.set_outcome(Report::OUTCOME_DONE);
    std::map<const ServedStore*, WatchfulReader> readers;
    for (const wire::Read& read : errand.reads()) {
      const ServedStore* store = store_in(errand, read.store());
      if (store == nullptr) return unserved();
      if (paged_bytes_ > station_.limits.response_bytes) throw TryAgain("its owner is busy");
      const state::CopyId id{read.store(), {errand.partition()}};
      WatchfulReader& reader = readers.try_emplace(store, *snapshot_, id, call_).first->second;
      fill_page(*report.add_pages(), read, *store, reader);
      if (unpaged_bytes_ > station_.limits.response_bytes) {
        return failed(too_large(station_.limits));
      }
    }
    if (errand.has_follow()) {
      const ServedStore* store = store_in(errand, errand.follow().store());
      if (store == nullptr) return unserved();
      *report.mutable_changes() = follow(errand.follow(), *store, *pass.task);
    }
    if (pass.staleness) report.set_standby_staleness_ms(pass.staleness->count());
    return report;
  }

  void fill_page(wire::Page& page, const wire::Read& read, const ServedStore& store,
                 StoreReader& reader) {
    const bool paged = read.page_bytes() != 0;
    const std::size_t room =
        paged ? std::min<std::size_t>(read.page_bytes(), station_.limits.response_bytes)
              : station_.limits.response_bytes + 1;
    std::size_t page_bytes = 0;
    std::size_t& used = paged ? page_bytes : unpaged_bytes_;
    const StoreSelection selection = selection_of(read, state_.services().clock.now());
    store.spec->layout->read(reader, selection, [&](const StoreEntry& entry) {
      page.set_more(used >= room);
      if (page.more()) return false;
      wire::Row& row = *page.add_rows();
      row.mutable_key()->assign(entry.key);
      row.mutable_value()->assign(entry.value);
      row.set_time_ms(entry.time.time_since_epoch().count());
      if (entry.window) {
        row.set_window_start_ms(entry.window->start.time_since_epoch().count());
        row.set_window_end_ms(entry.window->end.time_since_epoch().count());
      }
      if (paged) row.mutable_cursor()->assign(entry.cursor);
      used += weight_of(row);
      return true;
    });
    paged_bytes_ += page_bytes;
  }

  wire::Changes follow(const wire::Follow& asked, const ServedStore& store,
                       const engine::ServedTask& task) {
    wire::Changes changes;
    const auto mark = [&](std::uint64_t next) {
      changes.mutable_bookmark()->set_life(task.life());
      changes.mutable_bookmark()->set_next(next);
    };
    if (!asked.has_bookmark()) {
      mark(state_.journal().start(store.name()));
      if (!store.consistent()) return changes;
      const std::optional<CommitNumber> ceiling = task.ceiling(store.name());
      if (!ceiling) throw TryAgain("it has only just started");
      changes.set_ceiling(ceiling->value);
    } else if (asked.bookmark().life() == task.life()) {
      auto reading = state_.journal().read(
          {task.life(), store.name(), range_of(asked.keys()), asked.bookmark().next(),
           asked.has_at_commit() ? std::optional(CommitNumber{asked.at_commit()}) : std::nullopt});
      if (!reading) return changes;
      mark(reading->next);
      for (std::string& key : reading->keys) changes.add_keys(std::move(key));
    }
    return changes;
  }

  const Station& station_;
  engine::ServedState& state_;
  Call call_;
  std::unique_ptr<state::DiskReader> snapshot_;
  // Too much of the first is an error. Pages that do not fit are left for another visit.
  std::size_t unpaged_bytes_ = 0;
  std::size_t paged_bytes_ = 0;
};

}  // namespace

Report failed(QueryError error) {
  Report report = refusal(Report::OUTCOME_FAILED, std::move(error.message));
  report.set_code(static_cast<std::int32_t>(error.fault));
  return report;
}

QueryError too_large(const QueryLimits& limits) {
  return failure(QueryFault::kOverLimit,
                 "the answer is larger than the limit of {} bytes; ask for fewer keys or a shorter "
                 "span of time, or scan",
                 limits.response_bytes);
}

wire::VisitResponse run_errands(const Station& station, const wire::VisitRequest& request,
                                const Call& call) {
  wire::VisitResponse response = station.home.with(
      [&](engine::ServedState& state) { return Visitation(station, state, call).run(request); });
  while (response.reports_size() < request.errands_size()) {
    *response.add_reports() = refusal(Report::OUTCOME_UNAVAILABLE, "its owner has stopped");
  }
  return response;
}

}  // namespace weir::query
