#include "tests/chaos/member.h"

#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "tests/chaos/journal.h"
#include "tests/support/stack.h"

namespace weir::chaos {

Member::Member(std::string name, live::Command command, std::string log)
    : name_(std::move(name)),
      command_(std::move(command)),
      log_(std::move(log)),
      network_(live::brokers()) {
  command_.insert(command_.end(), {"--brokers", network_.address(), "--state-dir", state_.path()});
}

Member::~Member() {
  if (process_) keep_log();
}

void Member::start() { process_ = std::make_unique<live::Child>(command_); }

int Member::end(int signal) {
  process_->signal(signal);
  const int code = process_->wait(kPatience);
  keep_log();
  process_.reset();
  return code;
}

std::uintmax_t Member::lose_state() {
  const std::uintmax_t removed = std::filesystem::remove_all(state_.path());
  std::filesystem::create_directory(state_.path());
  return removed;
}

Share Member::share() const {
  constexpr std::string_view kPhrase = " gives this instance ";
  const std::string log = process_ ? process_->errors() : "";
  const std::size_t at = log.rfind(kPhrase);
  if (at == std::string::npos || log.find('\n', at) == std::string::npos) return {};
  return {std::stoi(log.substr(log.rfind(' ', at - 1))),
          std::stoi(log.substr(at + kPhrase.size()))};
}

void Member::watch() {
  if (!process_) return;
  if (!process_->running()) {
    throw std::runtime_error(
        fmt::format("{} has ended by itself, with code {}; see {}", name_, process_->wait(), log_));
  }
  if (const auto now = usage_of(process_->pid())) usage_.push_back(*now);
}

void Member::keep_log() { std::ofstream(log_, std::ios::app) << process_->errors() << '\n'; }

}  // namespace weir::chaos
