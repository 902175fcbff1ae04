add_subdirectory(cdc)

weir_library(weir_operators
  SOURCES
    count.cc
    encode.cc
    sink.cc
    step.cc)
