# A project of a user's that links every component of an installed Weir. See `check`.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

find_package(weir 0.1 REQUIRED)

add_executable(components components.cc)
target_link_libraries(components PRIVATE weir::postgres weir::query weir::testing weir::weir)
