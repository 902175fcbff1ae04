#pragma once

#include "engine/placement/census.h"

namespace weir::engine {

/// Gives each stateful task as many standbys as its owner asks for, or as there are other members
/// that know it, apart from its heir. In order of precedence:
///
///  1. Each goes to a zone that has the fewest of the task's copies. A member that names no zone is
///     a zone to itself.
///  2. No member gets more than its share by workers, rounded up, while another has room.
///  3. A member that has a copy is preferred, and the warmest.
void add_standbys(Census& census);

}  // namespace weir::engine
