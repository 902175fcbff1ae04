weir_proto(windowed_join_messages shop.proto)
weir_program(windowed_join SOURCES main.cc LINKS windowed_join_messages weir::weir)
