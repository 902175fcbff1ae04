# Installs the libraries, the public headers, the `weir` tool, and what CMake and pkg-config find them by.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(weir_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)

# Every library that is not named here is part of the core.
set(weir_query_libraries weir_query weir_query_stubs)
set(weir_postgres_libraries weir_postgres)
set(weir_testing_libraries weir_testing)

function(weir_list_libraries folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "_LIBRARY$")
      list(APPEND weir_core_libraries ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    weir_list_libraries(${child})
  endforeach()
  return(PROPAGATE weir_core_libraries)
endfunction()

foreach(folder api/include state operators engine api api/query)
  weir_list_libraries(${weir_SOURCE_DIR}/${folder})
endforeach()
list(REMOVE_ITEM weir_core_libraries ${weir_postgres_libraries})

# What pkg-config has to add to each component's own libraries.
set(weir_core_needs
    "absl_btree absl_flat_hash_map absl_flat_hash_set absl_strings absl_time fmt libcurl"
    "prometheus-cpp-core protobuf rdkafka rocksdb simdjson spdlog tomlplusplus")
set(weir_core_flags "-lboost_iostreams -lboost_json -pthread")
set(weir_query_needs "weir grpc++")
set(weir_query_flags "-Wl,-u,weir_query_transport -lgrpc++_reflection")
set(weir_postgres_needs "weir libpq")
set(weir_testing_needs "weir")
file(RELATIVE_PATH weir_prefix_from_pc /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)

foreach(component IN LISTS WEIR_COMPONENTS)
  set(libraries ${weir_${component}_libraries})
  foreach(target IN LISTS libraries)
    string(REGEX REPLACE "^weir_" "" exported ${target})
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported} INSTALL_RPATH $ORIGIN)
  endforeach()
  install(TARGETS ${libraries} EXPORT weir-${component} FILE_SET HEADERS)
  install(EXPORT weir-${component} NAMESPACE weir:: DESTINATION ${weir_package_dir})

  string(REPLACE "-core" "" name weir-${component})
  list(REMOVE_ITEM libraries weir_headers)
  list(TRANSFORM libraries PREPEND -l)
  list(JOIN libraries " " libraries)
  # Only the core's libraries need a group, and pkg-config would drop the brackets of a second.
  if(component STREQUAL "core")
    set(libraries "-Wl,--start-group ${libraries} -Wl,--end-group")
  endif()
  list(JOIN weir_${component}_needs " " needs)
  set(flags ${weir_${component}_flags})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/weir.pc.in ${name}.pc @ONLY)
  install(FILES ${weir_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(WEIR_BUILD_PROGRAMS)
  file(RELATIVE_PATH weir_lib_from_bin /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR})
  set_target_properties(weir_tool PROPERTIES INSTALL_RPATH $ORIGIN/${weir_lib_from_bin})
  install(TARGETS weir_tool)
endif()
install(FILES ${weir_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The package finds Weir's dependencies just as the build does, but only as insistently as it is asked to.
file(READ ${weir_SOURCE_DIR}/third_party/dependencies.cmake weir_find_dependencies)
string(REGEX REPLACE "find_package\\(([^)]*) REQUIRED" "find_dependency(\\1"
       weir_find_dependencies "${weir_find_dependencies}")
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/weir-config.cmake.in weir-config.cmake
                              INSTALL_DESTINATION ${weir_package_dir} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${weir_BINARY_DIR}/weir-config.cmake ${weir_BINARY_DIR}/weir-config-version.cmake
        DESTINATION ${weir_package_dir})

if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/packages.cmake)
endif()
