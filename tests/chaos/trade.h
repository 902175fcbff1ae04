// A shop's database under a steady, seeded load, and what the subject must make of it.
#pragma once

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "tests/support/database.h"
#include "tests/support/topics.h"

namespace weir::chaos {

/// Triggers record every change in tables that the connector does not capture, so the database
/// holds its own history. One thread may call transact() while another calls expected().
class Trade {
 public:
  /// Creates the database, with a few customers for the snapshot.
  explicit Trade(std::uint64_t seed);

  /// The database's name, which is also its connector's and its topics' prefix.
  const std::string& name() const { return name_; }

  /// Places, amends, underpays, settles or removes an order. Some roll back.
  void transact();

  /// What the topic `NAME_output` must hold after the commits so far, by the database's account.
  std::vector<live::Message> expected(const std::string& output);

 private:
  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  std::string place(std::int64_t order);
  std::string change(std::int64_t order);

  std::string name_;
  std::mt19937_64 random_;
  std::unique_ptr<live::Session> clerk_;
  std::unique_ptr<live::Session> auditor_;
  std::int64_t oldest_ = 1;
  std::int64_t next_ = 1;
};

}  // namespace weir::chaos
