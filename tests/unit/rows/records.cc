#include "tests/unit/rows/records.h"

#include <fstream>
#include <stdexcept>

#include <boost/iostreams/filter/zstd.hpp>
#include <boost/iostreams/filtering_stream.hpp>

namespace weir::rows_test {

cdc::Event& decode(cdc::Decoder& decoder, const Message& message) {
  std::vector<Header> headers;
  headers.reserve(message.headers.size());
  for (const auto& [name, value] : message.headers) headers.push_back({name, value});
  return decoder.decode(message.topic,
                        {.key = message.key, .value = message.value, .headers = headers});
}

Change change_of(const Message& message, const DecodeOptions& options) {
  cdc::Decoder decoder(options);
  const cdc::Event& event = decode(decoder, message);
  EXPECT_EQ(event.kind, cdc::EventKind::kChange);
  return event.change;
}

std::vector<Row> read_lines(const std::string& name) {
  std::ifstream file(WEIR_TEST_DATA "/" + name, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open tests/data/" + name);
  boost::iostreams::filtering_istream text;
  if (name.ends_with(".zst")) text.push(boost::iostreams::zstd_decompressor());
  text.push(file);
  std::vector<Row> rows;
  for (std::string line; std::getline(text, line);) rows.push_back(Row::from_json(line));
  return rows;
}

std::vector<Message> read_capture(const std::string& name) {
  using Text = std::optional<std::string>;
  std::vector<Message> messages;
  for (const Row& line : read_lines(name + ".jsonl.zst")) {
    Message message{line.get<std::string>("topic"), line.get<Text>("key"),
                    line.get<Text>("payload")};
    const auto flat =
        line.get<std::optional<std::vector<Text>>>("headers").value_or(std::vector<Text>());
    for (std::size_t at = 0; at + 1 < flat.size(); at += 2) {
      if (flat[at + 1])
        message.headers.emplace_back(flat[at].value_or(""), flat[at + 1].value_or(""));
    }
    messages.push_back(std::move(message));
  }
  return messages;
}

}  // namespace weir::rows_test
