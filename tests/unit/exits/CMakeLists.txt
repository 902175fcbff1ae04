weir_test(exits_test SUITE unit
  SOURCES effect_test.cc letter_box_test.cc pages_test.cc rehearsal_test.cc sink_test.cc threads_test.cc webhook_test.cc
          ${weir_SOURCE_DIR}/examples/notifier/webhook.cc
  LINKS weir::testing weir::postgres weir_cdc_fixtures weir_engine weir_letter_box weir_log CURL::libcurl)
target_compile_definitions(exits_test PRIVATE
  WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures")
