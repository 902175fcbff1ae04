weir_test(fault_simulation SUITE simulation SOURCES exactly_once_test.cc shop_test.cc
          LINKS fraud_rules weir_cdc_fixtures weir::testing)
weir_test(assembly_simulation SUITE simulation SOURCES assembly_test.cc
          LINKS weir_cdc_fixtures weir::testing)
weir_test(exits_simulation SUITE simulation SOURCES exits_test.cc LINKS weir::testing)
target_compile_definitions(exits_simulation PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures")
weir_test(latest_simulation SUITE simulation SOURCES latest_test.cc
          LINKS weir_latest_fixtures weir::testing)
