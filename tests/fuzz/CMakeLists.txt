# libFuzzer targets. CTest gives each a short seeded run; for a long one, see docs/rows.md.
set(instrument -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)

# A second copy of the library, so that no other test needs the sanitizers' runtime.
get_target_property(directory weir_rows SOURCE_DIR)
get_target_property(sources weir_rows SOURCES)
get_target_property(links weir_rows LINK_LIBRARIES)
list(REMOVE_ITEM sources protobuf_mapping.cc)
list(TRANSFORM sources PREPEND ${directory}/)
weir_library(weir_rows_fuzzed SOURCES ${sources} LINKS ${links})
target_compile_options(weir_rows_fuzzed PUBLIC ${instrument} -fsanitize=fuzzer-no-link)
target_link_options(weir_rows_fuzzed INTERFACE ${instrument} -fsanitize=fuzzer)

foreach(name avro json stored)
  weir_program(fuzz_${name} SOURCES ${name}.cc LINKS weir_rows_fuzzed)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${weir_BINARY_DIR}/test-bin)
  add_dependencies(unit_tests fuzz_${name})
  file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
  list(JOIN seeds "," seeds)
  add_test(NAME fuzz_${name} COMMAND fuzz_${name} -seed=1 -runs=10000 -timeout=20 -seed_inputs=${seeds})
  set_tests_properties(fuzz_${name} PROPERTIES LABELS unit TIMEOUT 600)
endforeach()
