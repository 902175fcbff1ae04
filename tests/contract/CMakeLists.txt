# The suite is compiled once. The unit tests run its embedded half too, as that needs no broker.
add_library(log_contract OBJECT form.cc records_test.cc transactions_test.cc)
weir_own_code(log_contract)
target_link_libraries(log_contract PRIVATE weir_log GTest::gtest)

weir_test(log_contract_test SUITE contract
  SOURCES kafka_test.cc
  LINKS log_contract weir_live_support weir_log)
