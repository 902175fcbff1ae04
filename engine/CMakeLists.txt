add_subdirectory(log)
add_subdirectory(placement)

weir_proto(weir_engine_formats formats.proto)
weir_proto(weir_mark_format cut/mark.proto)

weir_library(weir_engine
  SOURCES
    cut/board.cc
    cut/lanes.cc
    cut/mark.cc
    cut/report.cc
    cut/timelines.cc
    cut/watcher.cc
    deploy/catalog.cc
    deploy/layout.cc
    deploy/manifest.cc
    deploy/own_topics.cc
    deploy/provision.cc
    deploy/reading.cc
    deploy/stored_type.cc
    deploy/upgrade.cc
    dispatcher.cc
    executor/heap_trimmer.cc
    executor/stepper.cc
    executor/threads.cc
    housekeeper.cc
    instance.cc
    restore/fetched_writes.cc
    restore/follower.cc
    restore/global_copy.cc
    restore/job.cc
    restore/replay.cc
    restore/restorer.cc
    restore/sweeper.cc
    serving/key_journal.cc
    serving/served_state.cc
    serving/served_task.cc
    serving/surveyor.cc
    task/bad_records.cc
    task/input_note.cc
    task/inputs.cc
    task/jobs.cc
    task/outputs.cc
    task/repartition.cc
    task/step.cc
    task/task.cc
    task/timers.cc
    worker/transactor.cc
    worker/vitals.cc
    worker/worker.cc
    worker/write_behind.cc
  LINKS weir_engine_formats weir_log weir_mark_format weir_placement weir_state absl::strings Boost::headers Boost::json fmt::fmt
        Threads::Threads)
