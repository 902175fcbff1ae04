weir_library(weir_windows
  SOURCES
    aggregate.cc
    hopping.cc
    join_rows.cc
    packing.cc
    session.cc
    sliding.cc
    stream_join.cc
    suppress.cc
    waiting_records.cc
    waiting_room.cc
    window_entries.cc
    window_store.cc
  LINKS weir_stores weir_tables fmt::fmt)
