weir_test(engine_test SUITE unit SOURCES instance_test.cc LINKS weir::weir weir_engine fmt::fmt)
