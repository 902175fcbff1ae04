add_subdirectory(notifier)
add_subdirectory(outbox)
add_subdirectory(replica)
add_subdirectory(windowed_join)
