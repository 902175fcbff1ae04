#include "api/testing/machine.h"

namespace weir::harness {

log::Outcome<> Machine::start(engine::Settings settings, log::EmbeddedOptions options) {
  settings.instance = name_;
  options.group = settings.names().group();
  log_ = world_.cluster.connect(std::move(options));
  auto opened =
      engine::Instance::open(world_.topology, std::move(settings), {*log_, *disk_, world_.clock});
  if (!opened) {
    log_.reset();
    return opened.error();
  }
  instance_ = *std::move(opened);
  watcher(instance_.get());
  return {};
}

Status Machine::stop() {
  for (engine::Actor* actor : actors()) {
    Status finished = engine::catching_fatal([&] { return actor->finish(); });
    if (!finished) return finished;
  }
  end_process();
  return engine::catching_fatal([&] {
    disk_->flush();
    return Status();
  });
}

void Machine::crash(std::uint64_t luck) {
  if (log_) log_->sever();
  end_process();
  disk_->crash(luck % (disk_->unflushed_batches() + 1));
}

void Machine::end_process() {
  watcher(nullptr);
  instance_.reset();
  log_.reset();
}

void Machine::replace_disk() {
  disk_ = state::make_memory_disk();
  name_ += '_';
}

std::vector<engine::Actor*> Machine::actors() {
  if (!instance_) return {};
  std::vector<engine::Actor*> actors = instance_->workers();
  for (engine::Actor* helper : instance_->helpers()) actors.push_back(helper);
  return actors;
}

}  // namespace weir::harness
