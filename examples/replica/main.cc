// Keeps a second PostgreSQL database equal to the first, as of one of its commits.
#include <string>
#include <vector>

#include <weir/debezium.h>
#include <weir/postgres.h>
#include <weir/program.h>

int main(int argc, char** argv) {
  weir::DebeziumOptions source{.prefix = "shop"};
  weir::PostgresOptions target{.connection = "dbname=replica"};
  weir::TransactionalSinkOptions options;

  const auto topology = [&](auto /*topics*/) {
    weir::Builder builder;
    const weir::Debezium database(builder, source);
    weir::to_postgres(database.transactions("transactions"), "replica", target, options);
    return builder.build();
  };
  return weir::run(
      argc, argv,
      {.topology = topology,
       .description = "Applies each transaction to a PostgreSQL replica: whole, once and in order.",
       .flags = {
           {"--prefix", &source.prefix, "The connector's topic.prefix"},
           {"--tables", &source.tables, "The tables to replicate; all of them unless given"},
           {"--target", &target.connection, "A libpq connection string; see also PGPASSWORD"},
           {"--target-schema", &target.schema, "The schema to write to; else each table's own"},
           {"--allow-gaps", &options.allow_gaps, "Go on if the target has missed transactions"},
           {"--write-target", &options.in_rehearsals, "Write under --capture or --dry-run too"}}});
}
