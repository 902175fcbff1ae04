// NEXMark's queries 1, 3, 5, 7 and 8. A query's records are all the site's events, though it reads
// only the topics that it needs.
#include <algorithm>
#include <map>

#include <fmt/core.h>

#include <weir/row.h>
#include <weir/stream_join.h>
#include <weir/table.h>
#include <weir/window.h>

#include "bench/versus/jobs/auction_site.h"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;
using std::int64_t;
using Rows = Topic<int64_t, Row>;

constexpr Duration kPeriod = 10s;

int64_t last_multiple(Duration step, Timestamp time) {
  return (time.time_since_epoch() / step * step).count();
}

template <class Kind>
void for_each(int64_t events, const auto& visit) {
  for (int64_t index = 0; index < events; ++index) {
    const auto happening = happening_at(index);
    if (const Kind* wanted = std::get_if<Kind>(&happening)) visit(*wanted, time_of_event(index));
  }
}

Person seller_of(const Auction& auction) {
  return std::get<Person>(happening_at(signing_up_of(auction.seller)));
}

int64_t in_euros(int64_t price) { return price * 908 / 1000; }

Job currency_conversion() {
  Job job{.name = "nexmark_1", .events = 4'000'000, .quick_events = 1'200'000};
  job.topology = [](Builder& builder, const std::string& prefix, const std::string& output) {
    const auto convert = [](const Row& bid) {
      return Row()
          .set("auction", bid["auction"])
          .set("bidder", bid["bidder"])
          .set("price", in_euros(bid.get<int64_t>("price")));
    };
    builder.stream(Rows{prefix + ".bids"}).map(convert).to({output});
  };
  job.model = [](int64_t events, Tally& tally) {
    for_each<Bid>(events, [&](const Bid& bid, Timestamp /*time*/) {
      tally.add(big_endian(bid.auction), fmt::format(R"({{"auction":{},"bidder":{},"price":{}}})",
                                                     bid.auction, bid.bidder, in_euros(bid.price)));
    });
  };
  return job;
}

bool is_local(std::string_view state) { return state == "OR" || state == "ID" || state == "CA"; }

int64_t seller_in(const Row& auction) { return auction.get<int64_t>("seller"); }

Job local_items() {
  Job job{.name = "nexmark_3", .events = 16'000'000, .quick_events = 4'000'000};
  job.topology = [](Builder& builder, const std::string& prefix, const std::string& output) {
    const auto locals =
        builder.table(Rows{prefix + ".persons"}, {"persons"}).filter([](const Row& person) {
          return is_local(person.get<std::string_view>("state"));
        });
    const auto suggest = [](const Row& auction, const Row& person) {
      return Row().set("name", person["name"]).set("city", person["city"]).set("id", auction["id"]);
    };
    builder.stream(Rows{prefix + ".auctions"})
        .filter([](const Row& auction) { return auction.get<int64_t>("category") == 10; })
        .key_by("by-seller", &seller_in)
        .join("suggestions", locals, suggest)
        .to({output});
  };
  job.model = [](int64_t events, Tally& tally) {
    for_each<Auction>(events, [&](const Auction& auction, Timestamp /*time*/) {
      if (auction.category != 10 || auction.seller < 0) return;
      const Person seller = seller_of(auction);
      if (!is_local(seller.state)) return;
      tally.add(big_endian(seller.id), fmt::format(R"({{"name":"{}","city":"{}","id":{}}})",
                                                   seller.name, seller.city, auction.id));
    });
  };
  return job;
}

/// Queries 5 and 7 give each auction a score in each window, and find each window's best. A score
/// and its auction are spelt so that the best sorts last.
std::string ranking(int64_t score, int64_t auction) {
  return big_endian(score) + big_endian(auction);
}

template <class Scores>
void write_best(const Scores& scores, const std::string& output) {
  scores.on_close()
      .map([](const Windowed<int64_t>& auction, int64_t score) {
        return KeyValue<int64_t, std::string>{auction.window.start.time_since_epoch().count(),
                                              ranking(score, auction.key)};
      })
      .repartition("by-window")
      .reduce(KeyValueStore<int64_t, std::string>{"best"},
              [](std::string& best, const std::string& other) { best = std::max(best, other); })
      .to({output});
}

Job best_of_each_window(Job job, Duration advance, int64_t (*add)(int64_t score, const Bid&)) {
  job.prompt = false;
  job.kind = Tally::Kind::kTable;
  // A window closes in each task apart, with the first later bid there.
  job.is_final = [](int64_t events, Bytes start) {
    return Timestamp{Duration{Codec<int64_t>::decode(start)}} + 2 * kPeriod < time_of_event(events);
  };
  job.model = [advance, add, is_final = job.is_final](int64_t events, Tally& tally) {
    std::map<int64_t, std::map<int64_t, int64_t>> scores;
    for_each<Bid>(events, [&](const Bid& bid, Timestamp time) {
      for (Duration back{}; back < kPeriod; back += advance) {
        int64_t& score = scores[last_multiple(advance, time - back)][bid.auction];
        score = add(score, bid);
      }
    });
    for (const auto& [start, auctions] : scores) {
      std::string best;
      for (const auto& [auction, score] : auctions) best = std::max(best, ranking(score, auction));
      if (is_final(events, big_endian(start))) tally.add(big_endian(start), best);
    }
  };
  return job;
}

Job hot_items() {
  constexpr Duration kAdvance = 2s;
  Job job{.name = "nexmark_5", .events = 2'000'000, .quick_events = 800'000};
  job.topology = [=](Builder& builder, const std::string& prefix, const std::string& output) {
    write_best(builder.stream(Topic<int64_t, Bytes>{prefix + ".bids"})
                   .window(Hopping{.size = kPeriod, .advance = kAdvance})
                   .count({"bids"}),
               output);
  };
  return best_of_each_window(job, kAdvance, [](int64_t bids, const Bid&) { return bids + 1; });
}

Job highest_bid() {
  Job job{.name = "nexmark_7", .events = 4'000'000, .quick_events = 1'200'000};
  job.topology = [](Builder& builder, const std::string& prefix, const std::string& output) {
    const auto raise = [](int64_t& highest, const Row& bid) {
      highest = std::max(highest, bid.get<int64_t>("price"));
    };
    write_best(builder.stream(Rows{prefix + ".bids"})
                   .window(Tumbling{.size = kPeriod})
                   .aggregate(WindowStore<int64_t, int64_t>{"highest"}, raise),
               output);
  };
  return best_of_each_window(
      job, kPeriod, [](int64_t highest, const Bid& bid) { return std::max(highest, bid.price); });
}

void find_new_sellers(Builder& builder, const std::string& prefix, const std::string& output) {
  const auto period_of = [](const Row& event) {
    return event.get<int64_t>("time") / kPeriod.count();
  };
  const auto name_if_new = [=](const Row& person, const Row& auction) {
    return period_of(person) == period_of(auction) ? person.get<std::string>("name") : "";
  };
  // With a backlog, the auctions can be any way behind the persons, and none may be late.
  builder.stream(Rows{prefix + ".persons"})
      .join("sellers", builder.stream(Rows{prefix + ".auctions"}).key_by("by-seller", &seller_in),
            name_if_new, {.after = kPeriod, .grace = 24h})
      .filter([](const std::string& name) { return !name.empty(); })
      .to({output});
}

Job new_sellers() {
  Job job{.name = "nexmark_8", .events = 8'000'000, .quick_events = 3'000'000};
  job.topology = find_new_sellers;
  job.model = [](int64_t events, Tally& tally) {
    for_each<Auction>(events, [&](const Auction& auction, Timestamp time) {
      const Timestamp signed_up = time_of_event(signing_up_of(auction.seller));
      if (auction.seller < 0 || last_multiple(kPeriod, signed_up) != last_multiple(kPeriod, time)) {
        return;
      }
      tally.add(big_endian(auction.seller), seller_of(auction).name);
    });
  };
  return job;
}

}  // namespace

std::vector<Job> nexmark() {
  std::vector queries{currency_conversion(), local_items(), hot_items(), highest_bid(),
                      new_sellers()};
  for (Job& query : queries) query.source = auction_site();
  return queries;
}

}  // namespace weir::bench
