weir_library(weir_bench
  SOURCES cdc/assembly.cc cdc/publish.cc harness/topics.cc harness/workload.cc
  LINKS CLI11::CLI11 fmt::fmt weir_log weir::weir)

# weir_workload(NAME [MORE_SOURCES...]): the program bench_NAME, from NAME.cc, which bench/run runs.
function(weir_workload name)
  weir_program(bench_${name} SOURCES ${name}.cc ${ARGN} LINKS weir_bench weir_log weir::weir fmt::fmt)
endfunction()

weir_workload(assemble)
weir_workload(large_transaction)
weir_workload(long_work)
weir_workload(queries)
target_link_libraries(bench_queries PRIVATE weir::query)
weir_workload(wide_input)
weir_workload(pass_through baselines/bare_loop.cc)
target_link_libraries(bench_pass_through PRIVATE PkgConfig::rdkafka)
