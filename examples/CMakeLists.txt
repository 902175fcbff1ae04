add_subdirectory(notifier)
add_subdirectory(outbox)
add_subdirectory(replica)
