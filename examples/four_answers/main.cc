#include <weir/program.h>

#include "examples/four_answers/answers.h"

int main(int argc, char** argv) {
  using enum four_answers::Answer;
  four_answers::Settings settings;
  std::int64_t grace_ms = settings.grace.count();
  const auto topology = [&](auto /*topics*/) {
    settings.grace = weir::Duration{grace_ms};
    return four_answers::topology(settings);
  };
  const weir::Choices answers = weir::one_of(
      &settings.answer,
      {{"grace", kGrace}, {"transactions", kTransactions}, {"cut", kCut}, {"outbox", kOutbox}});
  return weir::run(argc, argv,
                   {.topology = topology,
                    .description = "Publishes each order's total, in one of four ways.",
                    .flags = {{"--answer", answers, "How to keep half a transaction out"},
                              {"--grace-ms", &grace_ms, "How long the grace period is"},
                              {"--prefix", &settings.prefix, "The connector's topic.prefix"},
                              {"--output", &settings.output, "The topic to write totals to"}}});
}
