# The tool's system test uses this too.
weir_library(weir_query_fixtures
  SOURCES cluster.cc words.cc
  LINKS weir::query weir_engine weir_live_support weir_log weir_query_service weir_state)

weir_test(query_test SUITE unit
  SOURCES consistent_test.cc driver_test.cc faults_test.cc limits_test.cc reads_test.cc
          settings_test.cc wire_test.cc
  LINKS weir_query_fixtures weir_consistent_fixtures weir_cdc_fixtures weir_live_support
        weir::query weir::testing weir_engine weir_query_service weir_query_stubs fmt::fmt)
