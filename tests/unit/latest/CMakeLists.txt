pkg_check_modules(avro REQUIRED IMPORTED_TARGET avro-c)

# The oracle, simulation and system suites use these too.
weir_library(weir_latest_fixtures SOURCES events.cc history.cc LINKS weir_rows fmt::fmt)

weir_test(latest_test SUITE unit
  SOURCES bigtable_test.cc datastream_test.cc latest_test.cc load_test.cc tally_test.cc
          warehouse_test.cc
  LINKS weir::testing weir_latest_fixtures weir_engine weir_letter_box weir_live_support weir_loader
        weir_log weir_reconcile Boost::iostreams fmt::fmt PkgConfig::avro)
