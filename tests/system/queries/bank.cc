// What the Python client reads: a table of accounts, their totals by branch, and a plain copy.

#include <cstdint>
#include <span>
#include <string>

#include <weir/builder.h>
#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/program.h>

namespace {

constexpr weir::ConsistentStore<std::int64_t, weir::Row> kAccounts{.name = "accounts",
                                                                   .queryable = true};
constexpr weir::ConsistentStore<std::int64_t, std::int64_t> kBranches{.name = "branches",
                                                                      .queryable = true};
constexpr weir::KeyValueStore<std::int64_t, std::int64_t> kPlain{.name = "plain",
                                                                 .queryable = true};

}  // namespace

int main(int argc, char** argv) {
  std::string prefix;
  const auto topology = [&](std::span<const weir::TopicInfo> /*topics*/) {
    const auto branch = [](const weir::Row& row) { return row.get<std::int64_t>("branch"); };
    const auto balance = [](const weir::Row& row) { return row.get<std::int64_t>("balance"); };
    weir::Builder builder;
    const weir::Debezium source(builder, {.prefix = prefix, .tables = {"public.accounts"}});
    const auto accounts = weir::ConsistentTables(source.transactions("txns"), {.partitions = 3})
                              .table<std::int64_t>("rows", "public.accounts")
                              .materialize(kAccounts);
    accounts.group_by("by-branch", branch).sum(kBranches, balance);
    accounts.map(balance).relax(kPlain);
    return builder.build();
  };
  return weir::run(
      argc, argv, {.topology = topology, .flags = {{"--prefix", &prefix, "Starts topics' names"}}});
}
