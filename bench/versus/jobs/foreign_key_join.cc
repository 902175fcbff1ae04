// Joins a table of 500,000 invoices to one of 50,000 customers. One event in twenty changes a
// customer, and the others change an invoice, which then has another customer.
#include <map>

#include <fmt/core.h>

#include <weir/row.h>
#include <weir/table.h>

#include "bench/versus/job.h"

namespace weir::bench {
namespace {

bool changes_customer(std::int64_t index) { return index % 20 == 0; }

std::string customer_in(std::int64_t index) {
  return fmt::format("customer-{}", draw(index, 0, 50'000));
}

Event invoice_or_customer(std::int64_t index) {
  if (changes_customer(index)) {
    return {"customers", customer_in(index),
            fmt::format(R"({{"city":"city-{}","tier":{}}})", draw(index, 1, 1000), index)};
  }
  return {"invoices", fmt::format("invoice-{}", draw(index, 1, 500'000)),
          fmt::format(R"({{"customer":"{}","cents":{},"status":"sent"}})", customer_in(index),
                      draw(index, 2, 100'000))};
}

std::string addressed(const std::string& invoice, const std::string& customer) {
  return '[' + invoice + ',' + customer + ']';
}

void join_customers(Builder& builder, const std::string& prefix, const std::string& output) {
  using Texts = Topic<std::string, std::string>;
  const auto customer_of = [](const std::string& invoice) {
    return Row::from_json(invoice).get<std::string>("customer");
  };
  builder.table(Texts{prefix + ".invoices"}, {"invoices"})
      .join_by("addressed", builder.table(Texts{prefix + ".customers"}, {"customers"}), customer_of,
               &addressed)
      .to({output});
}

void model_invoices(std::int64_t events, Tally& tally) {
  std::map<std::string, std::string> customers;
  std::map<std::string, std::int64_t> last_change;
  for (std::int64_t index = 0; index < events; ++index) {
    const Event event = invoice_or_customer(index);
    if (changes_customer(index)) {
      customers[event.key] = event.value;
    } else {
      last_change[event.key] = index;
    }
  }
  for (const auto& [invoice, index] : last_change) {
    const auto customer = customers.find(customer_in(index));
    if (customer == customers.end()) continue;
    tally.add(invoice, addressed(invoice_or_customer(index).value, customer->second));
  }
}

}  // namespace

Job foreign_key_join() {
  return {.name = "foreign_key_join",
          .events = 1'000'000,
          .quick_events = 200'000,
          .source = source_of({"invoices", "customers"}, invoice_or_customer),
          .topology = join_customers,
          .kind = Tally::Kind::kTable,
          .model = model_invoices};
}

}  // namespace weir::bench
