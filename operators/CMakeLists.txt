add_subdirectory(stores)
add_subdirectory(tables)
add_subdirectory(windows)
add_subdirectory(cdc)
add_subdirectory(consistent)
add_subdirectory(exits)
if("postgres" IN_LIST WEIR_COMPONENTS)
  add_subdirectory(postgres)
endif()

weir_library(weir_operators
  SOURCES
    dedup.cc
    encode.cc
    recent_ids.cc
    routing_sink.cc
    sink.cc
    step.cc
  LINKS weir_stores)
