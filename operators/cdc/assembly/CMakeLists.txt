# Whole transactions from a Debezium connector's topics.
weir_library(weir_assembly
  SOURCES
    any_order.cc assembler.cc assembler_filing.cc commit_order.cc completeness.cc decode.cc
    examiner.cc head.cc horizon.cc ledger.cc queue.cc refill.cc release.cc repeats.cc router.cc
    set_aside.cc snapshots.cc spill.cc table_states.cc topics.cc transaction.cc
  LINKS weir_rows absl::flat_hash_map absl::strings fmt::fmt)
