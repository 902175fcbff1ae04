# The PostgreSQL sink. Only programs that link weir::postgres need libpq.
weir_library(weir_postgres
  SOURCES catalog.cc connection.cc sink.cc statements.cc values.cc writer.cc
  LINKS weir_rows absl::strings fmt::fmt PostgreSQL::PostgreSQL)
add_library(weir::postgres ALIAS weir_postgres)
