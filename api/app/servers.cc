#include "api/app/servers.h"

#include <utility>

namespace weir::app {

struct Servers::Parts {};

Result<std::unique_ptr<Servers>> Servers::start(engine::Instance& /*instance*/,
                                                const std::filesystem::path& /*stores*/) {
  auto parts = std::make_unique<Parts>();
  return std::unique_ptr<Servers>(new Servers(std::move(parts)));
}

Servers::Servers(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Servers::~Servers() = default;

void Servers::outlive(const Progress& /*last*/) {}

}  // namespace weir::app
