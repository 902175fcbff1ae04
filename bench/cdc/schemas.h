// The schemas that Debezium 3.7 gave the orders table and the markers in the capture pg-shop.
#pragma once

#include <string_view>

namespace weir::bench {

inline constexpr std::string_view kRowKeySchema =
    R"({"type":"struct","fields":[{"type":"int32","optional":false,"field":"id"}],"optional":fals)"
    R"(e,"name":"shop.public.orders.Key"})";

inline constexpr std::string_view kRowSchema =
    R"({"type":"struct","fields":[{"type":"struct","fields":[{"type":"int32","optional":false,"fi)"
    R"(eld":"id"},{"type":"int32","optional":false,"field":"customer_id"},{"type":"string","optio)"
    R"(nal":false,"field":"status"},{"type":"bytes","optional":false,"name":"org.apache.kafka.con)"
    R"(nect.data.Decimal","version":1,"parameters":{"scale":"2","connect.decimal.precision":"12"})"
    R"(,"field":"total"},{"type":"string","optional":true,"field":"note"}],"optional":true,"name")"
    R"(:"shop.public.orders.Value","field":"before"},{"type":"struct","fields":[{"type":"int32",")"
    R"(optional":false,"field":"id"},{"type":"int32","optional":false,"field":"customer_id"},{"ty)"
    R"(pe":"string","optional":false,"field":"status"},{"type":"bytes","optional":false,"name":"o)"
    R"(rg.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"2","connect.decim)"
    R"(al.precision":"12"},"field":"total"},{"type":"string","optional":true,"field":"note"}],"op)"
    R"(tional":true,"name":"shop.public.orders.Value","field":"after"},{"type":"struct","fields":)"
    R"([{"type":"string","optional":false,"field":"version"},{"type":"string","optional":false,"f)"
    R"(ield":"connector"},{"type":"string","optional":false,"field":"name"},{"type":"int64","opti)"
    R"(onal":false,"field":"ts_ms"},{"type":"string","optional":true,"name":"io.debezium.data.Enu)"
    R"(m","version":1,"parameters":{"allowed":"true,first,first_in_data_collection,last_in_data_c)"
    R"(ollection,last,false,incremental"},"default":"false","field":"snapshot"},{"type":"string",)"
    R"("optional":false,"field":"db"},{"type":"string","optional":true,"field":"sequence"},{"type)"
    R"(":"int64","optional":true,"field":"ts_us"},{"type":"int64","optional":true,"field":"ts_ns")"
    R"(},{"type":"string","optional":false,"field":"schema"},{"type":"string","optional":false,"f)"
    R"(ield":"table"},{"type":"int64","optional":true,"field":"txId"},{"type":"int64","optional":)"
    R"(true,"field":"lsn"},{"type":"int64","optional":true,"field":"xmin"},{"type":"string","opti)"
    R"(onal":true,"field":"origin"},{"type":"int64","optional":true,"field":"origin_lsn"}],"optio)"
    R"(nal":false,"name":"io.debezium.connector.postgresql.Source","version":1,"field":"source"},)"
    R"({"type":"struct","fields":[{"type":"string","optional":false,"field":"id"},{"type":"int64")"
    R"(,"optional":false,"field":"total_order"},{"type":"int64","optional":false,"field":"data_co)"
    R"(llection_order"}],"optional":true,"name":"event.block","version":1,"field":"transaction"},)"
    R"({"type":"string","optional":false,"field":"op"},{"type":"int64","optional":true,"field":"t)"
    R"(s_ms"},{"type":"int64","optional":true,"field":"ts_us"},{"type":"int64","optional":true,"f)"
    R"(ield":"ts_ns"}],"optional":false,"name":"shop.public.orders.Envelope","version":2})";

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
