weir_program(outbox SOURCES main.cc LINKS weir::weir)
