// A consistent table as a stream: of its changes, or of those that turn a condition. Each change
// comes with the row as it was, so neither needs a store.
#include <memory>
#include <utility>

#include "operators/consistent/announcer.h"
#include "operators/consistent/operators.h"

namespace weir::consistent {
namespace {

class Outlet final : public Operator {
 public:
  Outlet(Context& context, const std::string& name, detail::RowMapper test)
      : announcer_(context, name), test_(std::move(test)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const auto& [commit, key, before, after] = Delta::of(record);
    if (!test_) return announcer_.announce(commit, key, {after});
    const bool held = before && test_(key, *before, buffer_);
    const bool holds = after && test_(key, *after, buffer_);
    if (holds != held) announcer_.announce(commit, key, {after ? after : before, holds});
  }

 private:
  Announcer announcer_;
  detail::RowMapper test_;
  std::string buffer_;
};

OperatorSpec outlet(std::string label, const std::string& name, detail::RowMapper test) {
  return Announcer::announcing(
      {.label = std::move(label),
       .make = [name, test = std::move(test)](
                   Context& context) { return std::make_unique<Outlet>(context, name, test); },
       .forgetful = true});
}

}  // namespace

OperatorSpec changes(const std::string& name) { return outlet("changes of " + name, name, {}); }

OperatorSpec transitions(const std::string& name, detail::RowMapper test) {
  return outlet("when " + name, "when " + name, std::move(test));
}

}  // namespace weir::consistent
