#include "engine/deploy/catalog.h"

#include <utility>

#include "engine/deploy/provision.h"

namespace weir::engine {

Catalog::Catalog(const Topology& topology, const Settings& settings, Layout first)
    : topology_(topology),
      settings_(settings),
      layout_(std::make_shared<const Layout>(std::move(first))) {}

std::shared_ptr<const Layout> Catalog::layout() const {
  const std::scoped_lock lock(mutex_);
  return layout_;
}

log::Outcome<> Catalog::refresh(log::Admin& admin) {
  const std::scoped_lock one_at_a_time(refreshing_);
  const auto existing = admin.topics();
  if (!existing) return existing.error();

  const Names names = settings_.names();
  Result<Layout> laid = lay_out(topology_, names, *existing);
  const Status fits = laid ? check_changelog_partitions(topology_, names, *laid) : laid.error();
  if (!fits) return log::Failure{log::Fault::kPermanent, fits.error().message};

  const std::scoped_lock lock(mutex_);
  if (*laid != *layout_) layout_ = std::make_shared<const Layout>(*std::move(laid));
  return {};
}

log::Outcome<std::optional<std::int32_t>> Catalog::find_output(const std::string& topic,
                                                               log::Admin& admin) {
  const auto known = [&]() -> std::optional<std::int32_t> {
    const std::shared_ptr<const Layout> current = layout();
    const auto found = current->topics.find(topic);
    if (found == current->topics.end()) return std::nullopt;
    return found->second;
  };
  if (known()) return known();

  if (settings_.new_output_partitions != 0) {
    const log::Outcome<> made = admin.create({topic, settings_.new_output_partitions});
    if (!made) return made.error();
  }
  if (const log::Outcome<> refreshed = refresh(admin); !refreshed) return refreshed.error();
  return known();
}

}  // namespace weir::engine
