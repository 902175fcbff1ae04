// The application that the fault runner runs. It assembles a shop's transactions and writes:
//
//     PREFIX_receipts  a line for each transaction, summed over its chunks in a store
//     PREFIX_ledger    a running balance for each account, behind a repartition
//     PREFIX_alerts    the fraud rule's verdicts, from consistent tables
//
// trade.cc has the SQL that says what each must hold.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <weir/debezium.h>
#include <weir/program.h>

#include "examples/fraud/fraud.h"

namespace {

using std::to_string;
using Totals = weir::KeyValueStore<std::string, std::int64_t>;

constexpr Totals kFingerprints{"fingerprints"};
constexpr Totals kBalances{"account-balances"};
constexpr std::int64_t kAccounts = 32;

class WriteReceipts
    : public weir::Processor<std::string, weir::TransactionChunk, std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const InputRecord& record) override {
    const weir::TransactionChunk& chunk = *record.value;
    if (chunk.is_snapshot()) return;
    std::int64_t rows = chunk.preceding;
    std::int64_t fingerprint = fingerprints_.get(chunk.id).value_or(0);
    for (const weir::Change& change : chunk.changes) {
      fingerprint += ++rows * change.key.get<std::int64_t>("id");
    }
    if (!chunk.last) return fingerprints_.put(chunk.id, fingerprint);
    fingerprints_.erase(chunk.id);
    const std::string key = "shop";
    const std::string receipt = chunk.id + "," + to_string(rows) + "/" + to_string(fingerprint);
    forward(record.with(&key, &receipt));
  }

 private:
  Totals::Handle fingerprints_ = store(kFingerprints);
};

/// For each change of an item: its account, and "TRANSACTION/PLACE,QUANTITY".
std::vector<weir::KeyValue<std::string, std::string>> postings(
    const weir::TransactionChunk& chunk) {
  std::vector<weir::KeyValue<std::string, std::string>> all;
  std::int64_t place = chunk.preceding;
  for (const weir::Change& change : chunk.changes) {
    ++place;
    if (change.table != "public.order_items") continue;
    const auto quantity = change.after.empty() ? -1 : change.after.get<std::int64_t>("quantity");
    all.push_back({to_string(change.key.get<std::int64_t>("id") % kAccounts),
                   chunk.id + "/" + to_string(place) + "," + to_string(quantity)});
  }
  return all;
}

class KeepBalances : public weir::Processor<std::string, std::string> {
 public:
  using Processor::Processor;

  void process(const InputRecord& record) override {
    const std::size_t amount_at = record.value->find(',') + 1;
    const std::int64_t balance =
        balances_.get(*record.key).value_or(0) + std::stoll(record.value->substr(amount_at));
    balances_.put(*record.key, balance);
    const std::string line = record.value->substr(0, amount_at) + to_string(balance);
    forward(record.with(record.key, &line));
  }

 private:
  Totals::Handle balances_ = store(kBalances);
};

}  // namespace

int main(int argc, char** argv) {
  fraud::Settings shop{.tables = {.partitions = 2}};
  const auto topology = [&](std::span<const weir::TopicInfo> /*topics*/) {
    const std::string receipts = shop.prefix + "_receipts";
    const std::string ledger = shop.prefix + "_ledger";
    shop.output = shop.prefix + "_alerts";
    weir::Builder builder;
    // The chunks are small, and so is the memory of finished transactions, so that a light load
    // reaches both limits.
    const auto transactions = weir::Debezium(builder, shop.source())
                                  .transactions("txns", {.chunk_rows = 16, .remembered = 500});
    transactions.process<WriteReceipts>({.stores = {kFingerprints}}).to({receipts});
    transactions.flat_map(postings)
        .repartition("by-account", {.partitions = 3})
        .process<KeepBalances>({.stores = {kBalances}})
        .to({ledger});
    fraud::on_consistent_tables(transactions, shop);
    return builder.build();
  };
  return weir::run(argc, argv,
                   {.topology = topology,
                    .flags = {{"--prefix", &shop.prefix, "The connector's topic.prefix"}}});
}
