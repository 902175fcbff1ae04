weir_library(weir_state
  SOURCES buffered_store.cc committed_scan.cc copy_reader.cc gaps.cc local_state.cc
          memory_disk.cc recent_entries.cc rocksdb_disk.cc write_buffer.cc
  LINKS absl::btree absl::flat_hash_set Boost::headers fmt::fmt RocksDB::rocksdb-shared
        Threads::Threads)
