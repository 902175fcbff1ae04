# Apart from the command, so that tests can run it on the embedded log.
weir_library(weir_letter_box
  SOURCES letter.cc letter_box.cc topic_extent.cc
  LINKS weir_engine weir_log absl::strings fmt::fmt)

weir_library(weir_loader
  SOURCES load/avro_file.cc load/event_file.cc load/ledger.cc load/loader.cc load/record_file.cc
  LINKS weir_google weir_letter_box weir_log weir_rows absl::strings Boost::iostreams fmt::fmt)

pkg_check_modules(libmariadb REQUIRED IMPORTED_TARGET libmariadb)
weir_library(weir_reconcile
  SOURCES reconcile/mysql.cc reconcile/postgres.cc reconcile/snapshot.cc reconcile/tally.cc
  LINKS weir_postgres weir_rows absl::strings CURL::libcurl fmt::fmt PkgConfig::libmariadb)

weir_program(weir_tool
  SOURCES main.cc assemble.cc dead_letters.cc kafka_command.cc load/command.cc outbox.cc query.cc
          query_output.cc reconcile/command.cc set_aside.cc status.cc
  LINKS weir::query weir::weir weir_letter_box weir_loader weir_log weir_query_messages
        weir_query_service weir_reconcile
        absl::strings absl::time Boost::headers Boost::json CLI11::CLI11 CURL::libcurl fmt::fmt)
set_target_properties(weir_tool PROPERTIES OUTPUT_NAME weir)
