#include "formats/variable_dumps.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "formats/ascii.h"
#include "formats/privacy.h"

namespace hindsight {
namespace {

using namespace std::string_view_literals;

constexpr size_t kNowhere = std::string_view::npos;

bool is_quote(char c) { return c == '"' || c == '\''; }

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view name_that_ends(std::string_view text) {
  size_t begin = text.size();
  const auto is_in_name = [](char c) { return is_upper(c) || is_lower(c) || is_digit(c) || c == '_'; };
  while (begin > 0 && is_in_name(text[begin - 1])) --begin;
  return text.substr(begin);
}

bool looks_like_a_variable(std::string_view name) {
  return name.size() >= 2 && !is_digit(name.front()) &&
         (std::ranges::none_of(name, is_lower) || name.ends_with("_proxy"));
}

// The others are written like variables, by os-release, the kernel and the journal.
bool is_kept(std::string_view name) {
  return is_allowed_variable(name) ||
         is_among(name, {"PRETTY_NAME", "VERSION_ID", "DISTRIB_DESCRIPTION", "BOOT_IMAGE", "SUBSYSTEM",
                         "DRIVER", "PCI_ID", "PCI_SLOT_NAME", "MESSAGE", "PRIORITY"});
}

std::string_view last_word(std::string_view text) {
  while (text.ends_with(' ') || text.ends_with('\t')) text.remove_suffix(1);
  return text.substr(text.find_last_of(" \t") + 1);
}

// What launchers put first: "node07: ", "[1,0]<stdout>:", "(Worker pid=12) ", "INFO:root:" and
// "[a.py:1:main] 0 ".
bool is_a_launchers_prefix(std::string_view before) {
  const std::string_view word = last_word(before);
  const std::string_view earlier = before.substr(0, word.data() - before.data());
  if (word.ends_with(':')) {
    return word.ends_with(">:") || word.starts_with("INFO:") || word.starts_with("DEBUG:") ||
           (earlier.empty() && is_lower(word.front()) && std::ranges::any_of(word, is_digit));
  }
  return word.ends_with(')') ? before.find("pid=") != kNowhere
                             : std::ranges::all_of(word, is_digit) && earlier.ends_with("] ");
}

// A time, a rank, a level, or the mark of `set -x` or of a list.
bool ends_a_prefix(std::string_view word) {
  return word.empty() || word.ends_with(']') || word.ends_with("]:") ||
         word.find_first_not_of('+') == kNowhere || (is_digit(word.front()) && word.find(':') != kNowhere) ||
         is_among(word, {"-", "|", "F", "INFO", "INFO:", "DEBUG", "DEBUG:", "AM", "PM", "UTC"});
}

size_t closing(char quote, std::string_view line, size_t from) {
  while (from < line.size() && line[from] != quote) from += line[from] == '\\' ? 2 : 1;
  return std::min(from, line.size());
}

struct Value {
  size_t begin = 0;
  size_t end = 0;
};

bool is_number(std::string_view word) {
  word = word.substr(0, word.find_last_not_of(":,;|]") + 1);
  return word == "nan" || word == "inf" ||
         (!word.empty() && word.find_first_not_of("0123456789.-+e") == kNowhere &&
          std::ranges::count(word, '.') <= 1);
}

// What programs label their lines with. None of these holds a space.
bool is_label(std::string_view name) {
  return is_among(name.substr(name.rfind('_') + 1), {"RANK", "GPU", "DEVICE", "PID", "TID", "ID", "NODE",
                                                     "HOST", "HOSTNAME", "STEP", "EPOCH", "ITER", "LEVEL"});
}

// These are labels if a number follows.
bool is_numbered_label(std::string_view name) {
  return std::ranges::any_of(std::array{"ID"sv, "SIZE"sv, "TASK"sv, "WORKER"sv, "JOB"sv, "PROC"sv, "THREAD"sv,
                                        "SHARD"sv, "REPLICA"sv, "INDEX"sv, "STAGE"sv, "PORT"sv},
                             [&](auto ending) { return name.ends_with(ending); });
}

// What programs print of their progress is no environment, if it is a number.
bool is_progress(std::string_view name) {
  return is_among(name, {"RANK", "LOCAL_RANK", "GPU", "PID", "STEP", "EPOCH", "ITER", "LOSS", "LR"});
}

bool tells_of_trouble(std::string_view text) {
  constexpr size_t kReach = 200;
  return has_any(text.substr(0, kReach), {"rror: ", " ERROR ", " NVRM: ", " NCCL WARN ", " out of memory",
                                          " operation timeout", " Traceback (", "  File \""});
}

// Where a value ends that is one word or one quotation. kNowhere if that is not plain.
size_t end_of_word(std::string_view line, size_t begin) {
  const size_t end = begin < line.size() && is_quote(line[begin]) ? closing(line[begin], line, begin + 1) + 1
                                                                  : line.find_first_of(" \t\"'\\", begin);
  return end >= line.size() ? line.size() : line[end] == ' ' || line[end] == '\t' ? end : kNowhere;
}

// NAME=value. `listing` says that the line has assigned a variable already.
Value assigned_at(std::string_view line, size_t equals, bool& listing) {
  const std::string_view name = name_that_ends(line.substr(0, equals));
  const std::string_view before = line.substr(0, equals - name.size());
  const bool is_variable = looks_like_a_variable(name);
  const bool starts_a_word = before.empty() || before.ends_with(' ') || before.ends_with('\t') ||
                             before.ends_with(']') || before.ends_with(':') || before.ends_with('+');
  if (is_variable && !before.empty() && is_quote(before.back()))
    return is_kept(name) ? Value{} : Value{equals + 1, closing(before.back(), line, equals)};
  if (name.empty() || !starts_a_word) return {};
  // Looking back no further keeps a long line linear.
  constexpr size_t kReach = 64;
  const std::string_view near = before.substr(before.size() - std::min(before.size(), kReach));
  const std::string_view word = last_word(near);
  const bool exported = is_among(word, {"export", "ENV", "setenv"}) || near.ends_with("declare -x ");
  const bool passed = is_among(word, {"-e", "--env", "env", "-x"});
  const auto follows_a_prefix = [&] {
    // With no space after it, a colon can be part of anything.
    const bool is_attached = before.ends_with(':') && !before.ends_with("]:");
    return (!is_attached && (listing || passed || ends_a_prefix(word))) || is_a_launchers_prefix(near);
  };
  if (!exported && !(is_variable && follows_a_prefix())) return {};
  listing |= is_allowed_variable(name);
  if (is_kept(name)) return {};
  // A label before a message must not take the message with it.
  if (const size_t end = exported ? kNowhere : end_of_word(line, equals + 1); end != kNowhere) {
    const std::string_view value = line.substr(equals + 1, end - equals - 1);
    const bool stays = is_progress(name) && is_number(value);
    if (stays || is_label(name) || (is_numbered_label(name) && is_number(value)) ||
        tells_of_trouble(line.substr(end))) {
      listing = true;
      return stays ? Value{} : Value{equals + 1, end};
    }
  }
  // Any other value can hold spaces, so it takes the rest of the line, or of the string in a line of JSON.
  const bool is_json = line.starts_with("{\"") || line.starts_with("[{");
  return {equals + 1, is_json ? closing('"', line, equals) : line.size()};
}

// 'NAME': 'value', as Python and JSON have it.
Value entry_at(std::string_view line, size_t colon) {
  const std::string_view name = name_that_ends(line.substr(0, colon - 1));
  const size_t quote = colon + (line.substr(colon).starts_with(": ") ? 2 : 1);
  const bool is_whole = name.size() + 2 <= colon && is_quote(line[colon - name.size() - 2]);
  if (!is_whole || quote >= line.size() || !is_quote(line[quote]) || !looks_like_a_variable(name) ||
      is_kept(name)) {
    return {};
  }
  return {quote + 1, closing(line[quote], line, quote + 1)};
}

// "  SOME_NAME:  value" of `kubectl describe`, or "  value: text" of a pod's YAML.
Value indented_entry(std::string_view line) {
  if (!line.starts_with("  ")) return {};
  const size_t colon = line.find(": ");
  if (colon == kNowhere) return {};
  const std::string_view name = name_that_ends(line.substr(0, colon));
  if (line.find_first_not_of(' ') != colon - name.size()) return {};
  const bool is_variable = looks_like_a_variable(name) && name.find('_') != kNowhere && !is_kept(name);
  return is_variable || name == "value" ? Value{colon + 2, line.size()} : Value{};
}

}  // namespace

std::string mask_variables(std::string line) {
  const std::string_view text =
      std::string_view(line).substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
  // The journal's own fields are written like variables.
  const bool is_journal = text.starts_with('{') && (text.find("\"__CURSOR\""sv) != kNowhere ||
                                                    text.find("\"__REALTIME_TIMESTAMP\""sv) != kNowhere);
  std::string masked;
  size_t done = 0;
  const auto mask = [&](Value value) {
    if (value.begin >= value.end) return;
    masked.append(text.substr(done, value.begin - done)).append("***");
    done = value.end;
  };
  mask(indented_entry(text));
  bool listing = false;
  const auto next_sign = [&](size_t from) {
    return from < text.size() ? from + std::strcspn(line.c_str() + from, "=:") : from;
  };
  for (size_t at = next_sign(std::max<size_t>(done, 1)); at < text.size();
       at = next_sign(std::max(at + 1, done))) {
    if (text[at] == '=') mask(assigned_at(text, at, listing));
    if (text[at] == ':' && is_quote(text[at - 1]) && !is_journal) mask(entry_at(text, at));
  }
  if (done > 0) line = masked.append(line, done);
  return line;
}

}  // namespace hindsight
