#pragma once

#include <vector>

#include "engine/placement/control_record.h"

namespace weir::engine {

/// Places the tasks that the reports list, as a pure function of them. The plan's members
/// are in the order of the reports.
///
///  1. Of two stages that would read the same topic, only the newer topology's runs (versions.h).
///  2. Each task is given the owner that is fair and moves least (balance.h).
///  3. A task stays with a newer topology, and does not go to an older one.
///  4. If that owner is not warm, it becomes the heir. Meanwhile the task stays with its holder,
///     or, if that has gone or is not warm either, goes to its warmest copy.
///  5. Standbys are added (standbys.h).
Plan place_tasks(std::vector<Report> reports);

}  // namespace weir::engine
