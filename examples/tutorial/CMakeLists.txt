weir_program(tutorial SOURCES main.cc LINKS weir::query weir::weir)
