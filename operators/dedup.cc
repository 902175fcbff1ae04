// Forwards each record whose id has not been seen within the retention time.

#include <memory>
#include <string>
#include <utility>

#include "operators/recent_ids.h"

namespace weir::detail {
namespace {

class Dedup final : public Operator {
 public:
  Dedup(Context& context, Store& store, IdOf id_of, DedupOptions options)
      : context_(context), id_of_(std::move(id_of)), recent_(context, store, options) {}

  void process(const AnyRecord& record, Port /*input*/) override {
    const std::optional<std::string> id = id_of_(record);
    if (id && recent_.sight(*id)) return context_.count_drop("duplicate");
    context_.forward(record, Port{});
  }

  void resume() override { recent_.expire_some(); }
  void on_timer(const Timer& /*timer*/) override { recent_.expire_some(); }

 private:
  Context& context_;
  IdOf id_of_;
  RecentIds recent_;
};

}  // namespace

OperatorSpec dedup_operator(const std::string& store, IdOf id_of, DedupOptions options) {
  return {.label = "dedup " + store,
          .make =
              [store, id_of = std::move(id_of), options](Context& context) {
                return std::make_unique<Dedup>(context, context.store(store), id_of, options);
              },
          .stores = {store},
          .forgetful = true,
          .groups_by_key = true};
}

}  // namespace weir::detail
