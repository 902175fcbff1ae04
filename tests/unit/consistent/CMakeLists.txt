# The oracle suite runs these under many more seeds.
weir_library(weir_consistent_fixtures
  SOURCES chains.cc database.cc
  LINKS weir_cdc_fixtures weir::testing GTest::gtest)

weir_test(consistent_test SUITE unit
  SOURCES backlog_test.cc cut_test.cc operators_test.cc source_test.cc
  LINKS weir_consistent_fixtures weir_cdc_fixtures weir::testing weir_consistent weir_engine)
