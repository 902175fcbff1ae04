weir_test(exactly_once_test SUITE simulation SOURCES exactly_once_test.cc LINKS weir::weir weir_engine)
weir_test(assembly_simulation SUITE simulation SOURCES assembly_test.cc
          LINKS weir_cdc_fixtures weir::testing)
