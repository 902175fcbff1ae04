weir_proto(weir_control_proto control.proto)

weir_library(weir_placement
  SOURCES
    balance.cc
    census.cc
    control_channel.cc
    control_record.cc
    coordinator.cc
    membership.cc
    planner.cc
    quotas.cc
    standbys.cc
    versions.cc
  LINKS weir_control_proto fmt::fmt)
