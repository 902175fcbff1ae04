#pragma once

#include <cstdio>
#include <cstdlib>

namespace weir::detail {

/// Aborts, in every build, when an invariant is broken. Bad input never comes here.
inline void check(bool holds, const char* invariant, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  if (holds) [[likely]]
    return;
  (void)std::fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, invariant);
  std::abort();
}

}  // namespace weir::detail
