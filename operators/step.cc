// The operator behind filter, map and their kin: one shared function, and no state.

#include <memory>
#include <string>
#include <utility>

#include <weir/detail/steps.h>

namespace weir::detail {
namespace {

class StepOperator final : public Operator {
 public:
  StepOperator(Context& context, std::shared_ptr<const Step> step)
      : context_(context), step_(std::move(step)) {}

  void process(const AnyRecord& record, Port /*input*/) override { (*step_)(record, context_); }

 private:
  Context& context_;
  std::shared_ptr<const Step> step_;
};

}  // namespace

OperatorSpec step_operator(std::string label, Step step) {
  return {.label = std::move(label),
          .make = [shared = std::make_shared<const Step>(std::move(step))](
                      Context& context) { return std::make_unique<StepOperator>(context, shared); },
          .forgetful = true};
}

std::vector<std::string> names_of(const std::vector<StoreSpec>& stores) {
  std::vector<std::string> names;
  names.reserve(stores.size());
  for (const StoreSpec& store : stores) names.push_back(store.name);
  return names;
}

}  // namespace weir::detail
