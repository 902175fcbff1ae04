weir_test(placement_test SUITE unit
  SOURCES balance_test.cc coordinator_test.cc membership_test.cc planner_test.cc
  LINKS weir_placement weir_log rapidcheck)
