# A project to copy. docs/installing.md says how to build it.
cmake_minimum_required(VERSION 3.25)
project(starter LANGUAGES CXX)

set(WEIR_GIT_URL "" CACHE STRING "Build Weir from this repository, in place of an installed one")
set(WEIR_GIT_TAG main CACHE STRING "Which commit of it")

if(WEIR_GIT_URL)
  include(FetchContent)
  set(WEIR_COMPONENTS core testing)
  FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_GIT_URL} GIT_TAG ${WEIR_GIT_TAG})
  FetchContent_MakeAvailable(weir)
elseif(NOT TARGET weir::weir)
  find_package(weir 0.1 REQUIRED COMPONENTS core testing)
endif()

add_library(starter_topology STATIC topology.cc)
target_link_libraries(starter_topology PUBLIC weir::weir)

add_executable(starter main.cc)
target_link_libraries(starter PRIVATE starter_topology)

enable_testing()
find_package(GTest CONFIG REQUIRED)
add_executable(starter_test topology_test.cc)
target_link_libraries(starter_test PRIVATE starter_topology weir::testing GTest::gtest_main)
add_test(NAME Starter.Notifications COMMAND starter_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(Starter.Notifications PROPERTIES LABELS unit)
