#pragma once

#include <weir/builder.h>
#include <weir/row.h>

constexpr weir::Topic<weir::Row, weir::Row> kNotifications{"notifications"};

/// Writes one notification for each new order, with all its items, exactly once.
weir::Result<weir::Topology> notify_of_orders();
