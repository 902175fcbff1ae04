add_subdirectory(rows)
add_subdirectory(assembly)

# What follows a Debezium source.
weir_library(weir_cdc_steps
  SOURCES gather/family_book.cc gather/gather.cc
  LINKS weir_operators weir_rows fmt::fmt)
