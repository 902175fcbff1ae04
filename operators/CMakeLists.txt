add_subdirectory(cdc)
