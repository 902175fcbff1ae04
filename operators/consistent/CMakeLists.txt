# Tables, joins and aggregates that change one database commit at a time.
weir_library(weir_consistent
  SOURCES
    aggregate.cc announcer.cc applier.cc backlog.cc convert.cc deadlines.cc delta.cc family_join.cc
    feed.cc foreign_key_join.cc gather.cc outlets.cc positions.cc row_key.cc shuffle.cc source_table.cc
    versions.cc
  LINKS weir_assembly weir_operators weir_rows weir_stores absl::flat_hash_map absl::strings
        Boost::headers fmt::fmt)
