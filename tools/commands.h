// The subcommands of `weir`. Each is a main() whose argv[0] is its own name.
#pragma once

namespace weir::tools {

int assemble(int argc, const char* const* argv);
int dead_letters(int argc, const char* const* argv);
int load(int argc, const char* const* argv);
int outbox(int argc, const char* const* argv);
int query_stores(int argc, const char* const* argv);
int reconcile(int argc, const char* const* argv);
int set_aside(int argc, const char* const* argv);
int show_status(int argc, const char* const* argv);

}  // namespace weir::tools
