# The oracle and simulation suites use these too.
weir_library(weir_cdc_fixtures
  SOURCES assembled.cc connector.cc history.cc truth.cc
  LINKS weir::testing Boost::iostreams fmt::fmt GTest::gtest)
target_compile_definitions(weir_cdc_fixtures PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures")

weir_test(assembly_test SUITE unit
  SOURCES dsl_test.cc incomplete_test.cc late_start_test.cc parts_test.cc snapshot_test.cc
  LINKS weir_cdc_fixtures weir::testing weir_assembly absl::flat_hash_map)
