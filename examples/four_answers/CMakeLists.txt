# The tests and the benchmark run the same topologies.
weir_library(four_answers SOURCES answers.cc LINKS fraud_rules weir::weir)
weir_program(four-answers SOURCES main.cc LINKS four_answers weir::weir)
