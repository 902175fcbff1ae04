// Keys and values, between a store's bytes and the forms that they travel in.
#pragma once

#include <string>

#include <weir/store_spec.h>

#include "api/proto/query.pb.h"
#include "api/query/call.h"

namespace weir::query {

/// As ListStores gives it.
std::string type_name(const DataType& type);

/// The bytes that a request's key stands for. `field` names it in a failure.
Outcome<std::string> key_bytes(const v1::Datum& datum, const DataType& type,
                               std::string_view field);

/// Falls back to bytes for whatever has no JSON form.
void fill(v1::Datum& datum, std::string bytes, const DataType& type, v1::Encoding encoding);

}  // namespace weir::query
