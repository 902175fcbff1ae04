weir_test(windows_test SUITE unit
  SOURCES stream_join_test.cc window_store_test.cc windows_test.cc
  LINKS weir::testing)

set(example ${weir_SOURCE_DIR}/examples/windowed_join)
add_dependencies(unit_tests windowed_join)
add_test(NAME Examples.WindowedJoin
         COMMAND bash -o pipefail -c "\"$0\" --capture shop.jsonl | sort | diff - expected.txt"
                 $<TARGET_FILE:windowed_join>
         WORKING_DIRECTORY ${example})
set_tests_properties(Examples.WindowedJoin PROPERTIES LABELS unit ENVIRONMENT LC_ALL=C)
