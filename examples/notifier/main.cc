#include <string>

#include <weir/program.h>

#include "examples/notifier/notifier.h"
#include "examples/notifier/webhook.h"

int main(int argc, char** argv) {
  notifier::Settings settings;
  std::string webhook;
  const auto topology = [&](auto /*topics*/) {
    weir::Builder builder;
    notifier::notify_of_new_orders(builder, settings);
    if (!webhook.empty()) notifier::post_notifications(builder, settings.output, webhook);
    return builder.build();
  };
  return weir::run(
      argc, argv,
      {.topology = topology,
       .description = "Writes one notification for each new order, with all its items.",
       .flags = {{"--prefix", &settings.prefix, "The connector's topic.prefix"},
                 {"--schema", &settings.schema, "Of the tables; on MySQL, their database"},
                 {"--output", &settings.output, "The topic to write to"},
                 {"--webhook", &webhook, "A URL to post each notification to, as well"}}});
}
