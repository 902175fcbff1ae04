add_subdirectory(rows)
add_subdirectory(assembly)

# What follows a Debezium source.
weir_library(weir_cdc_steps
  SOURCES
    dedup_by_position.cc gather/family_book.cc gather/gather.cc outbox/events.cc outbox/router.cc
    outbox/router_options.cc outbox/way_guard.cc
  LINKS weir_operators weir_rows absl::strings Boost::headers fmt::fmt)
