// Stops an application that would route its outbox in another way than it has so far. Neither way
// can take up what the other has read and not yet sent.

#include <memory>
#include <string>

#include <fmt/core.h>

#include "operators/cdc/steps.h"

namespace weir::cdc {
namespace {

constexpr Bytes kWayKey = "way";

class WayGuard final : public Operator {
 public:
  WayGuard(Store& store, bool by_markers)
      : store_(store), way_(by_markers ? "with markers" : "without markers") {}

  void process(const AnyRecord& /*record*/, Port /*input*/) override {}

  void resume() override {
    const NullableBytes before = store_.get(kWayKey);
    if (!before) return store_.put(kWayKey, way_);
    if (*before == way_) return;
    throw Fatal(fmt::format(
        "this outbox has been routed {}, but the marker topic has changed, and it would now be "
        "routed {}. To go on as before, call route_outbox() on transactions, or "
        "route_outbox_without_markers(). A new app id would send all events again",
        *before, way_));
  }

 private:
  Store& store_;
  std::string_view way_;
};

}  // namespace

OperatorSpec outbox_way_guard(const std::string& store, bool by_markers) {
  return {.label = "route outbox",
          .make =
              [store, by_markers](Context& context) {
                return std::make_unique<WayGuard>(context.store(store), by_markers);
              },
          .stores = {store},
          .forgetful = true};
}

}  // namespace weir::cdc
