weir_program(replica SOURCES main.cc LINKS weir::postgres weir::weir)
