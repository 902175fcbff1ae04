weir_test(api_test SUITE unit
  SOURCES dsl_test.cc processor_test.cc program_test.cc
  LINKS weir::testing protobuf::libprotobuf)
