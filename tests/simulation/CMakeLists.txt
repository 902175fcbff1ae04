weir_test(exactly_once_test SUITE simulation SOURCES exactly_once_test.cc LINKS weir::weir weir_engine)
weir_test(assembly_simulation SUITE simulation SOURCES assembly_test.cc
          LINKS weir_cdc_fixtures weir::testing)
weir_test(exits_simulation SUITE simulation SOURCES exits_test.cc LINKS weir::testing)
target_compile_definitions(exits_simulation PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures")
