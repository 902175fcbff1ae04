pkg_check_modules(libpq REQUIRED IMPORTED_TARGET libpq)
pkg_check_modules(libmariadb REQUIRED IMPORTED_TARGET libmariadb)

# Helpers for tests that run real programs against real servers. They use nothing of Weir's, and
# throw when they fail, which fails the test.
weir_library(weir_live_support
  SOURCES child.cc database.cc proxy.cc shop.cc stack.cc topics.cc
  LINKS fmt::fmt PkgConfig::libmariadb PkgConfig::libpq PkgConfig::rdkafka)
