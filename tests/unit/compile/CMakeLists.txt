# Each *.wrong file holds mistakes that users make, and must fail to compile in plain words.
file(GLOB files CONFIGURE_DEPENDS *.wrong)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME MustNotCompile.${name}
           COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_CXX_COMPILER} -DFILE=${file}
                   -DHEADERS=${weir_SOURCE_DIR}/api/include -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
  set_tests_properties(MustNotCompile.${name} PROPERTIES LABELS unit)
endforeach()
