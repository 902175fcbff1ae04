#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tests/chaos/usage.h"
#include "tests/support/child.h"
#include "tests/support/proxy.h"

namespace weir::chaos {

/// What an instance was last given.
struct Share {
  int generation = -1;
  int tasks = 0;
};

/// One instance of the subject, with its own state directory and its own way to the brokers. These
/// outlast its processes, whose logs are added to the file `log`.
class Member {
 public:
  Member(std::string name, live::Command command, std::string log);
  Member(const Member&) = delete;
  Member& operator=(const Member&) = delete;
  ~Member();

  const std::string& name() const { return name_; }
  live::Proxy& network() { return network_; }

  void start();
  void signal(int number) { process_->signal(number); }
  /// Sends the signal, and returns the exit code.
  int end(int signal);
  /// Returns how many files and directories there were.
  std::uintmax_t lose_state();

  /// As its process has logged it.
  Share share() const;

  /// Samples its usage. Throws if its process has ended by itself.
  void watch();
  const std::vector<Usage>& usage() const { return usage_; }

 private:
  void keep_log();

  std::string name_;
  live::Command command_;
  std::string log_;
  live::Proxy network_;
  live::ScratchDir state_;
  std::unique_ptr<live::Child> process_;
  std::vector<Usage> usage_;
};

}  // namespace weir::chaos
