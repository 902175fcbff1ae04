add_subdirectory(rows)
add_subdirectory(assembly)
