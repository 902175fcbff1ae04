weir_program(word_count SOURCES main.cc LINKS weir::weir)
