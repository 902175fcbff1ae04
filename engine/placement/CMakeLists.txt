weir_proto(weir_control_proto control.proto)

weir_library(weir_placement
  SOURCES control_channel.cc control_record.cc coordinator.cc membership.cc planner.cc quotas.cc
  LINKS weir_control_proto fmt::fmt)
