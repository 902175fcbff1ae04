#include "bench/versus/report.h"

#include <algorithm>
#include <functional>

#include <boost/json.hpp>
#include <fmt/core.h>

namespace weir::bench {
namespace {

constexpr std::string_view kColumns = "{:<28}{:>20}{:>20}{:>10}{:>9}{:>9}\n";

struct Spread {
  double lowest;
  double median;
  double highest;
};

template <class Figure>
std::optional<Spread> spread_of(const std::vector<Lap>& laps, Figure figure) {
  std::vector<double> values;
  for (const Lap& lap : laps) {
    if (const std::optional<double> value = std::invoke(figure, lap)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
  return Spread{values.front(), median, values.back()};
}

std::optional<double> median_of(const std::optional<Spread>& spread) {
  return spread ? std::optional(spread->median) : std::nullopt;
}

/// With half of the range, as a share of the median.
std::string with_spread(const Spread& rate) {
  return fmt::format("{:.0f} ±{:2.0f}%", rate.median,
                     50 * (rate.highest - rate.lowest) / rate.median);
}

std::string rounded(std::optional<double> value) {
  return value ? fmt::format("{:.0f}", *value) : "-";
}

}  // namespace

Lap Entry::typical() const {
  return {spread_of(laps, &Lap::records_per_second)->median,
          spread_of(laps, &Lap::records_per_cpu_second)->median,
          spread_of(laps, &Lap::peak_mib)->highest,
          median_of(spread_of(laps, &Lap::p50_ms)),
          median_of(spread_of(laps, &Lap::p99_ms)),
          median_of(spread_of(laps, &Lap::idle_percent))};
}

void Report::heading(const std::string& title) {
  fmt::print(tables_, "\n{}\n", title);
  fmt::print(tables_, kColumns, "", "records/s", "per CPU-second", "peak MiB", "p50 ms", "p99 ms");
}

boost::json::object Report::row(const Entry& entry) {
  const Lap typical = entry.typical();
  fmt::print(tables_, kColumns, entry.contender,
             with_spread(*spread_of(entry.laps, &Lap::records_per_second)),
             with_spread(*spread_of(entry.laps, &Lap::records_per_cpu_second)),
             rounded(typical.peak_mib), rounded(typical.p50_ms), rounded(typical.p99_ms));
  (void)std::fflush(tables_);

  boost::json::object figures;
  const auto add = [&](const char* name, auto figure) {
    if (const std::optional<Spread> spread = spread_of(entry.laps, figure)) {
      figures[name] = {
          {"median", spread->median}, {"lowest", spread->lowest}, {"highest", spread->highest}};
    }
  };
  add("records_per_second", &Lap::records_per_second);
  add("records_per_cpu_second", &Lap::records_per_cpu_second);
  add("peak_mib", &Lap::peak_mib);
  add("p50_ms", &Lap::p50_ms);
  add("p99_ms", &Lap::p99_ms);
  return figures;
}

double Report::at_least(const std::string& what, double value, double target) {
  return judge(what, value, fmt::format("at least {}", target), value >= target);
}

double Report::at_most(const std::string& what, double value, double target) {
  return judge(what, value, fmt::format("at most {}", target), value <= target);
}

double Report::judge(const std::string& what, double value, const std::string& target, bool met) {
  fmt::print(tables_, "  {}: {:.2f} ({}: {})\n", what, value, target, met ? "met" : "MISSED");
  (void)std::fflush(tables_);
  return value;
}

}  // namespace weir::bench
