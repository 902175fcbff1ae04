weir_library(weir_state
  SOURCES buffered_store.cc committed_scan.cc copy_reader.cc gaps.cc local_state.cc
          memory_disk.cc recent_entries.cc rocksdb_disk.cc write_buffer.cc
  LINKS absl::btree absl::flat_hash_set fmt::fmt RocksDB::rocksdb-shared Threads::Threads)

# Clang 19 blames the caller of std::stable_sort for a deprecated call inside libstdc++ 12.
target_compile_options(weir_state PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
