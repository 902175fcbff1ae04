#include <fstream>
#include <string>

#include <weir/describe.h>

#include "tests/support/child.h"
#include "tests/unit/api/helpers.h"

namespace weir::test {
namespace {

Topology two_stages(const std::string& label) {
  Builder builder;
  const auto parts =
      builder.stream(Topic<Bytes, Bytes>{"in"}).branch([](Bytes value) { return value.empty(); });
  parts.matching.to({"empty"});
  parts.rest.key_by("moved", [](Bytes value) { return value; })
      .then<Bytes, Bytes>({.label = label,
                           .make = [](Context&) { return nullptr; },
                           .stores = {"seen"},
                           .global_topics = {"rates"}},
                          Where::current());
  return *builder.build();
}

TEST(Describe, ListsEachStageAndWhatFeedsEachStep) {
  std::string text = describe(two_stages("mine"));
  EXPECT_TRUE(mentions(text, {"0: read in (describe_test.cc:"}));
  for (std::size_t at = 0; (at = text.find(" (")) != std::string::npos;)
    text.erase(at, text.find('\n', at) - at);
  EXPECT_EQ(text,
            "stage in: one task for each partition\n"
            "  0: read in\n"
            "  1: branch; from 0\n"
            "  2: to empty; from 1\n"
            "  3: with_key; from 1.1\n"
            "stage by:moved: one task for each partition\n"
            "  4: repartition moved; from 3\n"
            "  5: mine; from 4; keeps seen; looks up rates\n");
}

TEST(Describe, GraphvizDrawsItAndALabelStaysText) {
  const live::ScratchDir scratch;
  const std::string file = scratch.path() + "/topology.dot";
  std::ofstream(file) << to_graphviz(two_stages("a \"];} \\N <b>"));
  live::Child dot({"/usr/bin/env", "dot", "-Tsvg", file});
  ASSERT_EQ(dot.wait(), 0) << dot.errors();
  EXPECT_TRUE(mentions(
      dot.output(),
      {">a &quot;];} \\N &lt;b&gt;<", "<title>3&#45;&gt;4<", "<title>5&#45;&gt;store seen<",
       "<title>global rates&#45;&gt;5<", "<title>2&#45;&gt;topic empty<"}));
}

}  // namespace
}  // namespace weir::test
