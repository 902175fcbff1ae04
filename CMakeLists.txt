cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Embedded stream processing for change-data capture on Kafka")

option(WEIR_BUILD_TESTS "Build the test suites" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_PROGRAMS "Build the weir tool, the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_INSTALL "Make the install rules" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_WARNINGS_AS_ERRORS "Fail on compiler warnings in Weir's own code" OFF)

set(WEIR_COMPONENTS core query postgres testing CACHE STRING "Which parts of the library to build")
list(PREPEND WEIR_COMPONENTS core)
if(WEIR_BUILD_PROGRAMS OR WEIR_BUILD_TESTS)
  list(APPEND WEIR_COMPONENTS query postgres testing)
endif()
list(REMOVE_DUPLICATES WEIR_COMPONENTS)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

include(cmake/targets.cmake)
include(third_party/dependencies.cmake)

# Bottom to top. A layer can link only what is declared above it.
add_subdirectory(api/include)
add_subdirectory(state)
add_subdirectory(operators)
add_subdirectory(engine)
add_subdirectory(api)
add_subdirectory(api/query)
if("query" IN_LIST WEIR_COMPONENTS)
  add_subdirectory(api/grpc)
endif()
if("testing" IN_LIST WEIR_COMPONENTS)
  add_subdirectory(api/testing)
endif()

if(WEIR_BUILD_PROGRAMS)
  add_subdirectory(tools)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(WEIR_INSTALL)
  include(cmake/install.cmake)
endif()

if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
