weir_test(assembly_oracle SUITE oracle SOURCES assembly_test.cc LINKS weir_cdc_fixtures weir::testing)
