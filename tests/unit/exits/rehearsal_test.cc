#include <array>

#include <weir/debezium.h>
#include <weir/effect.h>
#include <weir/program.h>

#include "tests/unit/api/helpers.h"
#include "tests/unit/exits/model_target.h"

namespace weir::test {
namespace {

TEST(Rehearsal, TouchesTheOutsideWorldOnlyIfAsked) {
  for (const bool asked : {false, true}) {
    ModelTarget target;
    int calls = 0;
    Builder builder;
    const auto chunks = Debezium(builder, {.prefix = "shop"}).transactions("txns");
    to_sink(chunks, "model", target.factory(), {.in_rehearsals = asked});
    effect(chunks, "call", [&](const TransactionChunk&, const Attempt&) { ++calls; },
           {.in_rehearsals = asked});

    const std::array argv{"rehearsal", "--capture", WEIR_CAPTURES "/pg-edges.jsonl.zst"};
    testing::internal::CaptureStderr();
    EXPECT_EQ(run(argv.size(), argv.data(), builder.build()), 0);
    const std::string log = testing::internal::GetCapturedStderr();
    // The capture holds a snapshot and twelve transactions.
    EXPECT_EQ(calls, asked ? 12 : 0);
    EXPECT_EQ(target.log.size(), asked ? 13U : 0U);
    EXPECT_EQ(target.sessions, asked ? 1 : 0);
    EXPECT_EQ(static_cast<bool>(mentions(log, {"no call is made", "target is left alone"})), !asked)
        << log;
  }
}

}  // namespace
}  // namespace weir::test
