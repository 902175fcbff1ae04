#include "bench/versus/jobs/auction_site.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace weir::bench {
namespace {

constexpr std::int64_t kCycle = 50;
constexpr std::int64_t kAuctionsPerCycle = 3;

/// Negative while there is nobody old enough, which makes a seller whom no join finds.
std::int64_t recent_person(std::int64_t index) {
  constexpr std::int64_t kPersonsPerSecond = 1000 / kCycle;
  return (index / kCycle) - kPersonsPerSecond - draw(index, 0, 300);
}

std::int64_t recent_auction(std::int64_t index) {
  const std::int64_t newest = ((index / kCycle + 1) * kAuctionsPerCycle) - 1;
  if (draw(index, 1, 2) == 0) return newest / 100 * 100;
  return std::max<std::int64_t>(0, newest - draw(index, 2, 100));
}

std::string filler(std::int64_t index) {
  return fmt::format("{:015x}{:015x}", draw(index, 8, 1LL << 60U), draw(index, 9, 1LL << 60U));
}

Event event_of(const Person& person, std::int64_t index) {
  return {"persons", big_endian(person.id),
          fmt::format(R"({{"id":{0},"name":"{1}","email":"{0}@example.com","city":"{2}",)"
                      R"("state":"{3}","time":{4},"extra":"{5}"}})",
                      person.id, person.name, person.city, person.state,
                      time_of_event(index).time_since_epoch().count(), filler(index))};
}

Event event_of(const Auction& auction, std::int64_t index) {
  return {"auctions", big_endian(auction.id),
          fmt::format(R"({{"id":{0},"item":"item-{0}","reserve":{1},"seller":{2},"category":{3},)"
                      R"("time":{4},"extra":"{5}"}})",
                      auction.id, draw(index, 7, 100'000), auction.seller, auction.category,
                      time_of_event(index).time_since_epoch().count(), filler(index))};
}

Event event_of(const Bid& bid, std::int64_t index) {
  return {"bids", big_endian(bid.auction),
          fmt::format(R"({{"auction":{},"bidder":{},"price":{},"time":{},"extra":"{}"}})",
                      bid.auction, bid.bidder, bid.price,
                      time_of_event(index).time_since_epoch().count(), filler(index))};
}

}  // namespace

std::variant<Person, Auction, Bid> happening_at(std::int64_t index) {
  constexpr std::array kStates{"AZ", "CA", "ID", "OR", "WA", "WY"};
  const std::int64_t cycle = index / kCycle;
  const std::int64_t place = index % kCycle;
  if (place == 0) {
    return Person{cycle, fmt::format("person-{}", cycle),
                  fmt::format("city-{}", draw(index, 0, 10)),
                  kStates.at(static_cast<std::size_t>(draw(index, 1, kStates.size())))};
  }
  if (place <= kAuctionsPerCycle) {
    return Auction{(cycle * kAuctionsPerCycle) + place - 1, recent_person(index),
                   10 + draw(index, 1, 5)};
  }
  return Bid{recent_auction(index), recent_person(index), 100 + draw(index, 3, 10'000'000)};
}

std::int64_t signing_up_of(std::int64_t person) { return person * kCycle; }

decltype(Job::source) auction_site() {
  return source_of({"persons", "auctions", "bids"}, [](std::int64_t index) {
    return std::visit([&](const auto& what) { return event_of(what, index); }, happening_at(index));
  });
}

}  // namespace weir::bench
