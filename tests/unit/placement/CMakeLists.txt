weir_test(placement_test SUITE unit
  SOURCES coordinator_test.cc membership_test.cc planner_test.cc
  LINKS weir_placement weir_log rapidcheck)
