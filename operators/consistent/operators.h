// The operators of consistent tables. The DSL wires them, with a repartition at each "|":
//
//     a table        transactions - feed | source table
//     an aggregate   rows - shuffle | aggregate
//     a foreign key  rows - shuffle | foreign-key join - shuffle | gather
//     one to many    children - shuffle | family join
//
// Between them run Deltas. A repartition carries Parcels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <weir/detail/relation.h>
#include <weir/graph.h>

namespace weir::consistent {

/// What an operator that keeps state is called.
struct Naming {
  std::string label;
  std::string store;
  std::size_t rows_per_call = 0;
};

OperatorSpec feed(const std::string& label, detail::RowSource source);
OperatorSpec source_table(const Naming& naming);
/// Its output needs gathering.
OperatorSpec keyless_table(const Naming& naming);
OperatorSpec convert(const std::string& label, detail::RowMapper mapper);

/// What becomes of a row for which `route_of` gives no key.
enum class Unrouted : std::uint8_t { kDrop, kOrphan };

/// With no `route_of`, each row goes to its own key.
OperatorSpec shuffle(const std::string& label, detail::RowMapper route_of, Unrouted unrouted);
/// Sends each group's total in place of its rows.
OperatorSpec shuffle_totals(const std::string& label, detail::RowMapper group_of,
                            detail::Aggregation::Make make);
OperatorSpec aggregate(const Naming& naming, const detail::Aggregation& aggregation);
OperatorSpec gather(const Naming& naming);

/// Its inputs are the parents' Deltas, and then the children's: Parcels if `joining` has a
/// `key_of`, and otherwise the Deltas of a table of the same key.
OperatorSpec family_join(const Naming& naming, const detail::Joining& joining);
/// Its inputs are the Deltas of the table referred to, and then the Parcels of those that refer.
/// Its output needs gathering.
OperatorSpec foreign_key_join(const Naming& naming, const detail::Joining& joining);

OperatorSpec versions(StoreSpec store, Duration history, detail::RowMapper encode,
                      std::size_t rows_per_call);

// These forward Record<Bytes, detail::Outcome>. `name` goes into the events' ids.
OperatorSpec changes(const std::string& name);
OperatorSpec transitions(const std::string& name, detail::RowMapper test);
OperatorSpec deadlines(const std::string& name, const Naming& naming, const detail::DueRule& rule);

}  // namespace weir::consistent
