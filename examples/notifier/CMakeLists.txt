weir_program(notifier SOURCES main.cc webhook.cc LINKS weir::weir CURL::libcurl)
weir_program(notifier-minimal SOURCES minimal.cc LINKS weir::weir)
weir_program(notifier-compare SOURCES compare.cc LINKS weir::weir fmt::fmt)
