#pragma once

#include <map>
#include <sstream>
#include <string>

// A verb and its key=value fields, separated by tabs. An absent number is 0.
class ScriptLine {
 public:
  explicit ScriptLine(const std::string& line) {
    std::istringstream fields(line);
    std::getline(fields, verb, '\t');
    for (std::string key; std::getline(fields, key, '=');) std::getline(fields, fields_[key], '\t');
  }

  std::string text(const std::string& key) const { return fields_.contains(key) ? fields_.at(key) : ""; }
  int64_t operator[](const std::string& key) const { return std::atoll(text(key).c_str()); }

  std::string verb;

 private:
  std::map<std::string, std::string> fields_;
};
