weir_library(weir_log
  SOURCES
    failures.cc
    partitioner.cc
    embedded/admin.cc
    embedded/cluster.cc
    embedded/consumers.cc
    embedded/group.cc
    embedded/partition_log.cc
    embedded/producers.cc
    embedded/topics.cc
    embedded/transactions.cc
  LINKS fmt::fmt PkgConfig::rdkafka Threads::Threads)
