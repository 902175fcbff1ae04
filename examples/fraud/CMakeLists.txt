# The tests and the benchmarks run the same topologies.
weir_library(fraud_rules SOURCES consistent.cc naive.cc LINKS weir::weir)
weir_program(fraud SOURCES main.cc LINKS fraud_rules weir::query weir::weir)
