// Links only the query client. It connects when first used, so this needs no server.

#include <iostream>

#include <weir/query.h>

int main() {
  const auto client = weir::Queries::connect("7070");
  if (!client) std::cerr << client.error().message << '\n';
  return client ? 0 : 1;
}
