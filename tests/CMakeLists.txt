find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

foreach(suite unit contract oracle simulation system)
  add_custom_target(${suite}_tests)
  add_subdirectory(${suite})
endforeach()
