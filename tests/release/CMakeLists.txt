# What a release promises to keep. Add to these tests; never change them to make them pass.

weir_test(released_programs_test SUITE unit
  SOURCES enrich_test.cc three_tables_test.cc timers_test.cc
  LINKS weir::testing)

weir_library(weir_deployment
  SOURCES deployment.cc every_format.cc
  LINKS weir::weir weir_engine weir_log weir_state Boost::iostreams Boost::json)
target_compile_definitions(weir_deployment PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures")

weir_test(released_formats_test SUITE oracle SOURCES formats_test.cc LINKS weir_deployment weir_engine)
target_compile_definitions(released_formats_test PRIVATE
  WEIR_RELEASES="${weir_SOURCE_DIR}/tests/data/releases")

weir_program(record_release SOURCES record_release.cc LINKS weir_deployment)
set_target_properties(record_release PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${weir_BINARY_DIR}/test-bin)
