add_subdirectory(api)
add_subdirectory(cdc)
add_subdirectory(compile)
add_subdirectory(docs)
add_subdirectory(engine)
add_subdirectory(log)
add_subdirectory(placement)
add_subdirectory(rows)
add_subdirectory(state)
add_subdirectory(steps)

add_test(NAME Readme.ShowsTheProgramThatIsCompiled
         COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/readme_test.cmake)
set_tests_properties(Readme.ShowsTheProgramThatIsCompiled PROPERTIES LABELS unit)
