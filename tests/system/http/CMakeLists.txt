weir_test(status_test SUITE system
  SOURCES status_test.cc
  LINKS weir::weir weir_http weir_live_support Boost::json)
target_compile_definitions(status_test PRIVATE
  WEIR_TALLY="$<TARGET_FILE:tally>" WEIR_TOOL="$<TARGET_FILE:weir_tool>")
add_dependencies(status_test tally weir_tool)
