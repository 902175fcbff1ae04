// filter and map: both sides of a change go through one callback.
#include <memory>
#include <utility>

#include "operators/consistent/delta.h"
#include "operators/consistent/operators.h"

namespace weir::consistent {
namespace {

class Convert final : public Operator {
 public:
  Convert(Context& context, detail::RowMapper mapper)
      : context_(context), mapper_(std::move(mapper)) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    Delta delta = Delta::of(record);
    if (delta.before) delta.before = mapper_(delta.key, *delta.before, before_);
    if (delta.after) delta.after = mapper_(delta.key, *delta.after, after_);
    forward_delta(context_, delta);
  }

 private:
  Context& context_;
  detail::RowMapper mapper_;
  std::string before_;
  std::string after_;
};

}  // namespace

OperatorSpec convert(const std::string& label, detail::RowMapper mapper) {
  return {.label = label,
          .make = [mapper = std::move(mapper)](
                      Context& context) { return std::make_unique<Convert>(context, mapper); },
          .forgetful = true,
          .consistent = true};
}

}  // namespace weir::consistent
