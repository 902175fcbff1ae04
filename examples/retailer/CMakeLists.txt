# The tests and the benchmarks run the same topology.
weir_library(retailer_pipeline SOURCES carts.cc orders.cc LINKS weir::weir)
weir_program(retailer SOURCES main.cc LINKS retailer_pipeline weir::query weir::weir)
