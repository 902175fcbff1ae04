weir_test(log_test SUITE unit
  SOURCES embedded_test.cc settings_test.cc
  LINKS log_contract weir_log PkgConfig::rdkafka)
