#include "converters/importers/state/data_tree.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include "formats/error.h"
#include "formats/exact_number.h"

namespace hindsight::state {
namespace {

const Value kNoValue;

class JsonBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonBuilder> {
 public:
  JsonBuilder(DataTree& tree, const rapidjson::MemoryStream& stream) : tree_(tree), stream_(stream) {}

  bool Default() { return add(Value::Type::none) != nullptr; }
  bool Bool(bool truth) { return Int64(truth ? 1 : 0); }
  bool RawNumber(const char* text, rapidjson::SizeType bytes, bool) {
    const std::optional<int64_t> number = exact_number<int64_t>({text, bytes});
    return number ? Int64(*number) : Default();
  }
  bool Int64(int64_t number) {
    add(Value::Type::number)->number = number;
    return true;
  }
  bool String(const char* text, rapidjson::SizeType bytes, bool) {
    add(Value::Type::text)->text.assign(text, bytes);
    return true;
  }
  bool StartObject() { return open(Value::Type::map); }
  bool StartArray() { return open(Value::Type::list); }
  bool EndObject(rapidjson::SizeType) { return EndArray(0); }
  bool EndArray(rapidjson::SizeType) {
    open_.pop_back();
    return true;
  }

 private:
  Value* add(Value::Type type) {
    Value& value = tree_.add(type, stream_.Tell());
    if (open_.empty()) tree_.set_root(value);
    if (!open_.empty()) open_.back()->items.push_back(&value);
    return &value;
  }

  bool open(Value::Type type) {
    open_.push_back(add(type));
    return true;
  }

  DataTree& tree_;
  const rapidjson::MemoryStream& stream_;
  std::vector<Value*> open_;
};

}  // namespace

const Value& Value::operator[](std::string_view key) const {
  constexpr size_t kMostFields = 64;
  for (size_t at = 0; type == Type::map && at + 1 < items.size() && at < 2 * kMostFields; at += 2) {
    if (items[at]->text == key) return *items[at + 1];
  }
  return kNoValue;
}

const Value& Value::at(size_t index) const { return index < items.size() ? *items[index] : kNoValue; }

std::string Value::name() const {
  constexpr size_t kLongestName = 200;
  return type == Type::number ? std::to_string(number) : text.substr(0, kLongestName);
}

Value& DataTree::add(Value::Type type, size_t offset) {
  if (values_.size() == kMostValues)
    throw Error("it holds over 4 million values, which is more than Hindsight reads.");
  return values_.emplace_back(Value{type, static_cast<uint32_t>(offset)});
}

DataTree DataTree::from_json(std::string_view text) {
  DataTree tree;
  rapidjson::MemoryStream stream(text.data(), text.size());
  JsonBuilder builder(tree, stream);
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag | rapidjson::kParseStopWhenDoneFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (result.IsError()) {
    throw Error("the JSON is cut short or damaged at byte " + std::to_string(result.Offset()) + ". " +
                rapidjson::GetParseError_En(result.Code()));
  }
  return tree;
}

}  // namespace hindsight::state
