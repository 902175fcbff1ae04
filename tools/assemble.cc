// `weir assemble`: one line of JSON for each transaction.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/debezium.h>
#include <weir/program.h>

#include "tools/commands.h"

namespace weir::tools {
namespace {

/// A line can be of any length, so it travels in pieces. Each is "+LINE TEXT", or ".LINE TEXT" for
/// the last, where LINE tells apart the lines that several tasks are writing.
constexpr Topic<std::string, std::string> kPieces{"weir-assemble.lines"};
constexpr std::size_t kPieceBytes = std::size_t{256} << 10U;

struct Settings {
  std::string prefix;
  std::vector<std::string> tables;
  std::string order = "commit";
  std::string on_incomplete = "wait";
  std::int64_t patience_ms = TransactionOptions().patience.count();
  std::int64_t settle_ms = TransactionOptions().settle.count();
  std::int64_t spill_quota_mib = static_cast<std::int64_t>(TransactionOptions().spill_quota >> 20U);
  std::vector<std::string> column_types;
  std::vector<std::string> full_identity;
  bool from_capture = false;
};

std::string opening_of(const TransactionChunk& chunk) {
  Row heading;
  heading.set("id", chunk.id.empty() ? std::nullopt : std::optional(chunk.id))
      .set("snapshot", chunk.is_snapshot());
  if (chunk.is_snapshot()) heading.set("snapshot_kind", to_string(chunk.snapshot));
  heading.set("commit", chunk.commit.value)
      .set("position", chunk.position.to_string())
      .set("source_time", chunk.source_time)
      .set("state", to_string(chunk.state));
  std::string text = heading.to_json();
  text.back() = ',';
  return text + "\"changes\":[";
}

std::vector<std::string> pieces_of(const TransactionChunk& chunk) {
  std::string text = chunk.first ? opening_of(chunk) : ",";
  for (const Change& change : chunk.changes) {
    change.append_json(text);
    text += ',';
  }
  text.pop_back();
  if (chunk.last) text += "]}\n";

  const std::string line = fmt::format("{}/{}", chunk.commit.value, to_string(chunk.snapshot));
  std::vector<std::string> pieces;
  for (std::size_t at = 0; at < text.size(); at += kPieceBytes) {
    const bool last = chunk.last && at + kPieceBytes >= text.size();
    pieces.push_back(fmt::format("{}{} {}", last ? '.' : '+', line,
                                 std::string_view(text).substr(at, kPieceBytes)));
  }
  return pieces;
}

/// Writes one line as it comes. Pieces of other lines, which arrive only in any order, wait for it.
class Printer {
 public:
  void add(std::string_view piece) {
    const std::size_t space = piece.find(' ');
    const std::string_view name = piece.substr(1, space - 1);
    auto line =
        std::ranges::find_if(lines_, [&](const Line& l) { return !l.ended && l.name == name; });
    if (line == lines_.end()) line = lines_.insert(line, {.name = std::string(name)});
    line->text += piece.substr(space + 1);
    line->ended = piece.front() == '.';

    while (!lines_.empty()) {
      const std::string text = std::exchange(lines_.front().text, {});
      (void)std::fwrite(text.data(), 1, text.size(), stdout);  // The caller checks the stream.
      if (!lines_.front().ended) break;
      lines_.pop_front();
    }
  }

 private:
  struct Line {
    std::string name{};
    std::string text{};
    bool ended = false;
  };

  std::deque<Line> lines_;
};

Result<TransactionOptions> transaction_options(const Settings& asked) {
  TransactionOptions options{.patience = Duration(asked.patience_ms),
                             .settle = Duration(asked.settle_ms)};
  if (asked.order == "any") {
    options.order = CommitOrder::kAny;
  } else if (asked.order != "commit") {
    return Error{"--order is commit or any, not '" + asked.order + "'"};
  }
  if (asked.on_incomplete == "stop") {
    options.on_incomplete = IncompletePolicy::kStop;
  } else if (asked.on_incomplete == "set-aside") {
    options.on_incomplete = IncompletePolicy::kSetAside;
  } else if (asked.on_incomplete != "wait") {
    return Error{"--on-incomplete is wait, stop or set-aside, not '" + asked.on_incomplete + "'"};
  }
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  for (const std::int64_t number : {asked.patience_ms, asked.settle_ms, asked.spill_quota_mib}) {
    if (number >= 0 && number <= kMost) continue;
    return Error{
        fmt::format("--patience-ms, --settle-ms and --spill-quota-mib are 0 to {}", kMost)};
  }
  options.spill_quota = static_cast<std::uint64_t>(asked.spill_quota_mib) << 20U;
  return options;
}

Result<DebeziumOptions> source_options(const Settings& asked, std::span<const TopicInfo> topics) {
  Result<DebeziumOptions> source = Debezium::discover(topics, asked.prefix);
  if (!source) return source;
  // A capture has all the tables that it ever will. On a cluster, more may appear.
  if (!asked.tables.empty() || !asked.from_capture) source->tables = asked.tables;
  source->messages = asked.tables.empty() && (source->messages || !asked.from_capture);

  for (const std::string& table : asked.full_identity) {
    source->decode.tables[table].replica_identity_full = true;
  }
  for (const std::string& declared : asked.column_types) {
    const std::size_t equals = declared.find('=');
    const std::size_t dot = declared.rfind('.', equals);
    if (equals == std::string::npos || dot == std::string::npos) {
      return Error{"write --column-type as in public.orders.total=decimal(2), not " + declared};
    }
    const std::string column = declared.substr(dot + 1, equals - dot - 1);
    source->decode.tables[declared.substr(0, dot)].column_types[column] =
        declared.substr(equals + 1);
  }
  return source;
}

Result<Topology> topology_for(const Settings& asked, std::span<const TopicInfo> topics) {
  const Result<TransactionOptions> options = transaction_options(asked);
  if (!options) return options.error();
  const Result<DebeziumOptions> source = source_options(asked, topics);
  if (!source) return source.error();

  Builder builder;
  Debezium(builder, *source)
      .transactions("transactions", *options)
      .flat_map(pieces_of)
      .with_key([](const std::string& /*piece*/) { return std::string(); })  // One partition.
      .to(kPieces);
  return builder.build();
}

}  // namespace

int assemble(int argc, const char* const* argv) {
  Settings asked;
  asked.from_capture =
      std::ranges::any_of(std::span(argv, static_cast<std::size_t>(argc)),
                          [](std::string_view word) { return word.starts_with("--capture"); });

  Printer printer;
  const auto print = [&](const Origin& origin, const RawRecord& record) {
    if (origin.topic == kPieces.name) printer.add(*record.value);
  };
  return run(
      argc, argv,
      {.topology = [&](std::span<const TopicInfo> topics) { return topology_for(asked, topics); },
       .name = "weir assemble",
       .description = "Prints each transaction of a Debezium connector whole, as a line of JSON.",
       .flags = {{"--prefix", &asked.prefix, "The connector's topic.prefix, if there are several"},
                 {"--tables", &asked.tables, "Read only these, as in public.orders"},
                 {"--order", &asked.order, "commit, or any for a marker topic of many partitions"},
                 {"--on-incomplete", &asked.on_incomplete, "wait, stop or set-aside"},
                 {"--patience-ms", &asked.patience_ms, "How long a transaction may gain nothing"},
                 {"--settle-ms", &asked.settle_ms, "How long a snapshot stays open after its end"},
                 {"--spill-quota-mib", &asked.spill_quota_mib, "Disk for waiting transactions"},
                 {"--column-type", &asked.column_types,
                  "For topics with no schemas: public.orders.total=decimal(2)"},
                 {"--replica-identity-full", &asked.full_identity,
                  "Tables whose before images are whole"}},
       .print = print,
       .read_only = true});
}

}  // namespace weir::tools
