// Sends each row of an outbox table to outbox.event.<aggregatetype>: once, and in commit order.
#include <span>
#include <string>

#include <weir/outbox.h>
#include <weir/program.h>

int main(int argc, char** argv) {
  std::string prefix = "shop";
  std::string table = "public.outbox";
  std::string key = "aggregateid";

  const auto topology = [&](std::span<const weir::TopicInfo> topics) {
    weir::Builder builder;
    weir::route_outbox(
        builder, {.prefix = prefix}, topics, "outbox",
        {.table = table,
         .router = {{"table.field.event.key", key},
                    {"table.fields.additional.placement", "type:header:eventType"}}});
    return builder.build();
  };
  return weir::run(argc, argv,
                   {.topology = topology,
                    .description = "Routes the events of an outbox table to their topics.",
                    .flags = {{"--prefix", &prefix, "The connector's topic.prefix"},
                              {"--table", &table, "The outbox table"},
                              {"--key", &key, "The column whose events are kept in order"}}});
}
