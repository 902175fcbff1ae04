// The program of docs/tutorial.md: how much money each owner has, over all their accounts.
#include <weir/consistent_table.h>
#include <weir/debezium.h>
#include <weir/program.h>

using weir::Decimal;
using weir::Row;
using Id = std::int64_t;

constexpr weir::ConsistentStore<Id, Row> kWealth{.name = "wealth", .queryable = true};

int main(int argc, char** argv) {
  weir::Builder builder;
  const weir::Debezium database(builder,
                                {.prefix = "bank", .tables = {"public.owners", "public.accounts"}});
  const weir::ConsistentTables bank(database.transactions("transactions"));

  const auto totals =
      bank.table<Id>("accounts", "public.accounts")
          .group_by("by-owner", [](const Row& account) { return account.get<Id>("owner_id"); })
          .sum([](const Row& account) { return account.get<Decimal>("balance"); });

  bank.table<Id>("owners", "public.owners")
      .join("with-total", totals,
            [](const Row& owner, const Decimal& total) {
              return Row().set("name", owner["name"]).set("total", total);
            })
      .materialize(kWealth);

  return weir::run(argc, argv, builder.build());
}
