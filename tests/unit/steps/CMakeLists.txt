weir_test(steps_test SUITE unit
  SOURCES dedup_test.cc gather_test.cc outbox_test.cc
  LINKS weir::testing fmt::fmt)
