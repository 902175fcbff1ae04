weir_test(state_test SUITE unit SOURCES buffered_store_test.cc disk_test.cc LINKS weir_live_support weir_state)
