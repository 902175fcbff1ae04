add_subdirectory(notifier)
add_subdirectory(outbox)
