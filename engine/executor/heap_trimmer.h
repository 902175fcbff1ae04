#pragma once

#include <cstddef>
#include <thread>

namespace weir::engine {

/// The resident memory of the whole process.
std::size_t resident_bytes();

/// The resident size that calls for a trim. Only growth does, so a program that holds much of its
/// own pays nothing. The nearer the budget, the less it takes, unless that is out of reach anyway.
std::size_t next_trim_at(std::size_t least_since_trim, std::size_t budget);

/// Starts a thread that gives the heap's free pages back whenever the process nears `budget`.
/// glibc keeps what each thread has freed for that thread, which adds up to more than the budget
/// leaves for slack. Its settings are the program's, so they are left as they are.
std::jthread start_heap_trimmer(std::size_t budget);

}  // namespace weir::engine
