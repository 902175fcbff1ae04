weir_test(engine_test SUITE unit SOURCES heap_trimmer_test.cc instance_test.cc scaling_test.cc LINKS weir::testing weir_engine fmt::fmt)
weir_test(upgrade_test SUITE unit SOURCES upgrade_test.cc LINKS weir::weir weir_engine protobuf::libprotobuf)
