weir_library(weir_chaos_checks SOURCES checker.cc usage.cc)
weir_test(chaos_checks_test SUITE unit SOURCES checker_test.cc LINKS weir_chaos_checks)

# scripts/chaos runs these two. The runner uses nothing of Weir's.
weir_program(chaos_subject SOURCES subject.cc LINKS fraud_rules weir::weir)
weir_program(chaos_runner
  SOURCES arena.cc brokers.cc instances.cc member.cc runner.cc trade.cc
  LINKS weir_chaos_checks weir_live_support CLI11::CLI11 fmt::fmt)
set_target_properties(chaos_subject chaos_runner PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${weir_BINARY_DIR}/test-bin)
