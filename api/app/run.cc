#include <algorithm>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include <weir/application.h>
#include <weir/program.h>

#include "api/app/commands/commands.h"
#include "api/app/invocation.h"
#include "api/app/rehearsal.h"
#include "api/app/reporter.h"
#include "api/app/setup.h"
#include "api/app/stop_signals.h"
#include "engine/actor.h"

namespace weir {
namespace {

Status serve(const Program& program, const app::Invocation& asked) {
  const Result<std::vector<TopicInfo>> topics = app::list_topics(asked.config);
  if (!topics) return topics.error();
  const Result<Topology> topology = program.topology(*topics);
  if (!topology) return topology.error();

  const app::StopSignals signals;
  Result<Application> application = Application::start(*topology, asked.config);
  if (!application) return application.error();

  engine::Bell bell;
  const std::stop_callback wake(signals.token(), bell.ringer());
  app::Reporter reporter(asked.config.log);
  while (!signals.token().stop_requested() && application->progress().phase != Phase::kFailed) {
    if (asked.exit_at_end && application->caught_up()) break;
    reporter.tick([&] { return application->progress(); });
    bell.sleep(Duration{asked.exit_at_end ? 100 : 500});
  }
  application->request_stop();
  return application->wait();
}

Status carry_out(const Program& program, const app::Invocation& asked) {
  if (asked.command != app::Command::kRun) return app::run_command(program, asked);
  if (asked.dry_run || !asked.capture.empty()) return app::rehearse(program, asked);
  return serve(program, asked);
}

/// The program with its name and its application's id filled in.
Program named(Program program, const char* executable) {
  if (program.name.empty()) program.name = std::filesystem::path(executable).filename();
  if (program.defaults.app_id.empty()) {
    program.defaults.app_id = program.name;
    std::ranges::replace(program.defaults.app_id, ' ', '-');
  }
  return program;
}

}  // namespace

int run(int argc, const char* const* argv, const Program& program) {
  const Program self = named(program, argc > 0 ? *argv : "weir");
  Result<app::Invocation, app::ExitCode> asked = app::parse_flags(argc, argv, self);
  if (!asked) return asked.error().value;

  const auto fail = [&](const Error& error, int code) {
    fmt::print(stderr, "{}: {}\n", self.name, error.message);
    return code;
  };
  Result<Config> config = app::complete(asked->config);
  if (!config) return fail(config.error(), 2);
  asked->config = *std::move(config);

  const Status outcome = engine::catching_fatal([&] { return carry_out(self, *asked); });
  return outcome ? 0 : fail(outcome.error(), 1);
}

int run(int argc, const char* const* argv, const Result<Topology>& topology) {
  return run(argc, argv, Program{.topology = [&](auto /*topics*/) { return topology; }});
}

}  // namespace weir
