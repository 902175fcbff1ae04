# weir::testing, which users link in their tests.

weir_library(weir_testing
  SOURCES database.cc disk_audit.cc driver.cc fleet.cc machine.cc offset_audit.cc saboteur.cc solo.cc
  LINKS weir_engine weir_log weir_query_service weir_rows weir_state fmt::fmt)
target_link_libraries(weir_testing PUBLIC weir)
add_library(weir::testing ALIAS weir_testing)
