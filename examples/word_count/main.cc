// Counts the words in a topic of lines, and writes each new count to another.
//
//   word_count --capture examples/word_count/lines.jsonl
#include <cctype>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include <weir/program.h>
#include <weir/table.h>

namespace {

/// A word is a run of letters and digits, in lower case. Whatever is not ASCII counts as a letter.
std::vector<std::string> split_words(const std::string& line) {
  std::vector<std::string> words(1);
  for (const unsigned char byte : line) {
    if (byte > 127 || std::isalnum(byte) != 0) {
      words.back().push_back(static_cast<char>(std::tolower(byte)));
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

constexpr weir::Topic<std::string, std::string> kLines{"lines"};
constexpr weir::Topic<std::string, std::int64_t> kTotals{"totals"};
constexpr weir::KeyValueStore<std::string, std::int64_t> kCounts{"counts"};

weir::Result<weir::Topology> word_count() {
  weir::Builder builder;
  builder.stream(kLines)
      .flat_map(split_words)
      .key_by("by-word", [](const std::string& word) { return word; })
      .count(kCounts)
      .to(kTotals);
  return builder.build();
}

void print(const weir::Origin& /*origin*/, const weir::RawRecord& record) {
  std::cout << *record.key << ' ' << weir::Codec<std::int64_t>::decode(*record.value) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return weir::run(argc, argv,
                   {.topology = [](auto /*topics*/) { return word_count(); },
                    .description = "Counts the words in the topic 'lines'.",
                    .print = print});
}
