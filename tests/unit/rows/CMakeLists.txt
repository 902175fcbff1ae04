find_package(OpenSSL REQUIRED)
pkg_check_modules(avro REQUIRED IMPORTED_TARGET avro-c)

weir_proto(rows_test_proto order.proto)

weir_test(rows_test SUITE unit
  SOURCES
    avro_test.cc decimal_test.cc decoder_test.cc recorded_test.cc records.cc registry_mock.cc
    row_test.cc stored_test.cc
  LINKS weir_rows rows_test_proto Boost::iostreams OpenSSL::SSL PkgConfig::avro)
target_compile_definitions(rows_test PRIVATE WEIR_TEST_DATA="${weir_SOURCE_DIR}/tests/data")
