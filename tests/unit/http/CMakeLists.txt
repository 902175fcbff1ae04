weir_test(http_test SUITE unit
  SOURCES progress_test.cc server_test.cc site_test.cc
  LINKS weir::testing weir_cdc_fixtures weir_engine weir_http weir_live_support absl::strings
        Boost::json fmt::fmt)
target_compile_definitions(http_test PRIVATE WEIR_SOURCE_DIR="${weir_SOURCE_DIR}")
