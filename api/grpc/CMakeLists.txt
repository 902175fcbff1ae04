# weir::query: gRPC, for the programs that serve or ask queries over the network.

weir_grpc(weir_query_stubs ../proto/peer.proto ../proto/query.proto)
target_link_libraries(weir_query_stubs PUBLIC weir_peer_messages weir_query_messages)

# Static in any build, since only that lets the linker be told to take in weir_query_transport.
weir_library(weir_query
  SOURCES STATIC client.cc server.cc transport.cc
  LINKS weir_query_service weir_query_stubs fmt::fmt gRPC::grpc++_reflection)
target_link_libraries(weir_query PUBLIC weir)
target_link_options(weir_query INTERFACE LINKER:-u,weir_query_transport)
add_library(weir::query ALIAS weir_query)

if(WEIR_INSTALL)
  include(GNUInstallDirs)
  install(FILES ../proto/query.proto DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)
endif()
