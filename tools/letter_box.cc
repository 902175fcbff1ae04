#include "tools/letter_box.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <weir/detail/dead_letter.h>

#include "engine/clock.h"
#include "engine/log/failures.h"
#include "engine/log/partitioner.h"
#include "engine/names.h"
#include "tools/topic_extent.h"

namespace weir::tools {
namespace {

using log::Outcome;

// An open transaction holds up the readers of every partition that it has written to.
constexpr std::size_t kLettersPerTransaction = 200;

using PlacedVisitor = detail::FunctionRef<Outcome<>(const TopicPartition&, const Letter&)>;

// A receipt follows its letter, so the topic is read twice. Only the receipts are kept in memory.
Outcome<> read_placed_letters(log::Log& log, const TopicInfo& topic, PlacedVisitor visit) try {
  const Outcome<TopicExtent> extent = TopicExtent::of(log, topic);
  if (!extent) return extent.error();

  std::map<std::string, Fate> fates;
  Outcome<> read = extent->read([&](const TopicPartition& /*from*/, const log::Message& message) {
    if (const auto receipt = Receipt::read(message.record)) {
      fates[std::string(receipt->letter_id)] = receipt->fate;
    }
    return Outcome<>();
  });
  if (!read) return read;

  return extent->read([&](const TopicPartition& from, const log::Message& message) {
    auto letter = Letter::read({from.topic, from.partition, message.offset}, message.record);
    if (!letter) return Outcome<>();
    if (const auto known = fates.find(letter->id); known != fates.end()) {
      letter->fate = known->second;
    }
    return visit(from, *letter);
  });
} catch (const Fatal& newer) {
  return log::Failure{log::Fault::kPermanent, fmt::format("in {}, {}", topic.name, newer.what())};
}

class Settler {
 public:
  Settler(log::Log& log, const TopicInfo& topic, const Settlement& settlement,
          detail::FunctionRef<void(const Verdict&)> report)
      : log_(log),
        topic_(topic),
        settlement_(settlement),
        report_(report),
        producer_(log.transactional_producer(topic.name + ".replay")) {}

  Outcome<> run(detail::FunctionRef<bool(const Letter&)> chosen) {
    // Only after this is it certain which receipts an earlier run has left.
    if (Outcome<> fenced = producer_->init(); !fenced) return fenced;
    auto topics = log_.admin()->topics();
    if (!topics) return topics.error();
    for (const TopicInfo& topic : *topics) partitions_[topic.name] = topic.partitions;

    Outcome<> done =
        read_placed_letters(log_, topic_, [&](const TopicPartition& box, const Letter& letter) {
          return chosen(letter) ? settle(box, letter) : Outcome<>();
        });
    if (done) done = commit();
    // If this fails too, the transaction times out, or the next run ends it.
    if (!done && !uncommitted_.empty()) (void)producer_->abort();
    return done;
  }

 private:
  Outcome<> settle(const TopicPartition& box, const Letter& letter) {
    if (letter.fate != Fate::kWaiting && !settlement_.again) {
      report_({.id = letter.id, .fate = letter.fate});
      return {};
    }
    Verdict verdict{.id = letter.id, .fate = settlement_.fate, .changed = true};
    if (settlement_.fate == Fate::kDiscarded)
      return file_receipt(box, verdict, [] { return Outcome<>(); });

    const std::vector<Header> headers = replay_headers(letter);
    RawRecord record = letter.record;
    record.headers = headers;
    const Result<TopicPartition> to = destination_of(letter, record);
    if (!to) {
      report_({.id = letter.id, .detail = to.error().message});
      return {};
    }
    verdict.detail = fmt::format("to {}/{}", to->topic, to->partition.value);
    return file_receipt(box, verdict,
                        [&] { return producer_->send(producer_->route(*to), record); });
  }

  std::vector<Header> replay_headers(const Letter& letter) const {
    std::vector<Header> headers(letter.record.headers.begin(), letter.record.headers.end());
    std::erase_if(headers, [](const Header& each) { return each.name == detail::kReplayOfHeader; });
    headers.push_back({detail::kReplayOfHeader, letter.id});
    if (settlement_.to.empty() && !letter.app_id.empty()) {
      headers.push_back({detail::kReplayForHeader, letter.app_id});
    }
    return headers;
  }

  Result<TopicPartition> destination_of(const Letter& letter, const RawRecord& record) const {
    if (log::size_of(record) > log_.max_record_bytes()) {
      return Error{"it is too large to send; raise -X message.max.bytes"};
    }
    TopicPartition to{settlement_.to, {}};
    if (to.topic.empty()) {
      const bool was_read =
          letter.kind == detail::kInputLetter || letter.kind == detail::kEffectLetter;
      if (!was_read || !letter.origin) {
        return Error{"a step made it, so no input can take it back; name a topic with --to"};
      }
      to = {std::string(letter.origin->topic), letter.origin->partition};
    }
    const auto found = partitions_.find(to.topic);
    if (found == partitions_.end() || to.partition.value >= found->second) {
      return Error{fmt::format("there is no {}; create it, or name another topic with --to",
                               log::name_of(to))};
    }
    if (!settlement_.to.empty())
      to.partition = log::partition_of(record.key.value_or(""), found->second);
    return to;
  }

  /// Commits the receipt together with whatever `send` sends.
  Outcome<> file_receipt(const TopicPartition& box, const Verdict& verdict,
                         detail::FunctionRef<Outcome<>()> send) {
    if (uncommitted_.empty()) {
      if (producer_->may_have_stray_end()) {
        return log::Failure{log::Fault::kClientDead, "a commit had to be sent twice"};
      }
      if (Outcome<> begun = producer_->begin(); !begun) return begun;
    }
    uncommitted_.push_back(verdict);
    if (Outcome<> sent = send(); !sent) return sent;
    const RawRecord receipt =
        Receipt{verdict.id, verdict.fate}.to_record(engine::SystemClock().now());
    if (Outcome<> sent = producer_->send(producer_->route(box), receipt); !sent) return sent;
    return uncommitted_.size() < kLettersPerTransaction ? Outcome<>() : commit();
  }

  Outcome<> commit() {
    if (uncommitted_.empty()) return {};
    if (Outcome<> committed = producer_->commit(); !committed) return committed;
    for (const Verdict& verdict : std::exchange(uncommitted_, {})) report_(verdict);
    return {};
  }

  log::Log& log_;
  const TopicInfo& topic_;
  const Settlement& settlement_;
  detail::FunctionRef<void(const Verdict&)> report_;
  std::unique_ptr<log::TransactionalProducer> producer_;
  std::map<std::string, std::int32_t> partitions_;
  std::vector<Verdict> uncommitted_;
};

}  // namespace

std::vector<TopicInfo> letter_topics_of(std::string_view app_id, std::span<const TopicInfo> all) {
  const engine::Names names(app_id);
  // The application "shop.eu" has topics under the prefix of "shop" too.
  std::vector<std::string_view> others;
  for (const TopicInfo& topic : all) {
    const std::string_view prefix =
        std::string_view(topic.name).substr(0, topic.name.rfind('.') + 1);
    if (topic.name.ends_with(".manifest") && topic.name.starts_with(names.prefix()) &&
        !names.is_machinery(topic.name)) {
      others.push_back(prefix);
    }
  }
  std::vector<TopicInfo> found;
  for (const TopicInfo& topic : all) {
    const std::string& name = topic.name;
    const bool is_an_effects = name.starts_with(names.prefix()) &&
                               name.ends_with("-dead-letters") && !names.is_machinery(name) &&
                               std::ranges::none_of(others, [&](std::string_view other) {
                                 return name.starts_with(other);
                               });
    if (is_an_effects || name == names.own("dead-letters")) found.push_back(topic);
  }
  return found;
}

Outcome<> read_letters(log::Log& log, const TopicInfo& topic,
                       detail::FunctionRef<Outcome<>(const Letter&)> visit) {
  return read_placed_letters(log, topic, [&](const TopicPartition& /*box*/, const Letter& letter) {
    return visit(letter);
  });
}

Outcome<> settle_letters(log::Log& log, const TopicInfo& topic, const Settlement& settlement,
                         detail::FunctionRef<bool(const Letter&)> chosen,
                         detail::FunctionRef<void(const Verdict&)> report) {
  Outcome<> done = Settler(log, topic, settlement, report).run(chosen);
  if (done || settlement.again || done.error().fault == log::Fault::kPermanent) return done;
  return log::Failure{
      done.error().fault,
      done.error().message +
          ". Unless another run has taken over, run this again: it does only what is left"};
}

}  // namespace weir::tools
