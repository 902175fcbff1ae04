// The input of NEXMark (Tucker, Tufte, Papadimos and Maier, 2002): of every fifty events, one is a
// person who signs up, three are auctions that open, and the rest are bids.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "bench/versus/job.h"

namespace weir::bench {

struct Person {
  std::int64_t id;
  std::string name;
  std::string city;
  std::string state;
};

struct Auction {
  std::int64_t id;
  std::int64_t seller;  ///< Signed up at least a second before.
  std::int64_t category;
};

struct Bid {
  std::int64_t auction;  ///< Half of the bids are for a hot one.
  std::int64_t bidder;
  std::int64_t price;
};

std::variant<Person, Auction, Bid> happening_at(std::int64_t index);
std::int64_t signing_up_of(std::int64_t person);

/// As JSON in the topics `persons`, `auctions` and `bids`. A bid's key is its auction's id.
decltype(Job::source) auction_site();

}  // namespace weir::bench
