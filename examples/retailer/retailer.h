// From a retailer's orders in MySQL to one revenue number that can be trusted. docs/retailer.md
// walks through it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <weir/builder.h>
#include <weir/latest.h>

namespace retailer {

enum class Source : std::uint8_t {
  kDebezium,      ///< Changes as they come. It needs no transaction markers.
  kTransactions,  ///< Debezium's whole transactions, so that revenue can be reconciled.
  kDatastream,
};

/// Topics that are left empty are not written or read.
struct Settings {
  Source source = Source::kDebezium;
  std::string prefix = "shop";  ///< The connector's, or Datastream's topic.
  std::string backfill_topic{};
  std::string table = "shop.orders";
  weir::LatestOptions latest{};
  bool change_fields = false;

  std::string revenue = "retailer.revenue";
  std::string current = "retailer.orders";
  std::string raw = "retailer.orders-raw";
  std::string commits = "retailer.orders-commits";  ///< Only with whole transactions.
  std::string appended = "retailer.appended";

  std::string carts{};  ///< Bigtable's change stream.
  std::string stores = "retailer.stores";
  std::string cart_facts = "retailer.cart-facts";
};

/// The store of revenue by day. Each value is like
/// {"day":"2026-03-01","rows":97,"amount":"5069.71"}.
inline constexpr std::string_view kRevenue = "revenue";

/// Wires all that `settings` ask for.
weir::Result<weir::Topology> pipeline(const Settings& settings);

void join_carts(weir::Builder& builder, const weir::LatestRows& lines, const Settings& settings);

}  // namespace retailer
