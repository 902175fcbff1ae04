// Does one of the jobs, as any program on Weir would: with weir::run and its defaults.
#include <weir/program.h>

#include "bench/versus/job.h"

int main(int argc, char** argv) {
  std::string name;
  std::string prefix;
  std::string results;
  const auto topology = [&](auto /*topics*/) -> weir::Result<weir::Topology> {
    for (const weir::bench::Match& match : weir::bench::matches()) {
      for (const weir::bench::Job& job : match.jobs) {
        if (job.name != name) continue;
        weir::Builder builder;
        job.topology(builder, prefix, results);
        return builder.build();
      }
    }
    return weir::Error{"there is no job '" + name + "'"};
  };
  return weir::run(argc, argv,
                   {.topology = topology,
                    .flags = {{"--job", &name, "Which job to do"},
                              {"--prefix", &prefix, "What its input topics' names start with"},
                              {"--results", &results, "Its output topic"}}});
}
