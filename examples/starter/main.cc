#include <weir/program.h>

#include "topology.h"

int main(int argc, char** argv) { return weir::run(argc, argv, notify_of_orders()); }
