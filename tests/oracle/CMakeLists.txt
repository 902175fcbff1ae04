add_subdirectory(streams)

weir_test(assembly_oracle SUITE oracle SOURCES assembly_test.cc LINKS weir_cdc_fixtures weir::testing)

find_program(WEIR_ZSTD zstd REQUIRED)
weir_test(steps_oracle SUITE oracle
  SOURCES dedup_test.cc notifier_test.cc outbox_test.cc
  LINKS weir::testing weir_live_support)
target_compile_definitions(steps_oracle PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures" WEIR_BIN="$<TARGET_FILE_DIR:notifier>"
  WEIR_ZSTD="${WEIR_ZSTD}")
add_dependencies(steps_oracle notifier notifier-compare notifier-minimal outbox weir_tool)

weir_test(consistent_oracle SUITE oracle
  SOURCES consistent_test.cc four_answers_test.cc
  LINKS four_answers fraud_rules weir_consistent_fixtures weir_cdc_fixtures weir::testing weir_live_support)
target_compile_definitions(consistent_oracle PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures" WEIR_FRAUD="$<TARGET_FILE:fraud>"
  WEIR_ZSTD="${WEIR_ZSTD}")
add_dependencies(consistent_oracle fraud)

weir_test(retailer_oracle SUITE oracle
  SOURCES retailer_test.cc
  LINKS retailer_pipeline weir_latest_fixtures weir::testing weir_live_support)
target_compile_definitions(retailer_oracle PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures" WEIR_RETAILER="$<TARGET_FILE:retailer>"
  WEIR_WAREHOUSE="${CMAKE_CURRENT_SOURCE_DIR}/warehouse/run" WEIR_ZSTD="${WEIR_ZSTD}")
add_dependencies(retailer_oracle retailer)
