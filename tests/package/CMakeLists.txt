# A project of a user's, built against an installed Weir. See `check`.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(weir 0.1 REQUIRED)

add_executable(outside main.cc)
target_link_libraries(outside PRIVATE weir::weir weir::testing)

add_executable(outside_client client.cc)
target_link_libraries(outside_client PRIVATE weir::query)
