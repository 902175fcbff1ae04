weir_test(exactly_once_test SUITE simulation SOURCES exactly_once_test.cc LINKS weir::weir weir_engine)
