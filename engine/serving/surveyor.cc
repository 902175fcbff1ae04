#include "engine/serving/surveyor.h"

#include <algorithm>
#include <set>
#include <utility>

namespace weir::engine {

Surveyor::~Surveyor() {
  for (Question& question : questions_) {
    question.answer.set_value(log::Failure{log::Fault::kRetriable, "the instance has stopped"});
  }
}

std::future<Surveyor::Ends> Surveyor::ask(std::vector<TopicPartition> partitions) {
  // Askers give up and ask again, so a broker that does not answer would let the queue grow.
  constexpr std::size_t kMostQuestions = 1'024;
  Question question{std::move(partitions)};
  std::future<Ends> answer = question.answer.get_future();
  const std::scoped_lock lock(mutex_);
  if (questions_.size() == kMostQuestions) {
    question.answer.set_value(log::Failure{log::Fault::kRetriable, "the broker is not answering"});
  } else {
    questions_.push_back(std::move(question));
    bell().ring();
  }
  return answer;
}

Result<bool> Surveyor::step() {
  std::unique_lock lock(mutex_);
  std::vector<Question> questions = std::exchange(questions_, {});
  lock.unlock();
  if (questions.empty()) return false;

  std::set<TopicPartition> distinct;
  for (const Question& question : questions) {
    distinct.insert(question.partitions.begin(), question.partitions.end());
  }
  const std::vector<TopicPartition> asked(distinct.begin(), distinct.end());
  const auto extents = admin_.watermarks(asked);
  for (Question& question : questions) {
    if (!extents) {
      question.answer.set_value(extents.error());
      continue;
    }
    std::vector<NextOffset> ends;
    ends.reserve(question.partitions.size());
    for (const TopicPartition& partition : question.partitions) {
      ends.push_back((*extents)[std::ranges::lower_bound(asked, partition) - asked.begin()].end);
    }
    question.answer.set_value(std::move(ends));
  }
  return true;
}

}  // namespace weir::engine
