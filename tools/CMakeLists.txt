weir_program(weir_tool
  SOURCES main.cc assemble.cc outbox.cc set_aside.cc
  LINKS weir::weir weir_log absl::strings CLI11::CLI11 fmt::fmt)
set_target_properties(weir_tool PROPERTIES OUTPUT_NAME weir)
