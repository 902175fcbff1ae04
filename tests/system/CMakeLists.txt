weir_program(tally SOURCES tally.cc LINKS weir::weir)
set_target_properties(tally PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${weir_BINARY_DIR}/test-bin)

# Shared by PostgreSQL's test and MySQL's, which is a suite of its own because Debian has no MySQL.
weir_library(weir_database_checks
  SOURCES connector_crash.cc reconciling.cc
  LINKS weir_live_support weir_rows fmt::fmt GTest::gtest simdjson::simdjson)
target_compile_definitions(weir_database_checks PUBLIC
  WEIR_RETAILER="$<TARGET_FILE:retailer>" WEIR_TOOL="$<TARGET_FILE:weir_tool>")
add_dependencies(weir_database_checks retailer weir_tool)

weir_test(system_test SUITE system
  SOURCES failover_test.cc load_test.cc messages_test.cc postgres_test.cc
  LINKS weir_database_checks weir_latest_fixtures weir_live_support weir_rows simdjson::simdjson)
target_compile_definitions(system_test PRIVATE
  WEIR_NOTIFIER="$<TARGET_FILE:notifier>" WEIR_TALLY="$<TARGET_FILE:tally>")
add_dependencies(system_test notifier tally)

weir_test(mysql_test SUITE mysql SOURCES mysql_test.cc LINKS weir_database_checks weir_live_support)

weir_test(commands_test SUITE system
  SOURCES commands_test.cc LINKS weir::weir weir_live_support absl::strings absl::time Boost::json)

weir_test(embedding_test SUITE system SOURCES embedding_test.cc LINKS weir::weir weir_live_support)

weir_test(sink_test SUITE system
  SOURCES replica_test.cc sink_postgres_test.cc sink_recorded_test.cc
  LINKS weir::postgres weir::testing weir_live_support Boost::iostreams fmt::fmt)
target_compile_definitions(sink_test PRIVATE
  WEIR_REPLICA="$<TARGET_FILE:replica>" WEIR_TEST_DATA="${weir_SOURCE_DIR}/tests/data")
add_dependencies(sink_test replica)

weir_test(java_join_test SUITE system SOURCES java_join_test.cc LINKS weir::weir weir_live_support)
target_compile_definitions(java_join_test PRIVATE
  WEIR_JAVA_PRODUCER="${CMAKE_CURRENT_SOURCE_DIR}/java-producer")

add_subdirectory(http)
add_subdirectory(queries)

weir_test(operating_test SUITE system
  SOURCES dead_letters_test.cc security_test.cc
  LINKS weir::weir weir_live_support absl::strings simdjson::simdjson)
target_compile_definitions(operating_test PRIVATE
  WEIR_TALLY="$<TARGET_FILE:tally>" WEIR_TOOL="$<TARGET_FILE:weir_tool>")
add_dependencies(operating_test tally weir_tool)

weir_test(fraud_test SUITE system
  SOURCES fraud_test.cc
  LINKS fraud_rules weir::query weir::weir weir_live_support weir_log)
target_compile_definitions(fraud_test PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures" WEIR_FRAUD="$<TARGET_FILE:fraud>"
  WEIR_ZSTD="${WEIR_ZSTD}")
add_dependencies(fraud_test fraud)
