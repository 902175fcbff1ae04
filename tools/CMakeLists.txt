# Apart from the command, so that tests can run it on the embedded log.
weir_library(weir_letter_box
  SOURCES letter.cc letter_box.cc topic_extent.cc
  LINKS weir_engine weir_log absl::strings fmt::fmt)

weir_program(weir_tool
  SOURCES main.cc assemble.cc dead_letters.cc kafka_command.cc outbox.cc query.cc query_output.cc
          set_aside.cc status.cc
  LINKS weir::query weir::weir weir_letter_box weir_log weir_query_messages weir_query_service
        absl::strings absl::time Boost::headers Boost::json CLI11::CLI11 CURL::libcurl fmt::fmt)
set_target_properties(weir_tool PROPERTIES OUTPUT_NAME weir)
