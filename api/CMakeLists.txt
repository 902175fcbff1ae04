# What users link: weir::weir, and weir::testing in their tests.

weir_library(weir
  SOURCES
    app/application.cc
    app/capture.cc
    app/commands/commands.cc
    app/commands/connect.cc
    app/commands/doctor.cc
    app/commands/doctor_connector.cc
    app/commands/plan.cc
    app/commands/reports.cc
    app/commands/reset.cc
    app/commands/site.cc
    app/commands/survey.cc
    app/console_log.cc
    app/flags/config_file.cc
    app/flags/environment.cc
    app/flags/options.cc
    app/flags/readers.cc
    app/invocation.cc
    app/rehearsal.cc
    app/run.cc
    app/servers.cc
    app/setup.cc
    app/state_directory.cc
    app/stop_signals.cc
    app/tail.cc
    dsl/cdc_steps.cc
    dsl/consistent.cc
    dsl/debezium.cc
    dsl/describe.cc
    dsl/exits.cc
    dsl/graph.cc
    dsl/tables.cc
    dsl/wiring.cc
  LINKS
    weir_assembly
    weir_cdc_steps
    weir_consistent
    weir_engine
    weir_exits
    weir_log
    weir_operators
    weir_rows
    weir_state
    weir_stores
    weir_tables
    weir_windows
    absl::strings
    absl::time
    Boost::iostreams
    Boost::json
    CLI11::CLI11
    CURL::libcurl
    fmt::fmt
    spdlog::spdlog
    Threads::Threads
    tomlplusplus::tomlplusplus)
add_library(weir::weir ALIAS weir)

weir_library(weir_testing
  SOURCES
    testing/disk_audit.cc
    testing/driver.cc
    testing/fleet.cc
    testing/machine.cc
    testing/offset_audit.cc
    testing/saboteur.cc
    testing/solo.cc
  LINKS weir_engine weir_log weir_state fmt::fmt)
target_link_libraries(weir_testing PUBLIC weir)
add_library(weir::testing ALIAS weir_testing)
add_subdirectory(http)
