#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/testing/world.h"
#include "engine/instance.h"
#include "state/disk.h"

namespace weir::harness {

/// A disk in memory, and the process that may be running on it.
class Machine {
 public:
  Machine(World& world, std::string name) : world_(world), name_(std::move(name)) {}

  /// The instance's id and the group are filled in. After a failure, nothing is running.
  log::Outcome<> start(engine::Settings settings, log::EmbeddedOptions options);
  /// As on SIGTERM.
  Status stop();
  /// As on a power cut. `luck` decides how much of what was not flushed is still there.
  void crash(std::uint64_t luck);
  /// For a machine that is not running. The new disk brings a new instance id.
  void replace_disk();

  /// Told of each instance that has started, and with null before it ends.
  std::function<void(engine::Instance*)> watcher = [](engine::Instance* /*instance*/) {};

  const std::string& name() const { return name_; }
  state::MemoryDisk& disk() { return *disk_; }
  // These are null or empty unless it is running or starting.
  log::EmbeddedLog* log() { return log_.get(); }
  engine::Instance* instance() { return instance_.get(); }
  /// In the order in which they are finished.
  std::vector<engine::Actor*> actors();

 private:
  void end_process();

  World& world_;
  std::string name_;
  std::unique_ptr<state::MemoryDisk> disk_ = state::make_memory_disk();
  std::unique_ptr<log::EmbeddedLog> log_;
  std::unique_ptr<engine::Instance> instance_;
};

}  // namespace weir::harness
