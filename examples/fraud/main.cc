#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include <weir/program.h>

#include "examples/fraud/fraud.h"

namespace {

/// The schema, or on MySQL the database, whose orders the connector has written.
std::string schema_in(std::span<const weir::TopicInfo> topics, const std::string& prefix) {
  const auto connector = weir::Debezium::discover(topics, prefix);
  for (const std::string& table : connector ? connector->tables : std::vector<std::string>()) {
    if (table.ends_with(".orders")) return table.substr(0, table.rfind('.'));
  }
  return "public";
}

void print_alert(const weir::Origin& /*origin*/, const weir::RawRecord& record) {
  (void)std::puts(std::string(record.value.value_or("")).c_str());
}

}  // namespace

int main(int argc, char** argv) {
  fraud::Settings settings{.schema = ""};
  bool naive = false;
  const auto topology = [&](std::span<const weir::TopicInfo> topics) {
    if (settings.schema.empty()) settings.schema = schema_in(topics, settings.prefix);
    weir::Builder builder;
    const weir::Debezium shop(builder, settings.source());
    if (naive) {
      fraud::on_ordinary_tables(shop.changes(), settings);
    } else {
      fraud::on_consistent_tables(shop.transactions("transactions"), settings);
    }
    return builder.build();
  };
  return weir::run(
      argc, argv,
      {.topology = topology,
       .description = "Flags orders whose total differs from their items or their payments.",
       .flags = {{"--naive", &naive,
                  "Run the rule on ordinary tables, which see half transactions"},
                 {"--prefix", &settings.prefix, "The connector's topic.prefix"},
                 {"--schema", &settings.schema, "Of the tables; by default, the one with orders"},
                 {"--output", &settings.output, "The topic to write alerts to"}},
       .print = print_alert});
}
