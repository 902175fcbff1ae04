#include "engine/executor/heap_trimmer.h"

#include <algorithm>
#include <fstream>
#include <malloc.h>
#include <pthread.h>
#include <stop_token>
#include <unistd.h>
#include <utility>

#include "engine/actor.h"

namespace weir::engine {
namespace {

constexpr Duration kPause{100};
constexpr Duration kPauseWhenStill{500};

void trim_until(const std::stop_token& stop, std::size_t budget) {
  pthread_setname_np(pthread_self(), "weir-trimmer");
  Bell bell;
  const std::stop_callback wake(stop, bell.ringer());
  std::size_t least_since_trim = 0;
  std::size_t resident = 0;
  for (Duration pause{}; !stop.stop_requested(); bell.sleep(pause)) {
    const std::size_t before = std::exchange(resident, resident_bytes());
    pause = resident == before ? kPauseWhenStill : kPause;
    least_since_trim = std::min(least_since_trim, resident);
    if (resident < next_trim_at(least_since_trim, budget)) continue;
    malloc_trim(0);
    least_since_trim = resident_bytes();
  }
}

}  // namespace

std::size_t resident_bytes() {
  std::size_t mapped_pages = 0;
  std::size_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t next_trim_at(std::size_t least_since_trim, std::size_t budget) {
  if (least_since_trim >= budget) return least_since_trim + (budget / 16);
  const std::size_t growth = std::max((budget - least_since_trim) / 4, budget / 64);
  return std::max(budget / 4 * 3, least_since_trim + growth);
}

std::jthread start_heap_trimmer(std::size_t budget) { return std::jthread(trim_until, budget); }

}  // namespace weir::engine
