// The schemas that Debezium 3.7 gave changes and markers in the capture pg-shop.
#pragma once

#include <string_view>

namespace weir::bench {

/// What follows `before` and `after` in a change.
inline constexpr std::string_view kEnvelopeFields =
    R"({"type":"struct","fields":[{"type":"string","optional":false,"field":"version"},{"type":"s)"
    R"(tring","optional":false,"field":"connector"},{"type":"string","optional":false,"field":"na)"
    R"(me"},{"type":"int64","optional":false,"field":"ts_ms"},{"type":"string","optional":true,"n)"
    R"(ame":"io.debezium.data.Enum","version":1,"parameters":{"allowed":"true,first,first_in_data)"
    R"(_collection,last_in_data_collection,last,false,incremental"},"default":"false","field":"sn)"
    R"(apshot"},{"type":"string","optional":false,"field":"db"},{"type":"string","optional":true,)"
    R"("field":"sequence"},{"type":"int64","optional":true,"field":"ts_us"},{"type":"int64","opti)"
    R"(onal":true,"field":"ts_ns"},{"type":"string","optional":false,"field":"schema"},{"type":"s)"
    R"(tring","optional":false,"field":"table"},{"type":"int64","optional":true,"field":"txId"},{)"
    R"("type":"int64","optional":true,"field":"lsn"},{"type":"int64","optional":true,"field":"xmi)"
    R"(n"},{"type":"string","optional":true,"field":"origin"},{"type":"int64","optional":true,"fi)"
    R"(eld":"origin_lsn"}],"optional":false,"name":"io.debezium.connector.postgresql.Source","ver)"
    R"(sion":1,"field":"source"},{"type":"struct","fields":[{"type":"string","optional":false,"fi)"
    R"(eld":"id"},{"type":"int64","optional":false,"field":"total_order"},{"type":"int64","option)"
    R"(al":false,"field":"data_collection_order"}],"optional":true,"name":"event.block","version")"
    R"(:1,"field":"transaction"},{"type":"string","optional":false,"field":"op"},{"type":"int64",)"
    R"("optional":true,"field":"ts_ms"},{"type":"int64","optional":true,"field":"ts_us"},{"type":)"
    R"("int64","optional":true,"field":"ts_ns"})";

inline constexpr std::string_view kMarkerKeySchema =
    R"({"type":"struct","fields":[{"type":"string","optional":false,"field":"id"}],"optional":fal)"
    R"(se,"name":"io.debezium.connector.common.TransactionMetadataKey","version":1})";

inline constexpr std::string_view kMarkerSchema =
    R"({"type":"struct","fields":[{"type":"string","optional":false,"field":"status"},{"type":"st)"
    R"(ring","optional":false,"field":"id"},{"type":"int64","optional":true,"field":"event_count")"
    R"(},{"type":"array","items":{"type":"struct","fields":[{"type":"string","optional":false,"fi)"
    R"(eld":"data_collection"},{"type":"int64","optional":false,"field":"event_count"}],"optional)"
    R"(":true,"name":"event.collection","version":1},"optional":true,"field":"data_collections"},)"
    R"({"type":"int64","optional":false,"field":"ts_ms"}],"optional":false,"name":"io.debezium.co)"
    R"(nnector.common.TransactionMetadataValue","version":1})";

}  // namespace weir::bench
