#pragma once

// What `doctor` and `counters` print. The analyzer's renderers need libraries that a test machine lacks.

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <string>
#include <vector>

namespace hindsight::collector {

struct Table {
  using Row = std::vector<std::string>;

  Row columns;
  std::vector<Row> rows;  // An empty cell is unknown.
  Row number_columns;

  bool holds_numbers(size_t column) const;
};

std::string csv_of(const Table& table);
std::string markdown_of(const Table& table);

class JsonObject {
 public:
  JsonObject();

  void add_flag(const char* key, bool value);
  void add_text(const char* key, const std::string& text);
  void add_texts(const char* key, const std::vector<std::string>& texts);
  void add_table(const char* key, const Table& table);

  std::string finish();

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> json_{buffer_};
};

}  // namespace hindsight::collector
