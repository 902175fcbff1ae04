// The service as a client in another language meets it: through gRPC, with no codecs.
#include <cstdint>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <weir/builder.h>
#include <weir/row.h>
#include <weir/table.h>

#include "api/proto/query.grpc.pb.h"
#include "tests/support/assertions.h"
#include "tests/unit/queries/cluster.h"

namespace weir::test {
namespace {

namespace v1 = query::v1;

class GrpcWire : public testing::Test {
 protected:
  template <class K, class V>
  static void add_table(Builder& builder, std::string_view name) {
    builder.table(Topic<K, V>{name}, KeyValueStore<K, V>{.name = name, .queryable = true});
  }

  static Result<Topology> topology() {
    Builder builder;
    add_table<std::int64_t, double>(builder, "numbers");
    add_table<std::string, Row>(builder, "rows");
    add_table<v1::Window, Bytes>(builder, "messages");
    return builder.build();
  }

  template <class K, class V>
  void put(const std::string& store, const K& key, const V& value) {
    const RecordPlace place = cluster.write(store, {encode_key(key), encode_key(value)});
    ASSERT_TRUE(succeeds(
        cluster.queries(0).get(KeyValueStore<K, V>{store}, key, {.after = {.records = {place}}})));
  }

  /// From protobuf's text format, to "key=value" or the error. Bytes are shown in brackets.
  std::string get(const std::string& text, const std::string& encoding = "ENCODING_JSON") {
    v1::GetRequest request;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
        text + " options { encoding: " + encoding + " }", &request));
    grpc::ClientContext context;
    v1::GetResponse response;
    const grpc::Status status = v1::Query::Stub(channel).Get(&context, request, &response);
    if (!status.ok()) return std::to_string(status.error_code()) + ": " + status.error_message();
    if (response.results(0).entries().empty()) return "nothing";
    const auto show = [](const v1::Datum& datum) {
      return datum.has_json() ? datum.json() : "[" + datum.bytes() + "]";
    };
    const v1::Entry& entry = response.results(0).entries(0);
    return show(entry.key()) + "=" + show(entry.value());
  }

  /// Sends one message of any bytes, and returns the status with the first response's bytes.
  std::pair<grpc::Status, std::string> call(const std::string& method, const std::string& bytes) {
    grpc::ClientContext context;
    const grpc::Slice slice(bytes);
    grpc::ByteBuffer response;
    grpc::Status status;
    grpc::CompletionQueue queue;
    const auto reader = grpc::GenericStub(channel).PrepareUnaryCall(
        &context, method, grpc::ByteBuffer(&slice, 1), &queue);
    reader->StartCall();
    reader->Finish(&response, &status, this);
    void* tag = nullptr;
    bool worked = false;
    queue.Next(&tag, &worked);
    grpc::Slice whole;
    (void)response.DumpToSingleSlice(&whole);
    return {status, std::string(whole.begin(), whole.end())};
  }

  static std::shared_ptr<grpc::Channel> open(const std::string& address) {
    grpc::ChannelArguments direct;
    direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), direct);
  }

  QueryCluster cluster{topology(), {{"numbers", 1}, {"rows", 1}, {"messages", 1}}, 1};
  std::shared_ptr<grpc::Channel> channel = open(cluster.address(0));
};

TEST_F(GrpcWire, NumbersTravelAsJsonWithAllTheirDigits) {
  put("numbers", std::int64_t{9'007'199'254'740'993}, 0.1);
  put("numbers", std::int64_t{-1}, std::numeric_limits<double>::infinity());
  EXPECT_EQ(get(R"(lookups { store: "numbers" key { json: "9007199254740993" } })"),
            "9007199254740993=0.1");
  EXPECT_EQ(get(R"(lookups { store: "numbers" key { json: '"-1"' } })"), R"(-1="Infinity")");
  EXPECT_EQ(get(R"(lookups { store: "numbers" key { text: "9007199254740992" } })"), "nothing");
  EXPECT_EQ(get(R"(lookups { store: "numbers" key { text: "-1" } })", "ENCODING_BYTES"),
            "[" + std::string(8, '\xff') + "]=[\x7f\xf0" + std::string(6, '\0') + "]");
}

TEST_F(GrpcWire, TextRowsAndMessagesTravelAsJsonAndTheRestAsBytes) {
  put("rows", std::string("a\"<é>\n"), Row().set("id", 7).set("name", "Ann"));
  put("rows", std::string("\xff"), Row());
  v1::Window window;
  window.set_start_ms(5);
  put("messages", window, std::string("opaque"));
  EXPECT_EQ(get(R"(lookups { store: "rows" key { text: 'a"<é>\n' } })"),
            R"("a\"<é>\n"={"id":7,"name":"Ann"})");
  EXPECT_EQ(get(R"(lookups { store: "rows" key { bytes: "\xff" } })"), "[\xff]={}");
  EXPECT_EQ(get(R"(lookups { store: "messages" key { json: '{"start_ms": 5}' } })"),
            R"({"start_ms":"5"}=[opaque])");
}

TEST_F(GrpcWire, AKeyThatIsNotOfItsTypeIsAnInvalidArgument) {
  const auto with_key = [&](const std::string& store, const std::string& key) {
    return get("lookups { store: '" + store + "' key { " + key + " } }");
  };
  EXPECT_EQ(get(""), "3: the request has no lookups");
  EXPECT_EQ(with_key("", "text: '1'"), "3: the request names no store");
  EXPECT_EQ(with_key("rows", ""), "3: the key is empty; set its bytes, json or text");
  EXPECT_TRUE(mentions(with_key("numbers", "json: '1.5'"), "3: the key cannot be read as int64"));
  EXPECT_TRUE(mentions(with_key("numbers", "json: '9223372036854775808'"), "out of range"));
  EXPECT_TRUE(mentions(with_key("numbers", "bytes: '1'"), "of 8 bytes and not 1"));
  EXPECT_TRUE(mentions(with_key("rows", "json: 'ann'"), "put it in quotes"));
  EXPECT_TRUE(mentions(with_key("rows", "json: '" + std::string(100'000, '[') + "'"), "3: "));
  EXPECT_TRUE(mentions(with_key("messages", R"(json: '{"nope": 1}')"), {"3: ", "nope"}));
  EXPECT_EQ(get("lookups { store: 'rows' key { text: 'a' } }", "9"), "3: there is no encoding 9");
  EXPECT_TRUE(mentions(with_key(std::string(100'000, 's'), "text: 'a'"), "5: there is no store"));
}

TEST_F(GrpcWire, BytesThatAreNoRequestAreAnInvalidArgumentToEveryMethod) {
  const auto& service = *v1::GetRequest::descriptor()->file()->service(0);
  ASSERT_EQ(service.method_count(), 6);
  for (int index = 0; index < service.method_count(); ++index) {
    const std::string& name = service.method(index)->name();
    const grpc::Status status = call("/weir.query.v1.Query/" + name, "\xff\xff\xff").first;
    EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT) << name;
    EXPECT_EQ(status.error_message(),
              "the request is not a valid weir.query.v1." + name + "Request");
  }
  const grpc::Status huge = call("/weir.query.v1.Query/Get", std::string(5U << 20U, '\0')).first;
  EXPECT_EQ(huge.error_code(), grpc::RESOURCE_EXHAUSTED);
  EXPECT_TRUE(mentions(huge.error_message(), "larger than max"));
  EXPECT_EQ(get("lookups { store: 'rows' key { text: 'a' } }"), "nothing");
}

// Debian ships neither service's .proto, so the requests are spelt out: a field's tag, its length
// and its text.
TEST_F(GrpcWire, HealthAndReflectionAreOn) {
  const std::string serving = "\x08\x01";
  EXPECT_EQ(call("/grpc.health.v1.Health/Check", "").second, serving);
  EXPECT_EQ(call("/grpc.health.v1.Health/Check", "\x0a\x13weir.query.v1.Query").second, serving);

  const std::string reflection = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
  EXPECT_TRUE(mentions(call(reflection, "\x3a\x01*").second, "weir.query.v1.Query"));
  EXPECT_TRUE(mentions(call(reflection, "\x22\x13weir.query.v1.Query").second, "resume_token"));
}

}  // namespace
}  // namespace weir::test
