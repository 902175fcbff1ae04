# The program that the README shows has to be the one that the tests compile and run.
file(READ ${CMAKE_CURRENT_LIST_DIR}/../../README.md readme)
file(READ ${CMAKE_CURRENT_LIST_DIR}/../../examples/notifier/minimal.cc program)
string(FIND "${readme}" "```cpp\n${program}```" found)
if(found EQUAL -1)
  message(FATAL_ERROR "README.md does not show examples/notifier/minimal.cc; copy it in again")
endif()
