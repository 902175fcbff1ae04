#pragma once

#include "engine/placement/census.h"

namespace weir::engine {

/// Gives each task the owner that it should have in the end. In order of precedence:
///
///  1. A member gets only tasks that it lists.
///  2. Members' loads are in proportion to their workers, to within one task, in each stage and
///     overall. A stage that only some members list is shared among those.
///  3. As few tasks move as can, and stateless ones for choice.
///  4. A task that must move, or had no holder, goes to its warmest copy.
void balance(Census& census);

}  // namespace weir::engine
