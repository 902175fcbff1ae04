add_subdirectory(rows)
add_subdirectory(assembly)

# What follows a Debezium source.
weir_library(weir_cdc_steps
  SOURCES
    dedup_by_position.cc gather/family_book.cc gather/gather.cc outbox/events.cc outbox/router.cc
    outbox/router_options.cc outbox/way_guard.cc
  LINKS weir_operators weir_rows absl::strings Boost::headers fmt::fmt)

# Tables that have no transactions, and the way from them to a warehouse.
weir_library(weir_latest
  SOURCES
    latest/census.cc latest/edit.cc latest/gains.cc latest/intake.cc latest/keeper.cc
    latest/key_state.cc latest/schema_watch.cc warehouse/connect_json.cc warehouse/current_rows.cc
    warehouse/raw_changes.cc
  LINKS weir_operators weir_rows weir_stores absl::strings Boost::headers fmt::fmt)

weir_library(weir_google
  SOURCES
    google/bigtable_entry.cc google/bigtable_row.cc google/bigtable_steps.cc google/datastream.cc
    google/datastream_step.cc google/event_reader.cc
  LINKS weir_rows absl::strings Boost::headers fmt::fmt)
