weir_program(bank SOURCES bank.cc LINKS weir::query)
set_target_properties(bank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${weir_BINARY_DIR}/test-bin)

set(proto_dir ${weir_SOURCE_DIR}/api/proto)
add_custom_command(
  OUTPUT query_pb2.py query_pb2_grpc.py
  COMMAND protobuf::protoc --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_python_plugin>
          --python_out=. --grpc_out=. -I ${proto_dir} ${proto_dir}/query.proto
  DEPENDS ${proto_dir}/query.proto)
add_custom_target(query_python_stubs DEPENDS query_pb2.py query_pb2_grpc.py)

weir_test(query_system_test SUITE system
  SOURCES client_test.cc tool_test.cc
  LINKS weir_query_fixtures weir_live_support weir::query)
target_compile_definitions(query_system_test PRIVATE
  WEIR_BANK="$<TARGET_FILE:bank>" WEIR_TOOL="$<TARGET_FILE:weir_tool>"
  WEIR_CLIENT="${CMAKE_CURRENT_SOURCE_DIR}/client.py" WEIR_STUBS="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(query_system_test bank query_python_stubs weir_tool)
