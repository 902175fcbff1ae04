#pragma once

#include <span>

#include "engine/placement/control_record.h"

namespace weir::engine {

/// Gives every task that any report lists to exactly one of the reports, as a pure function of
/// them. In order of precedence:
///
///  1. A member gets only tasks that it lists.
///  2. Members' loads are in proportion to their workers, to within one task, in each stage and
///     overall. A stage that only some members list is shared among those.
///  3. As few tasks move as can, and stateless ones for choice. Where several members say that
///     they held a task, the latest plan is believed.
///  4. A task that must move, or had no owner, goes to its warmest copy.
Owners place_tasks(std::span<const Report> reports);

}  // namespace weir::engine
