add_subdirectory(stores)
add_subdirectory(cdc)

weir_library(weir_operators
  SOURCES
    count.cc
    dedup.cc
    encode.cc
    recent_ids.cc
    sink.cc
    step.cc
  LINKS weir_stores)
