// Avro, as Apache's own C library writes it, and the schema registry's client against a mock.
#include <array>

#include <avro.h>

#include "operators/cdc/decode/avro_schema.h"
#include "tests/unit/rows/records.h"
#include "tests/unit/rows/registry_mock.h"

namespace weir::rows_test {
namespace {

using namespace std::string_literals;
using namespace std::chrono_literals;

void put(avro_value_t& target, const Cell& cell);

void put_nested(avro_value_t& target, const Cell& cell) {
  for (const Cell& part : cell.cells()) {
    const std::string name(part.name());
    avro_value_t child{};
    const avro_type_t type = avro_value_get_type(&target);
    if (type == AVRO_ARRAY) avro_value_append(&target, &child, nullptr);
    if (type == AVRO_MAP) avro_value_add(&target, name.c_str(), &child, nullptr, nullptr);
    if (type == AVRO_RECORD) avro_value_get_by_name(&target, name.c_str(), &child, nullptr);
    put(child, part);
  }
}

// Every union here has null first. Bytes are given as text.
int put_scalar(avro_value_t& target, const Cell& cell) {
  std::string text = cell.to_string();
  switch (avro_value_get_type(&target)) {
    case AVRO_BOOLEAN:
      return avro_value_set_boolean(&target, cell.as<bool>() ? 1 : 0);
    case AVRO_INT32:
      return avro_value_set_int(&target, cell.as<std::int32_t>());
    case AVRO_INT64:
      return avro_value_set_long(&target, cell.as<std::int64_t>());
    case AVRO_FLOAT:
      return avro_value_set_float(&target, cell.as<float>());
    case AVRO_DOUBLE:
      return avro_value_set_double(&target, cell.as<double>());
    case AVRO_STRING:
      return avro_value_set_string(&target, text.c_str());
    case AVRO_BYTES:
      return avro_value_set_bytes(&target, text.data(), text.size());
    case AVRO_FIXED:
      return avro_value_set_fixed(&target, text.data(), text.size());
    case AVRO_ENUM:
      return avro_value_set_enum(&target, cell.as<int>());
    default:
      return avro_value_set_null(&target);
  }
}

void put(avro_value_t& target, const Cell& cell) {
  if (avro_value_get_type(&target) == AVRO_UNION) {
    avro_value_t branch{};
    avro_value_set_branch(&target, cell.is_null() ? 0 : 1, &branch);
    put(branch, cell);
  } else if (cell.type() >= CellType::kArray) {
    put_nested(target, cell);
  } else {
    EXPECT_EQ(put_scalar(target, cell), 0) << cell.name();
  }
}

std::string to_avro(const std::string& schema_text, const std::string& json) {
  avro_schema_t schema = nullptr;
  if (avro_schema_from_json_length(schema_text.data(), schema_text.size(), &schema) != 0) {
    throw std::runtime_error(avro_strerror());
  }
  avro_value_iface_t* const type = avro_generic_class_from_schema(schema);
  avro_value_t value{};
  avro_generic_value_new(type, &value);
  put(value, Row().set("root", Row::from_json(json))["root"]);
  std::array<char, 4096> buffer{};
  avro_writer_t writer = avro_writer_memory(buffer.data(), buffer.size());
  EXPECT_EQ(avro_value_write(writer, &value), 0);
  std::string bytes(buffer.data(), static_cast<std::size_t>(avro_writer_tell(writer)));
  avro_writer_free(writer);
  avro_value_decref(&value);
  avro_value_iface_decref(type);
  avro_schema_decref(schema);
  return bytes;
}

std::string record(const std::string& name, const std::string& fields) {
  return R"({"type":"record","name":")" + name + R"(","fields":[)" + fields + "]}";
}

std::string field(const std::string& name, const std::string& type) {
  return R"({"name":")" + name + R"(","type":)" + type + "}";
}

std::string envelope_of(const std::string& columns) {
  return record("shop.Envelope", field("before", R"(["null",)" + record("Value", columns) + "]") +
                                     "," + field("after", R"(["null","Value"])") + "," +
                                     field("op", R"("string")"));
}

std::string registered(const std::string& schema) { return Row().set("schema", schema).to_json(); }

std::string key_schema() { return record("Key", field("id", R"("int")")); }

class Avro : public ::testing::Test {
 protected:
  static Message serve_insert(RegistryMock& registry) {
    const std::string schema = envelope_of(field("id", R"("int")"));
    registry.answer("/schemas/ids/1", 200, registered(key_schema()));
    registry.answer("/schemas/ids/258", 200, registered(schema));
    return {
        .key = "\0\0\0\0\1"s + to_avro(key_schema(), R"({"id":7})"),
        .value = "\0\0\0\1\2"s + to_avro(schema, R"({"before":null,"after":{"id":7},"op":"c"})")};
  }

  // The JSON of one column of that type and value.
  std::string column(const std::string& type, const std::string& value,
                     const std::string& op = "c") {
    const std::string schema = envelope_of(field("c", type));
    registry_.answer("/schemas/ids/3", 200, registered(schema));
    const std::string datum =
        R"({"before":null,"after":{"c":)" + value + R"(},"op":")" + op + "\"}";
    const Change change = change_of({.value = "\0\0\0\0\3"s + to_avro(schema, datum)}, options_);
    return change.after["c"].is_unchanged() ? "unchanged" : change.after["c"].to_json();
  }

  static constexpr const char* kInserted =
      R"({"table":"public.orders","op":"insert","key":{"id":7},"after":{"id":7}})";

  RegistryMock registry_;
  Message insert_ = serve_insert(registry_);
  DecodeOptions options_{.registry = {.url = registry_.url() + "/", .timeout = 30s}};
};

TEST_F(Avro, FetchesEachSchemaOnce) {
  cdc::Decoder decoder(options_);
  for (int round = 0; round < 3; ++round)
    EXPECT_EQ(decode(decoder, insert_).change.to_json(), kInserted);
  EXPECT_EQ(registry_.requests().size(), 2U);
}

TEST_F(Avro, ReadsEveryType) {
  for (const auto& [type, value] : std::vector<std::pair<const char*, const char*>>{
           {R"("boolean")", "true"},
           {R"("long")", "-9223372036854775808"},
           {R"("float")", "1.1"},
           {R"("double")", "-1e+300"},
           {R"(["null","string"])", "\"é\""},
           {R"(["null","string"])", "null"},
           {R"(["null","int","string"])", "5"},
           {R"({"type":"array","items":["null","int"]})", "[1,null]"},
           {R"({"type":"map","values":"long"})", R"({"a":1,"b":2})"}}) {
    EXPECT_EQ(column(type, value), value) << type;
  }
  EXPECT_EQ(column(R"("bytes")", R"("abc")"), R"("YWJj")");
  EXPECT_EQ(column(R"({"type":"enum","name":"E","symbols":["sad","glad"]})", "1"), R"("glad")");
  EXPECT_EQ(column(R"("bytes")", R"("__debezium_unavailable_value")", "u"), "unchanged");
}

TEST_F(Avro, ReadsLogicalTypesFromTheSchemasJson) {
  EXPECT_EQ(column(R"(["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}])",
                   R"("ab")"),
            R"("249.30")");
  EXPECT_EQ(column(R"({"type":"fixed","name":"F","size":1,"logicalType":"decimal"})", R"("a")"),
            R"("97")");
  EXPECT_EQ(
      column(R"({"type":"record","name":"V","connect.name":"io.debezium.data.VariableScaleDecimal",
                       "fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]})",
             R"({"scale":3,"value":"a"})"),
      R"("0.097")");
  EXPECT_EQ(column(R"({"type":"int","logicalType":"date"})", "20512"), R"("2026-02-28")");
  EXPECT_EQ(column(R"({"type":"long","logicalType":"timestamp-micros"})", "1"),
            R"("1970-01-01T00:00:00.000001Z")");
  EXPECT_EQ(column(R"({"type":"long","connect.name":"io.debezium.time.MicroTime"})", "1"),
            R"("00:00:00.000001")");
  EXPECT_EQ(column(R"({"type":"long","logicalType":"timestamp-millis",
                       "connect.name":"org.apache.kafka.connect.data.Timestamp"})",
                   "1"),
            R"("1970-01-01T00:00:00.001")");
  EXPECT_EQ(column(R"({"type":"string","logicalType":"date"})", R"("soon")"), R"("soon")");
}

TEST_F(Avro, FindsTheSchemaByGuidOrByHeader) {
  registry_.answer("/schemas/guids/30313233-3435-3637-3839-616263646566", 200,
                   registered(key_schema()));
  const std::string body = to_avro(key_schema(), R"({"id":7})");
  insert_.key = "\1"s + "0123456789abcdef" + body;
  EXPECT_EQ(change_of(insert_, options_).to_json(), kInserted);
  insert_.key = body;
  insert_.headers = {{"__key_schema_id", "\1"s + "0123456789abcdef"}};
  EXPECT_EQ(change_of(insert_, options_).to_json(), kInserted);
}

TEST_F(Avro, FollowsReferences) {
  Row answer = Row().set("schema", "\"Key\"");
  answer.set("references", std::vector{Row().set("subject", "a/../b c").set("version", 4)});
  registry_.answer("/schemas/ids/1", 200, answer.to_json());
  registry_.answer("/subjects/a%2F..%2Fb%20c/versions/4?deleted=true", 200,
                   registered(key_schema()));
  EXPECT_EQ(change_of(insert_, options_).to_json(), kInserted);
}

TEST_F(Avro, RefusesARecordCutAnywhere) {
  cdc::Decoder decoder(options_);
  const std::string value = insert_.value.value_or("");
  for (std::size_t size = 1; size < value.size(); ++size) {
    EXPECT_TRUE(
        throws([&] { return decode(decoder, {.value = value.substr(0, size)}); }, "cut short"));
  }
  EXPECT_TRUE(throws([&] { return decode(decoder, {.value = value + 'x'}); }, "damaged"));
}

TEST(AvroSchema, TrustsNoCountLengthOrDepth) {
  const auto read = [](const std::string& schema, const std::string& body) {
    std::string cells;
    return cdc::AvroSchema(std::vector{schema}).read(body, 4096, cells).to_json();
  };
  const std::string huge = "\x80\x80\x80\x80\x80\x80\x01";
  EXPECT_EQ(read(R"({"type":"array","items":"int"})", "\3\4\2\4\2\6\0"s), "[1,2,3]");  // In blocks.
  EXPECT_TRUE(throws([&] { return read(R"({"type":"array","items":"null"})", huge); }, "unfolds"));
  EXPECT_TRUE(throws([&] { return read(R"("bytes")", huge); }, "cut short"));
  EXPECT_TRUE(throws([&] { return read(R"(["null"])", "\2"); }, "damaged"));
  EXPECT_TRUE(throws([&] { return read(R"("string")", "\2\xFF"); }, "UTF-8"));
  const std::string list = record("L", field("next", R"(["null","L"])"));
  EXPECT_EQ(read(list, "\2\0"s), R"({"next":{"next":null}})");
  EXPECT_TRUE(throws([&] { return read(list, std::string(100'000, '\2')); }, "64 levels"));
  EXPECT_TRUE(throws([&] { return read(R"("Missing")", ""); }, "\"Missing\" is not defined"));

  std::string doubling = field("f", record("R0", ""));
  for (int level = 1; level < 40; ++level) {
    const std::string half = "\"R" + std::to_string(level - 1) + '"';
    doubling += "," + field("f", record("R" + std::to_string(level),
                                        field("a", half) + "," + field("b", half)));
  }
  EXPECT_TRUE(throws([&] { return read(record("Top", doubling), ""); }, "too large"));
}

using Registry = Avro;

TEST_F(Registry, AnOutageIsRetriedAndNeverABadRecord) {
  cdc::Decoder decoder(options_);
  for (const auto& [status, body] :
       std::vector<std::pair<int, const char*>>{{RegistryMock::kHangUp, ""},
                                                {500, R"({"error_code":50001})"},
                                                {503, ""},
                                                {429, ""},
                                                {404, "<html>no backend</html>"},
                                                {200, "<html>sign in</html>"},
                                                {200, R"({"schema":)"}}) {
    registry_.answer("/schemas/ids/258", status, body);
    EXPECT_TRUE(throws<TryAgain>([&] { return decode(decoder, insert_); }, registry_.url()))
        << status;
  }
  serve_insert(registry_);
  registry_.answer("/schemas/ids/1", 503, "");
  EXPECT_TRUE(throws<TryAgain>([&] { return decode(decoder, insert_); }, "/schemas/ids/1 "));
  serve_insert(registry_);
  EXPECT_EQ(decode(decoder, insert_).change.to_json(), kInserted);
}

TEST_F(Registry, AnAttemptEndsAtItsTimeout) {
  registry_.answer("/schemas/ids/258", RegistryMock::kSilent, "");
  options_.registry.timeout = 50ms;
  EXPECT_TRUE(throws<TryAgain>([&] { return change_of(insert_, options_); }, "Timeout"));
}

TEST_F(Registry, ASchemaThatItLacksOrThatIsNotAvroIsABadRecord) {
  EXPECT_TRUE(
      throws([&] { return change_of({.value = "\0\0\0\0\11"s}, options_); }, "no /schemas/ids/9"));
  registry_.answer("/schemas/ids/258", 200, R"({"schemaType":"PROTOBUF","schema":"message M {}"})");
  EXPECT_TRUE(throws([&] { return change_of(insert_, options_); }, "PROTOBUF"));
}

TEST_F(Registry, GetsThePasswordAndNoMessageShowsIt) {
  DecodeOptions in_url = options_;
  in_url.registry.url.insert(std::string_view("http://").size(), "ann:s3cret@");
  options_.registry.user = "ann";
  options_.registry.password = "s3cret";
  for (const DecodeOptions& options : {options_, in_url}) {
    for (const int status : {401, 403, 302, 500, RegistryMock::kHangUp}) {
      registry_.answer("/schemas/ids/258", status, "ann:s3cret");
      const auto attempt = [&] { return change_of(insert_, options); };
      EXPECT_TRUE(status >= 300 && status < 500 ? throws<Fatal>(attempt, registry_.url())
                                                : throws<TryAgain>(attempt, registry_.url()));
      EXPECT_FALSE(throws<std::exception>(attempt, "s3cret"));
      EXPECT_NE(registry_.requests().back().find("Basic YW5uOnMzY3JldA==\r"), std::string::npos);
    }
  }
}

TEST_F(Registry, IsTrustedOverTlsOnlyByItsAuthority) {
  RegistryMock secure(RegistryMock::Security::kTls);
  const RegistryMock stranger(RegistryMock::Security::kTls);
  serve_insert(secure);
  options_.registry.url = secure.url();
  for (const std::string& authority : {""s, stranger.pem_file(), secure.pem_file() + ".missing"}) {
    options_.registry.ca_file = authority;
    EXPECT_TRUE(throws<Fatal>([&] { return change_of(insert_, options_); }, "ca_file"));
  }
  EXPECT_TRUE(secure.requests().empty());
  options_.registry.ca_file = secure.pem_file();
  EXPECT_EQ(change_of(insert_, options_).to_json(), kInserted);
}

TEST_F(Registry, IsShownAClientCertificate) {
  RegistryMock secure(RegistryMock::Security::kMutualTls);
  serve_insert(secure);
  options_.registry.url = secure.url();
  options_.registry.ca_file = secure.pem_file();
  EXPECT_TRUE(throws<TryAgain>([&] { return change_of(insert_, options_); }, secure.url()));
  options_.registry.certificate_file = options_.registry.key_file = secure.pem_file();
  EXPECT_EQ(change_of(insert_, options_).to_json(), kInserted);
}

}  // namespace
}  // namespace weir::rows_test
