// Prints every event of its inputs as a line of JSON, or with --facts the facts as a binary Capture
// with a chunk for each origin, so that tests can check what sources give.

#include <rapidjson/filewritestream.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <cstdio>

#include "converters/inputs.h"
#include "formats/facts.h"

namespace hindsight {
namespace {

class Dump final : public Sink {
 public:
  explicit Dump(bool facts_only) : facts_only_(facts_only) {}

  Needs needs() const override { return Needs::everything(); }

  Commit consume(const Batch& batch) override {
    return [this, &batch] {
      while (facts_.chunk_size() <= static_cast<int>(batch.origin)) facts_.add_chunk();
      concatenate_facts(*facts_.mutable_chunk(static_cast<int>(batch.origin))->mutable_facts(), batch.facts);
      for (size_t kind = 0; kind < kKindCount && !facts_only_; ++kind) {
        for (size_t row = 0; row < batch.tables[kind].rows; ++row) print(batch, static_cast<Kind>(kind), row);
      }
    };
  }

  void finish() {
    for (hind::Chunk& chunk : *facts_.mutable_chunk()) settle_facts(*chunk.mutable_facts());
    const std::string bytes = facts_only_ ? facts_.SerializeAsString() : "";
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  }

 private:
  void text(std::string_view value) { json_.String(value.data(), value.size()); }

  template <class Plain>
  void print_members(const Plain& plain) {
    for (const auto& member : members_of(plain)) {
      if (plain.*member.value == kMissing) continue;
      text(member.name);
      json_.Int64(plain.*member.value);
    }
  }

  void print(const Batch& batch, Kind kind, size_t row) {
    const Event event = batch[kind][row];
    const Definitions& definitions = batch.definitions;
    json_.Reset(stream_);
    json_.StartObject();
    text("kind");
    text(hind::Kind_Name(kind));
    text("name");
    text(definitions.text[event.name]);
    for_each_column([&](Field field, auto, auto cell) {
      using Value = std::decay_t<decltype(event.*cell)>;
      if (std::is_same_v<Value, Id> || (field > hind::DURATION && Column<Value>::is_default(event.*cell)))
        return;
      std::string key = hind::Field_Name(field);
      std::ranges::transform(key, key.begin(), [](char c) { return static_cast<char>(std::tolower(c)); });
      text(key);
      std::is_same_v<Value, double> ? json_.Double(event.*cell) : json_.Int64(event.*cell);
    });
    print_members(definitions.tracks[event.track]);
    print_members(definitions.launches[event.launch]);
    print_members(definitions.transfers[event.transfer]);
    text("attributes");
    json_.StartObject();
    for (const Attribute& attribute : definitions.attributes[event.attributes]) {
      text(definitions.text[attribute.key]);
      text(definitions.text[attribute.value]);
    }
    json_.EndObject();
    json_.EndObject();
    stream_.Put('\n');
    stream_.Flush();
  }

  bool facts_only_;
  hind::Capture facts_;
  std::array<char, 4096> buffer_{};
  rapidjson::FileWriteStream stream_{stdout, buffer_.data(), buffer_.size()};
  rapidjson::Writer<rapidjson::FileWriteStream> json_{stream_};
};

}  // namespace
}  // namespace hindsight

int main(int argc, char** argv) try {
  std::vector<std::string> paths(argv + 1, argv + argc);
  hindsight::Dump dump(std::erase(paths, "--facts") > 0);
  hindsight::Inputs(paths).read(std::array<hindsight::Sink*, 1>{&dump});
  dump.finish();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
