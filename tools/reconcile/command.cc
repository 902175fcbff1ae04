// `weir reconcile`: compares counts and exact sums between a database's table and a store.
#include <cstdio>
#include <stdexcept>

#include <fmt/format.h>

#include <weir/query_types.h>

#include "tools/commands.h"
#include "tools/grpc_flags.h"
#include "tools/reconcile/snapshot.h"
#include "tools/table.h"

namespace weir::tools {
namespace {

enum class Finding : std::uint8_t { kAgree = 0, kDiffer = 1, kFailed = 2, kNoCommonPosition = 3 };

struct Reconciliation {
  GrpcFlags grpc;
  std::string source;
  std::string store;
  Question question;
  std::int32_t lock_timeout_s = 1;
  std::int32_t timeout_ms = 60'000;
  bool json = false;
};

/// A store whose codecs are not known, read as JSON.
class StoreScan {
 public:
  StoreScan(query::Endpoint& server, const Reconciliation& asked) : server_(server), asked_(asked) {
    request_.set_store(asked.store);
    request_.mutable_options()->set_encoding(query::v1::ENCODING_JSON);
  }

  /// Makes the reads to come those of that place in the log, or says why they cannot be.
  Status go_to(const Applied& place) {
    query::v1::ScanRequest probe = request_;
    query::v1::Wait& wait = *probe.mutable_options()->mutable_wait();
    if (!place.lsn.empty()) wait.set_lsn(place.lsn);
    if (!place.gtid.empty()) wait.set_gtid(place.gtid);
    if (!place.binlog.empty()) wait.set_binlog(place.binlog);
    probe.mutable_options()->set_exactly(true);
    probe.set_limit(1);

    bool vouched = true;
    const query::Outcome<> reached =
        server_.scan(probe, {.deadline = query::RealClock::now() + Duration(asked_.timeout_ms)},
                     [&](const query::v1::ScanResponse& part) {
                       vouched = part.cuts().empty() ||
                                 part.cuts(0).state() != query::v1::TABLE_STATE_BACKFILLING;
                       return true;
                     });
    if (!reached) return Error{reached.error().message};
    if (!vouched) return Error{"a snapshot of the table is still being read"};
    *request_.mutable_options() = probe.options();
    return {};
  }

  void count_into(Tally& tally) {
    std::string complaint;
    const auto take = [&](const query::v1::ScanResponse& part) {
      request_.set_resume_token(part.resume_token());
      try {
        for (const auto& entry : part.entries())
          tally.add_entry(Row::from_json(entry.value().json()));
      } catch (const BadRecord& error) {
        complaint = error.what();
      }
      return complaint.empty();
    };
    do {
      const query::Outcome<> read = server_.scan(request_, {}, take);
      if (!complaint.empty()) {
        throw std::runtime_error(
            fmt::format("the values of '{}' must be JSON objects with those columns: {}",
                        asked_.store, complaint));
      }
      if (!read) throw std::runtime_error(read.error().message);
    } while (!request_.resume_token().empty());
  }

 private:
  query::Endpoint& server_;
  const Reconciliation& asked_;
  query::v1::ScanRequest request_;
};

void print_json(const Reconciliation& asked, const Result<std::string>& position,
                const Tally& source, const std::vector<Difference>& found) {
  std::vector<Row> rows;
  rows.reserve(found.size());
  for (const Difference& each : found) {
    Row group;
    for (std::size_t i = 0; i < each.group.size(); ++i) {
      group.set(asked.question.by[i], each.group[i]);
    }
    rows.push_back(Row()
                       .set("group", group)
                       .set("measure", each.measure)
                       .set("source", each.source)
                       .set("store", each.store));
  }
  Row report;
  report.set("position", position ? std::optional(*position) : std::nullopt);
  if (!position) report.set("no_common_position", position.error().message);
  report.set("groups", source.groups()).set("rows", source.rows()).set("differences", rows);
  fmt::print("{}\n", report.to_json());
}

void print_table(const Reconciliation& asked, const Result<std::string>& position,
                 const Tally& source, const std::vector<Difference>& found) {
  std::vector<std::vector<std::string>> rows{asked.question.by};
  rows[0].insert(rows[0].end(), {"measure", "source", "store", "difference"});
  for (const Difference& each : found) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& value : each.group) row.push_back(value.value_or("NULL"));
    row.insert(row.end(), {each.measure, each.source.to_string(), each.store.to_string(),
                           (each.store - each.source).to_string()});
  }
  if (!found.empty()) fmt::print("{}", format_table(rows));
  fmt::print("{} rows in {} groups: {} {}\n", source.rows().to_string(), source.groups(),
             found.empty() ? "no differences" : fmt::format("{} differ", found.size()),
             position ? "at " + printable(*position) : "as the two stand");
  if (position) return;
  fmt::print("There is no common position, so changes on their way count too: {}\n",
             printable(position.error().message));
}

Finding compare(query::Endpoint& server, const Reconciliation& asked) {
  const auto open = asked.source.starts_with("mysql://") ? open_mysql : open_postgres;
  const auto snapshot =
      open(asked.source, asked.question, std::chrono::seconds(asked.lock_timeout_s));

  // The store goes first, because it forgets the past and the snapshot does not.
  StoreScan reader(server, asked);
  const Result<std::string> position = [&]() -> Result<std::string> {
    const Result<Applied> place = snapshot->place();
    if (!place) return place.error();
    if (const Status there = reader.go_to(*place); !there) return there.error();
    return place->lsn + place->gtid + place->binlog;
  }();
  Tally store(asked.question);
  reader.count_into(store);
  Tally source(asked.question);
  snapshot->count_into(source);

  const std::vector<Difference> found = differences(source, store);
  (asked.json ? print_json : print_table)(asked, position, source, found);
  if (!position) return Finding::kNoCommonPosition;
  return found.empty() ? Finding::kAgree : Finding::kDiffer;
}

void add_flags(CLI::App& app, Reconciliation& asked) {
  app.add_option("--source", asked.source, "The server that the connector reads")
      ->type_name("mysql://...|postgresql://...")
      ->envname("WEIR_SOURCE")
      ->required();
  app.add_option("--table", asked.question.table, "As in shop.orders")->required();
  app.add_option("--store", asked.store, "A queryable store of its rows, or of totals")->required();
  app.add_option("--group-by", asked.question.by, "Columns, named alike in both")->delimiter(',');
  app.add_option("--sum", asked.question.sums, "Integer or decimal columns")->delimiter(',');
  app.add_option("--count", asked.question.count, "In a store of totals, the column of counts");
  app.add_option("--lock-timeout-s", asked.lock_timeout_s, "The longest that writers may wait")
      ->check(CLI::Range(1, 3600))
      ->capture_default_str();
  app.add_option("--timeout-ms", asked.timeout_ms, "For the store to reach the snapshot's place")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_flag("--json", asked.json, "Print one JSON object");
  asked.grpc.add_to(app);
}

}  // namespace

int reconcile(int argc, const char* const* argv) {
  Reconciliation asked;
  CLI::App app(
      "Compares counts and exact sums between a table and a store, at one place in the database's "
      "log. Exits with 0 if they agree, 1 if they differ, 2 on an error, and 3 if no common place "
      "can be had.",
      "weir reconcile");
  add_flags(app, asked);
  try {
    app.parse(argc, argv);
    const auto server = asked.grpc.dial();
    if (!server) throw Fatal(server.error().message);
    return static_cast<int>(compare(**server, asked));
  } catch (const CLI::ParseError& mistake) {
    return app.exit(mistake) == 0 ? 0 : static_cast<int>(Finding::kFailed);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "weir reconcile: {}\n", printable(error.what()));
    return static_cast<int>(Finding::kFailed);
  }
}

}  // namespace weir::tools
