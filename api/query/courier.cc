#include "api/query/courier.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "api/query/errands.h"
#include "engine/placement/control_record.h"

namespace weir::query {
namespace {

/// The errands of one visit to an instance.
struct Round {
  wire::VisitRequest request{};
  std::size_t bytes = 0;
  std::vector<wire::Report*> reports{};
  std::unique_ptr<Peers::Visit> visit{};

  void give_up(const std::string& reason) const {
    for (wire::Report* report : reports) report->set_reason(reason);
  }

  void take(wire::VisitResponse response) const {
    if (std::cmp_not_equal(response.reports_size(), reports.size())) {
      return give_up("its owner's answer makes no sense");
    }
    int index = 0;
    for (wire::Report* report : reports) *report = std::move(*response.mutable_reports(index++));
  }
};

std::optional<std::size_t> owner_of(const engine::Plan& plan, const wire::Errand& errand) {
  const auto owners = plan.owners.find(errand.stage());
  const auto partition = static_cast<std::size_t>(errand.partition());
  if (owners == plan.owners.end() || partition >= owners->second.size()) return std::nullopt;
  return owners->second[partition];
}

/// Takes the owner and the standbys in turn, beginning with this instance if it is one of them.
std::optional<std::size_t> keeper_of(const engine::Grant& grant, const wire::Errand& errand,
                                     std::size_t attempt) {
  const std::optional<std::size_t> owner = owner_of(*grant.plan, errand);
  const auto standbys = grant.plan->standbys.find({errand.stage(), {errand.partition()}});
  if (!owner || standbys == grant.plan->standbys.end()) return owner;
  std::vector<std::size_t> keepers{*owner};
  keepers.insert(keepers.end(), standbys->second.begin(), standbys->second.end());
  std::ranges::rotate(keepers, std::ranges::find(keepers, grant.member));
  return keepers[attempt % keepers.size()];
}

/// The errands that are still to be done, by owner, or with an `attempt` by keeper. A peer gets as
/// many rounds as its share needs.
std::multimap<std::size_t, Round> sort_into_rounds(const engine::Grant& grant,
                                                   const std::vector<wire::Errand>& errands,
                                                   std::vector<wire::Report>& reports,
                                                   const QueryLimits& limits,
                                                   std::optional<std::size_t> attempt) {
  constexpr std::size_t kEnvelope = 512;
  constexpr std::size_t kFraming = 8;
  const std::size_t room = largest_visit(limits) - kEnvelope;
  std::multimap<std::size_t, Round> rounds;
  std::map<std::size_t, Round*> filling;
  for (std::size_t index = 0; index < errands.size(); ++index) {
    wire::Report& report = reports[index];
    if (report.outcome() == wire::Report::OUTCOME_DONE) continue;
    const std::optional<std::size_t> owner = attempt ? keeper_of(grant, errands[index], *attempt)
                                                     : owner_of(*grant.plan, errands[index]);
    if (!owner) {
      report.set_reason("no instance has it");
      continue;
    }
    const std::size_t bytes = *owner == grant.member ? 0 : errands[index].ByteSizeLong() + kFraming;
    if (bytes > room) {
      report = failed({QueryFault::kOverLimit, "the keys are too long to pass on; ask for fewer"});
      continue;
    }
    Round*& round = filling[*owner];
    if (round == nullptr || round->bytes + bytes > room) {
      round = &rounds.emplace(*owner, Round{})->second;
    }
    *round->request.add_errands() = errands[index];
    round->bytes += bytes;
    round->reports.push_back(&report);
  }
  return rounds;
}

}  // namespace

Outcome<std::vector<wire::Report>> Courier::deliver(
    const std::vector<wire::Errand>& errands) const {
  std::vector<wire::Report> reports(errands.size());
  std::size_t attempt = 0;
  for (Patience patience(station_, call_);; ++attempt) {
    const auto grant = await_grant(station_, call_);
    if (!grant) return grant.error();
    make_rounds(**grant, errands, reports, attempt, patience.ends());

    std::optional<QueryError> obstacle;
    for (std::size_t index = 0; index < errands.size(); ++index) {
      const wire::Report& report = reports[index];
      if (report.has_standby_staleness_ms()) {
        stalest_ = std::max(stalest_, std::optional(Duration(report.standby_staleness_ms())));
      }
      if (report.outcome() == wire::Report::OUTCOME_DONE) continue;
      if (report.outcome() == wire::Report::OUTCOME_FAILED) {
        return QueryError{static_cast<QueryFault>(report.code()), report.reason()};
      }
      if (obstacle) continue;
      const bool behind = report.outcome() == wire::Report::OUTCOME_BEHIND;
      obstacle = failure(behind ? QueryFault::kTimedOut : QueryFault::kUnavailable,
                         "cannot read task {}/{} yet: {}", errands[index].stage(),
                         errands[index].partition(), report.reason());
    }
    if (!obstacle) return reports;
    if (Outcome<> waited = patience.endure(*std::move(obstacle)); !waited) return waited.error();
  }
}

void Courier::make_rounds(const engine::Grant& grant, const std::vector<wire::Errand>& errands,
                          std::vector<wire::Report>& reports, std::size_t attempt,
                          RealClock::time_point until) const {
  auto rounds = sort_into_rounds(grant, errands, reports, station_.limits,
                                 standby_within_ ? std::optional(attempt) : std::nullopt);
  // Someone else may be able to answer, so each is given only a while, and longer each time.
  const Duration turn = Duration{250} * static_cast<Duration::rep>(attempt + 1);
  if (standby_within_) until = std::min(until, RealClock::now() + turn);
  for (auto& [owner, round] : rounds) {
    const engine::Plan::Member& member = grant.plan->members.at(owner);
    round.request.set_instance(member.instance);
    round.request.set_allow_stale(allow_stale_);
    if (standby_within_) round.request.set_standby_within_ms(standby_within_->count());
    if (owner == grant.member) continue;
    if (member.address.empty() || !station_.peers) {
      round.give_up("another instance has it, and both have to be started with --grpc");
    } else {
      round.visit = station_.peers->visit(member.address, round.request);
    }
  }
  if (const auto own = rounds.find(grant.member); own != rounds.end()) {
    own->second.take(run_errands(station_, own->second.request, call_));
  }

  // An owner that has frozen never answers, but it does lose its tasks.
  const Call bounded{until, [&] { return call_.cancelled() || station_.grant().get() != &grant; }};
  for (auto& [owner, round] : rounds) {
    if (!round.visit) continue;
    if (Result<wire::VisitResponse> response = round.visit->finish(bounded)) {
      round.take(*std::move(response));
    } else {
      round.give_up(fmt::format("its owner at {} does not answer ({})",
                                grant.plan->members[owner].address, response.error().message));
    }
  }
}

}  // namespace weir::query
