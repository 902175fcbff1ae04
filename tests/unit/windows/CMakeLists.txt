weir_test(windows_test SUITE unit
  SOURCES stream_join_test.cc window_store_test.cc windows_test.cc
  LINKS weir::testing)
