weir_library(weir_bench
  SOURCES cdc/assembly.cc cdc/checkout.cc cdc/connector.cc cdc/publish.cc harness/topics.cc
          harness/workload.cc
  LINKS absl::strings CLI11::CLI11 fmt::fmt weir_log weir::weir)

# weir_workload(NAME [MORE_SOURCES...]): the program bench_NAME, from NAME.cc, which bench/run runs.
function(weir_workload name)
  weir_program(bench_${name} SOURCES ${name}.cc ${ARGN} LINKS weir_bench weir_log weir::weir fmt::fmt)
endfunction()

weir_program(fifty_lines SOURCES compile/fifty_lines.cc LINKS weir::weir)

weir_workload(four_answers)
target_link_libraries(bench_four_answers PRIVATE four_answers)
weir_workload(fraud)
target_link_libraries(bench_fraud PRIVATE fraud_rules)
weir_workload(large_commit)
weir_workload(large_transaction)
weir_workload(long_work)
weir_workload(queries)
target_link_libraries(bench_queries PRIVATE weir::query)
weir_workload(retailer)
target_link_libraries(bench_retailer PRIVATE retailer_pipeline absl::strings)
weir_workload(wide_input)

if(WEIR_BUILD_TESTS)  # These start their contenders with the tests' helpers.
  add_subdirectory(versus)
  weir_program(bench_failover_instance SOURCES failover/instance.cc LINKS weir::weir fmt::fmt)
  weir_workload(failover failover/probes.cc)
  target_link_libraries(bench_failover PRIVATE weir_live_support)
  target_compile_definitions(bench_failover PRIVATE
    WEIR_INSTANCE="$<TARGET_FILE:bench_failover_instance>"
    STREAMS_INSTANCE="${CMAKE_CURRENT_SOURCE_DIR}/failover/streams")
  add_dependencies(bench_failover bench_failover_instance)
endif()
