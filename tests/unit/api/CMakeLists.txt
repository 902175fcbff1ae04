weir_test(api_test SUITE unit
  SOURCES describe_test.cc dsl_test.cc global_test.cc processor_test.cc program_test.cc stores_test.cc time_test.cc
  LINKS weir::testing weir_live_support protobuf::libprotobuf)
