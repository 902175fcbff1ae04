weir_library(weir_stores
  SOURCES
    agenda.cc
    key_timers.cc
    key_values.cc
    keys.cc
    time_index.cc
    versions.cc)
