weir_program(weir_tool
  SOURCES main.cc assemble.cc set_aside.cc
  LINKS weir::weir weir_log CLI11::CLI11 fmt::fmt)
set_target_properties(weir_tool PROPERTIES OUTPUT_NAME weir)
