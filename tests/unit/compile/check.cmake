# Compiles FILE, in which a comment "// error: WORDS" marks each mistake. Each must give those
# words, in one short error, and there must be no other.
set(most_lines_per_error 12)
if(COMPILER MATCHES "clang")
  set(most_lines_per_error 13) # It quotes the source at every step of an instantiation.
endif()

execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only -I${HEADERS} -x c++ ${FILE}
                ERROR_VARIABLE output)

file(STRINGS ${FILE} marks REGEX "// error: ")
foreach(mark IN LISTS marks)
  string(REGEX REPLACE ".*// error: " "" words "${mark}")
  string(FIND "${output}" "${words}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "no error says \"${words}\":\n${output}")
  endif()
endforeach()

string(REGEX MATCHALL ": error: " errors "${output}")
string(REGEX MATCHALL "\n" lines "${output}")
foreach(list marks errors lines)
  list(LENGTH ${list} ${list})
endforeach()
math(EXPR most_lines "${marks} * ${most_lines_per_error}")
if(marks EQUAL 0 OR NOT errors EQUAL marks OR lines GREATER most_lines)
  message(FATAL_ERROR "${marks} mistakes gave ${errors} errors in ${lines} lines:\n${output}")
endif()
