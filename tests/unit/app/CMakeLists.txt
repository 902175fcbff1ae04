weir_test(app_test SUITE unit
  SOURCES configuration_test.cc doctor_test.cc plan_test.cc reset_test.cc
  LINKS weir::weir weir_engine weir_live_support Boost::json fmt::fmt)
target_compile_definitions(app_test PRIVATE WEIR_DOCS="${weir_SOURCE_DIR}/docs")
