# The three kinds of target that Weir is made of.

# Settings for Weir's own code. None of them reaches a program that links Weir.
function(weir_own_code target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  target_include_directories(${target} PRIVATE ${weir_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${weir_BINARY_DIR}/generated)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wnon-virtual-dtor -Wimplicit-fallthrough
    # g++ 12 sees overlapping copies in plain std::string concatenation (GCC bug 105329).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    $<$<BOOL:${WEIR_WARNINGS_AS_ERRORS}>:-Werror>)
  if(CMAKE_UNITY_BUILD)
    # g++ takes a source file that a unity build includes for a header.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
endfunction()

# weir_library(NAME SOURCES ... [LINKS ...])
function(weir_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_library(${name} ${arg_SOURCES})
  weir_own_code(${name})
  target_link_libraries(${name} PUBLIC weir_headers PRIVATE ${arg_LINKS})
  if(BUILD_SHARED_LIBS)
    # Templates in the public headers call into the lower libraries, so programs link those too.
    list(FILTER arg_LINKS INCLUDE REGEX "^weir_")
    list(TRANSFORM arg_LINKS REPLACE ".+" "$<LINK_ONLY:\\0>")
    target_link_libraries(${name} INTERFACE ${arg_LINKS})
  endif()
endfunction()

# weir_program(NAME SOURCES ... [LINKS ...])
function(weir_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  weir_own_code(${name})
  target_link_libraries(${name} PRIVATE weir_headers ${arg_LINKS})
endfunction()

# weir_test(NAME SUITE unit|contract|oracle|simulation|system|mysql SOURCES ... [LINKS ...])
# Each suite has a target, SUITE_tests, that builds its programs.
function(weir_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SUITE" "SOURCES;LINKS")
  weir_program(${name} SOURCES ${arg_SOURCES} LINKS ${arg_LINKS} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${weir_BINARY_DIR}/test-bin)
  add_dependencies(${arg_SUITE}_tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${arg_SUITE} TIMEOUT 600)
endfunction()

# weir_proto(NAME FILE): a library of FILE's messages, included as "its/folder/FILE.pb.h".
function(weir_proto name file)
  cmake_path(ABSOLUTE_PATH file NORMALIZE)
  cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${weir_SOURCE_DIR} OUTPUT_VARIABLE stem)
  cmake_path(REMOVE_EXTENSION stem)
  set(out ${weir_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${out}/${stem}.pb.cc ${out}/${stem}.pb.h
    COMMAND protobuf::protoc --cpp_out=${out} -I ${weir_SOURCE_DIR} ${file}
    DEPENDS ${file})
  add_library(${name} ${out}/${stem}.pb.cc)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()

# weir_grpc(NAME FILE...): a library of the FILEs' services, included as "its/folder/FILE.grpc.pb.h".
function(weir_grpc name)
  set(out ${weir_BINARY_DIR}/generated)
  add_library(${name})
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${weir_SOURCE_DIR} OUTPUT_VARIABLE stem)
    cmake_path(REMOVE_EXTENSION stem)
    add_custom_command(
      OUTPUT ${out}/${stem}.grpc.pb.cc ${out}/${stem}.grpc.pb.h
      COMMAND protobuf::protoc --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>
              --grpc_out=${out} -I ${weir_SOURCE_DIR} ${file}
      DEPENDS ${file})
    target_sources(${name} PRIVATE ${out}/${stem}.grpc.pb.cc)
  endforeach()
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_link_libraries(${name} PUBLIC gRPC::grpc++)
endfunction()
