#pragma once

#include <cstddef>
#include <thread>

namespace weir::engine {

/// The resident memory of the whole process.
std::size_t resident_bytes();

/// Starts a thread that gives the heap's free pages back whenever the process nears `budget`.
/// glibc keeps what each thread has freed for that thread, which adds up to more than the budget
/// leaves for slack. Its settings are the program's, so they are left as they are.
std::jthread start_heap_trimmer(std::size_t budget);

}  // namespace weir::engine
