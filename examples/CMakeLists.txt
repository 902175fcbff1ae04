add_subdirectory(notifier)
