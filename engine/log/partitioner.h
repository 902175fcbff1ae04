#pragma once

#include <cstdint>

#include <weir/types.h>

namespace weir::log {

/// Where Java's producer puts a record with this key: its murmur2 hash, modulo `partitions`.
Partition partition_of(Bytes key, std::int32_t partitions);

}  // namespace weir::log
