find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

add_subdirectory(support)

add_custom_target(mysql_tests)  # Its tests are in system/.
foreach(suite unit contract oracle simulation system)
  add_custom_target(${suite}_tests)
  add_subdirectory(${suite})
endforeach()
add_subdirectory(chaos)
add_subdirectory(release)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()
