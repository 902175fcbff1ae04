weir_library(weir_streams_oracle
  SOURCES scenario.cc
  LINKS weir::testing weir_live_support GTest::gtest)
target_compile_definitions(weir_streams_oracle PRIVATE
  WEIR_STREAMS_ORACLE="${CMAKE_CURRENT_SOURCE_DIR}/run")

weir_test(stateless_oracle SUITE oracle SOURCES stateless_test.cc LINKS weir_streams_oracle weir::testing)
weir_test(tables_oracle SUITE oracle
  SOURCES aggregates_test.cc table_joins_test.cc
  LINKS weir_streams_oracle weir::testing)
weir_test(windows_oracle SUITE oracle
  SOURCES stream_joins_test.cc windows_test.cc
  LINKS weir_streams_oracle weir::testing)
