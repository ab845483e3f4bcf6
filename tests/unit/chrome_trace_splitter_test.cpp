// The splitter against traces whose parts are known because the test put them together.

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "converters/importers/chrome_trace/splitter.h"

namespace hindsight::chrome_trace {
namespace {

using Texts = std::vector<std::string>;

class TextStream final : public ByteStream {
 public:
  explicit TextStream(std::string_view text) : rest_(text) {}

  size_t read(std::span<char> into) override {
    const size_t got = rest_.copy(into.data(), into.size());
    rest_.remove_prefix(got);
    return got;
  }
  double progress() const override { return 0; }

 private:
  std::string_view rest_;
};

struct Parts {
  Texts events;
  Texts values;
  Outline outline;
};

Parts split(std::string_view text, const SplitLimits& limits) {
  TextStream stream(text);
  Splitter splitter(stream, limits);
  Parts parts;
  while (const std::optional<Piece> piece = splitter.next()) {
    for (const std::string_view event : piece->events) {
      EXPECT_EQ(text.substr(piece->offset_of(event), event.size()), event);
      parts.events.emplace_back(event);
    }
    for (const JsonMember& member : piece->metadata) parts.values.emplace_back(member.value);
  }
  parts.outline = splitter.outline();
  return parts;
}

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  size_t below(size_t bound) { return random_() % bound; }
  std::string pick(const Texts& choices) { return choices[below(choices.size())]; }
  std::string space() { return pick({"", "", " ", "\r\n", "\n\t  "}); }

  std::string string() {
    std::string text = "\"";
    for (size_t left = below(24); left > 0; --left)
      text += pick({"\\\\", "\\\"", "{", "}", "[", "]", ",", ":", "a", "\xC3\xA9", R"(},{\"ph\":)"});
    return text += '"';
  }

  std::string member(const std::string& key, const std::string& value) {
    return space() + '"' + key + '"' + space() + ':' + space() + value + space();
  }

  std::string value(int depth) {
    const size_t choice = below(depth > 0 ? 4 : 2);
    if (choice == 0) return pick({"-1.5e3", "true", "null"});
    if (choice == 1) return string();
    if (choice == 2) return '[' + value(depth - 1) + ',' + space() + value(depth - 1) + ']';
    return '{' + member("ph", value(depth - 1)) + '}';
  }

  std::string event(int depth) {
    return '{' + member("ph", "\"X\"") + ',' + member("name", string()) + ',' + member("args", value(depth)) +
           '}';
  }

 private:
  std::mt19937 random_;
};

std::string trace_of(const Texts& events) {
  std::string text = R"({"traceEvents":[)";
  for (const std::string& event : events) text.append(event).append(&event == &events.back() ? "" : ",\n");
  return text.append(R"(],"last":1})");
}

TEST(ChromeTraceSplitter, EveryPrefixGivesItsWholeEventsAtAnyPieceSize) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Generator make(seed);
    const bool bare = seed % 4 == 0;
    const Texts values = bare ? Texts{} : Texts{make.value(3), make.value(3)};
    std::string text = make.pick({"", "\xEF\xBB\xBF"}) + make.space();
    text += bare ? "[" : '{' + make.member("a", values[0]) + ',' + make.member("traceEvents", "[");
    Texts events;
    std::vector<size_t> ends;
    while (events.size() < 6) {
      text += (events.empty() ? "" : ",") + make.space();
      text += events.emplace_back(make.event(3));
      ends.push_back(text.size());
      text += make.space();
    }
    text += bare ? "]" : "]," + make.member("b", values[1]) + '}';

    for (size_t size = 4; size <= text.size(); ++size) {
      SCOPED_TRACE(::testing::Message() << "seed " << seed << ", size " << size);
      const Parts parts = split(text.substr(0, size), {.piece_bytes = 1 + make.below(300)});
      const auto whole = std::ranges::upper_bound(ends, size) - ends.begin();
      ASSERT_EQ(parts.events, Texts(events.begin(), events.begin() + whole));
      ASSERT_EQ(parts.outline.cut_short, size < text.size());
      ASSERT_FALSE(parts.outline.damage.first_offset || parts.outline.damaged_metadata);
      ASSERT_TRUE(size < text.size() || parts.values == values);
    }
  }
}

TEST(ChromeTraceSplitter, MalformedAndOversizedEventsAreCountedAndTheRestKept) {
  const Texts bad{R"({"ph":"X","name":"a,"ts":1})", R"({"ph":"X","args":["a"b"]})",
                  R"({"ph":"X","args":{"a":1})", R"({"ph":"X","args":{"a":[1}})",
                  R"({"ph":"X","name":")" + std::string(5000, ']') + "\"}"};
  for (unsigned seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Generator make(seed);
    Texts all;
    Texts good;
    while (all.size() < 12)
      all.push_back(make.below(4) == 0 ? make.pick(bad) : good.emplace_back(make.event(0)));
    all.push_back(good.emplace_back(make.event(0)));
    const Parts parts = split(trace_of(all), {.piece_bytes = 1 + make.below(300), .value_bytes = 2000});
    ASSERT_EQ(parts.events, good);
    ASSERT_EQ(parts.outline.damage.events, std::ssize(all) - std::ssize(good));
    ASSERT_EQ(parts.values, Texts{"1"});
    ASSERT_FALSE(parts.outline.cut_short);
  }
}

TEST(ChromeTraceSplitter, EventsWithUnescapedNamesAreKeptAtAnyPieceSize) {
  const Texts unescaped{R"({"ph":"X","name":"a"b","ts":1})", R"({"ph":"X","name":"a\","ts":1})",
                        R"({"ph":"X","args":{"a":"x"}y"},"name":"5" disk"})"};
  for (unsigned seed = 0; seed < 200; ++seed) {
    Generator make(seed);
    Texts events;
    while (events.size() < 12) events.push_back(make.below(2) == 0 ? make.pick(unescaped) : make.event(1));
    ASSERT_EQ(split(trace_of(events), {.piece_bytes = 1 + make.below(300)}).events, events) << seed;
  }
}

TEST(ChromeTraceSplitter, EventsBeforeRandomDamageAreKept) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Generator make(seed);
    const Texts events{make.event(2), make.event(2), make.event(2), make.event(2)};
    std::string text = trace_of(events);
    const size_t intact = text.find(events[1]);
    for (int change = 0; change < 4; ++change)
      text[intact + make.below(text.size() - intact)] = "\"\\{}[],: a"[make.below(10)];
    const Parts parts = split(text, {.piece_bytes = 1 + make.below(300), .value_bytes = 1000});
    ASSERT_EQ(parts.events.at(0), events[0]) << seed;
  }
}

}  // namespace
}  // namespace hindsight::chrome_trace
