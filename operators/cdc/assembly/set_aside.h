// What is written about transactions that were set aside, and what can be asked about them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <weir/change.h>
#include <weir/processor.h>

#include "operators/cdc/assembly/completeness.h"
#include "operators/cdc/assembly/operators.h"

namespace weir::cdc {

/// A record of the retry topic. Its key is the transaction's id, and its value the action's name.
struct Request {
  enum class Action : std::uint8_t {
    kRetry = 0,  ///< Deliver it, if what was missing has arrived since.
    kForce = 1,  ///< Deliver what there is.
    kDiscard = 2,
  };

  std::string id{};
  Action action = Action::kRetry;

  /// Throws BadRecord.
  static Request parse(const Record<Bytes, Bytes>& record);

  static void fields(auto& self, auto& io) { io(self.id, self.action); }
};

/// Writes the set-aside topic: JSON objects, keyed by transaction, each with an `id` and an
/// `event`.
class SetAsideLog {
 public:
  SetAsideLog(Context& context, const AssemblyPlan& plan) : context_(&context), plan_(&plan) {}

  /// "set-aside", or "refused" if a retry found it still incomplete.
  void incomplete(std::string_view event, std::string_view id, std::string_view reason,
                  std::span<const Shortfall> shortfalls);
  void changes(std::string_view id, std::span<const Change> changes);
  /// "delivered" or "discarded".
  void resolved(std::string_view event, std::string_view id);

 private:
  void send(std::string_view id, const std::string& json);

  Context* context_;
  const AssemblyPlan* plan_;
};

}  // namespace weir::cdc
