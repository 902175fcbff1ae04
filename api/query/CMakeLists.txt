weir_proto(weir_query_messages ../proto/query.proto)
weir_proto(weir_peer_messages ../proto/peer.proto)

# The query service, with no gRPC in it.
weir_library(weir_query_service
  SOURCES address.cc chase.cc courier.cc datum.cc directory.cc errands.cc get.cc host.cc merge.cc
          queries.cc reading.cc scan.cc service.cc source_target.cc station.cc vantage.cc watch.cc
  LINKS weir_engine weir_log weir_peer_messages weir_query_messages weir_rows weir_state
        absl::strings Boost::json fmt::fmt)
target_link_libraries(weir PUBLIC weir_query_service)
