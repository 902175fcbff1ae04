// Usage: record_release FOLDER
// Saves a deployment of this build that was stopped in mid-flow, for later builds to take up.
#include <exception>
#include <iostream>

#include "tests/release/deployment.h"

namespace {

// It stops where every repartition has records waiting, so that later builds have to read them.
bool record(const char* folder) {
  for (int steps = 340; steps < 1000; ++steps) {
    weir::test::Deployment deployment;
    deployment.run(steps);
    if (!deployment.drained_repartitions().empty()) continue;
    deployment.save(folder);
    return true;
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc == 2 && record(argv[1])) return 0;
    std::cerr << (argc == 2 ? "no stop leaves records in every repartition; try other steps\n"
                            : "usage: record_release FOLDER\n");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  return 1;
}
