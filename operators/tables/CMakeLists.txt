weir_library(weir_tables
  SOURCES
    aggregate.cc
    foreign_key_join.cc
    keep.cc
    lookup.cc
    regroup.cc
    row_steps.cc
    rows.cc
    table_join.cc
  LINKS weir_operators weir_stores absl::cleanup)
