weir_test(embedding_test SUITE system SOURCES embedding_test.cc LINKS weir::weir weir_live_support)
