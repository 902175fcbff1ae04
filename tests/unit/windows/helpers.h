#pragma once

#include <string>

#include "tests/unit/api/changelog.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {

inline std::string ms(Timestamp time) { return std::to_string(time.time_since_epoch().count()); }

}  // namespace weir::test
