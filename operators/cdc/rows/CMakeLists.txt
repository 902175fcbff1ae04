# The data model, and the decoders that produce it.
weir_library(weir_rows
  SOURCES
    cell.cc change.cc decimal.cc iso8601.cc json_reader.cc json_writer.cc key.cc
    protobuf_mapping.cc row.cc stored.cc
    ../decode/avro_format.cc ../decode/avro_schema.cc ../decode/columns.cc ../decode/convert.cc
    ../decode/decoder.cc ../decode/envelope.cc ../decode/flattened.cc ../decode/json_format.cc ../decode/placeholder.cc
    ../decode/registry.cc ../decode/shape.cc
  LINKS
    absl::strings absl::time Boost::headers CURL::libcurl fmt::fmt protobuf::libprotobuf
    simdjson::simdjson)

# Unoptimised, simdjson's inline layers would make every test that reads JSON many times slower.
set_source_files_properties(json_reader.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Debug>:-O1>)
