weir_test(docs_test SUITE unit SOURCES change_data_test.cc topologies_test.cc LINKS weir::testing)
target_compile_definitions(docs_test PRIVATE WEIR_CAPTURES="${weir_SOURCE_DIR}/tests/data/captures")
