weir_test(tables_test SUITE unit
  SOURCES joins_test.cc pages_test.cc tables_test.cc
  LINKS weir::testing)

# An example, run on its capture, has to print the lines of its expected.txt, in any order.
function(weir_example_test name example capture)
  add_dependencies(unit_tests ${example})
  add_test(NAME Examples.${name}
           COMMAND bash -o pipefail -c "\"$0\" --capture ${capture} | sort | diff - expected.txt"
                   $<TARGET_FILE:${example}>
           WORKING_DIRECTORY ${weir_SOURCE_DIR}/examples/${example})
  set_tests_properties(Examples.${name} PROPERTIES LABELS unit ENVIRONMENT LC_ALL=C)
endfunction()

weir_example_test(WindowedJoin windowed_join shop.jsonl)
weir_example_test(WordCount word_count lines.jsonl)
