weir_library(weir_bench_jobs
  SOURCES job.cc jobs/assemble.cc jobs/auction_site.cc jobs/count.cc jobs/foreign_key_join.cc
          jobs/nexmark.cc jobs/pass_through.cc jobs/stream_join.cc jobs/window.cc tally.cc
  LINKS weir_bench weir_log weir::weir absl::flat_hash_map Boost::headers fmt::fmt)

weir_program(weir_contender SOURCES weir_contender.cc LINKS weir_bench_jobs weir::weir)
weir_program(bare_contender SOURCES bare_contender.cc LINKS weir_log PkgConfig::rdkafka)

weir_program(bench_versus
  SOURCES main.cc meeting.cc observer.cc report.cc runner.cc track.cc
  LINKS weir_bench weir_bench_jobs weir_live_support weir_log weir::weir absl::strings Boost::json
        CLI11::CLI11 fmt::fmt)
target_compile_definitions(bench_versus PRIVATE
  BARE_CONTENDER="$<TARGET_FILE:bare_contender>"
  STREAMS_CONTENDER="${CMAKE_CURRENT_SOURCE_DIR}/streams/contender"
  WEIR_CONTENDER="$<TARGET_FILE:weir_contender>")
add_dependencies(bench_versus bare_contender weir_contender)
