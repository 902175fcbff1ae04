# Installs the libraries, the public headers, the `weir` tool and the package for find_package(weir).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(weir_package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)

# The libraries are static by default, so a program needs the internal ones too.
function(weir_install_libraries folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "_LIBRARY$")
      string(REGEX REPLACE "^weir_" "" exported ${target})
      set_target_properties(${target} PROPERTIES EXPORT_NAME ${exported})
      install(TARGETS ${target} EXPORT weir FILE_SET HEADERS)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    weir_install_libraries(${child})
  endforeach()
endfunction()

foreach(folder api/include state operators engine api api/query api/grpc)
  weir_install_libraries(${weir_SOURCE_DIR}/${folder})
endforeach()

if(WEIR_BUILD_PROGRAMS)
  install(TARGETS weir_tool)
endif()

# The package finds Weir's dependencies just as the build does, but only as insistently as it is asked to.
file(READ ${weir_SOURCE_DIR}/third_party/dependencies.cmake weir_find_dependencies)
string(REGEX REPLACE "find_package\\(([^)]*) REQUIRED" "find_dependency(\\1"
       weir_find_dependencies "${weir_find_dependencies}")
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/weir-config.cmake.in weir-config.cmake
                              INSTALL_DESTINATION ${weir_package_dir} NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)

install(EXPORT weir NAMESPACE weir:: FILE weir-targets.cmake DESTINATION ${weir_package_dir})
install(FILES ${weir_BINARY_DIR}/weir-config.cmake ${weir_BINARY_DIR}/weir-config-version.cmake
        DESTINATION ${weir_package_dir})
