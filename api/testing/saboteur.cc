#include "api/testing/saboteur.h"

#include <algorithm>
#include <array>
#include <string>

namespace weir::harness {

using log::Call;
using log::Mishap;

Saboteur::Saboteur(std::mt19937_64& random, const engine::Clock& clock,
                   std::int32_t commits_between_faults)
    : random_(random),
      clock_(clock),
      commits_between_faults_(static_cast<std::uint64_t>(commits_between_faults)) {
  on_commit();  // The first start can fail too.
}

void Saboteur::on_commit() {
  if (commits_between_faults_ != 0 && random_() % commits_between_faults_ == 0) arm(Duration{20});
}

void Saboteur::arm(Duration within) {
  static constexpr std::array kKinds{
      Kind{"crash", Accident::kCrash},
      Kind{"lost disk", Accident::kLostDisk},
      Kind{"freeze", Accident::kFreeze},
      Kind{"clean leave", Accident::kLeave},
      Kind{"full disk", Accident::kFullDisk},
      Kind{"compaction", Accident::kCompaction},
      Kind{"refused call", Ambush{Mishap::kRefused}},
      Kind{"lost request", Ambush{Mishap::kRequestLost}},
      Kind{"lost reply", Ambush{Mishap::kReplyLost}},
      Kind{"crash before a call", Ambush{Mishap::kCrashBefore}},
      Kind{"crash after a call", Ambush{Mishap::kCrashAfter}},
      Kind{"delayed EndTxn", Ambush{Mishap::kEndSentTwice}},
      Kind{"freeze inside a call", Ambush{.freezes = true}},
  };
  static constexpr std::array kCalls{Call::kAdmin,     Call::kInit,        Call::kBegin,
                                     Call::kSend,      Call::kSendOffsets, Call::kSendOffsets,
                                     Call::kCommit,    Call::kCommit,      Call::kAbort,
                                     Call::kPlainSend, Call::kMemberPoll};

  const Kind& kind = kKinds.at(random_() % kKinds.size());
  const auto* ambush = std::get_if<Ambush>(&kind.what);
  const bool needs_end = ambush != nullptr && ambush->mishap == Mishap::kEndSentTwice;
  const Duration delay(random_() % static_cast<std::uint64_t>(within.count()));
  const Call call = needs_end ? Call::kCommit : kCalls.at(random_() % kCalls.size());
  armed_.push_back({&kind, clock_.instant() + delay, call});
}

const Saboteur::Kind* Saboteur::strike(std::optional<Call> call) {
  const auto found = std::ranges::find_if(armed_, [&](const Armed& armed) {
    const bool is_ambush = std::holds_alternative<Ambush>(armed.kind->what);
    return armed.due <= clock_.instant() && (is_ambush ? call == armed.call : !call);
  });
  if (found == armed_.end()) return nullptr;
  const Kind* kind = found->kind;
  armed_.erase(found);
  ++struck_[std::string(kind->name)];
  if (random_() % 3 == 0) arm(random_() % 2 == 0 ? Duration{50} : Duration{800});
  return kind;
}

std::optional<Accident> Saboteur::next_accident() {
  const Kind* kind = strike(std::nullopt);
  if (kind == nullptr) return std::nullopt;
  return std::get<Accident>(kind->what);
}

Ambush Saboteur::ambush_at(Call call) {
  const Kind* kind = strike(call);
  return kind == nullptr ? Ambush{} : std::get<Ambush>(kind->what);
}

}  // namespace weir::harness
