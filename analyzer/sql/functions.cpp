#include "analyzer/sql/functions.h"

#include <re2/re2.h>
#include <sqlite3.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "analyzer/names.h"
#include "formats/error.h"

namespace hindsight::sql {
namespace {

using Matcher = std::function<bool(const std::string&)>;

template <void (*kFunction)(sqlite3_context*, int, sqlite3_value**)>
void guarded_function(sqlite3_context* context, int count, sqlite3_value** arguments) {
  try {
    kFunction(context, count, arguments);
  } catch (const std::bad_alloc&) {
    sqlite3_result_error_nomem(context);
  } catch (const std::exception& error) {
    sqlite3_result_error(context, error.what(), -1);
  }
}

bool is_null(sqlite3_value* value) { return sqlite3_value_type(value) == SQLITE_NULL; }

bool is_number(sqlite3_value* value) {
  const int type = sqlite3_value_numeric_type(value);
  return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

struct Sample {
  double percent;
  std::vector<double> values;
};

void add_to_sample(sqlite3_context* context, int count, sqlite3_value** arguments) {
  auto** sample = static_cast<Sample**>(sqlite3_aggregate_context(context, sizeof(void*)));
  if (sample == nullptr) throw std::bad_alloc();
  const double percent = count == 1 ? 50 : is_number(arguments[1]) ? sqlite3_value_double(arguments[1]) : -1;
  if (percent < 0 || percent > 100 || (*sample != nullptr && (*sample)->percent != percent))
    throw Error("the second argument of percentile must be one number from 0 to 100");
  if (is_null(arguments[0])) return;
  if (!is_number(arguments[0])) throw Error("median and percentile take numbers, not text");
  if (*sample == nullptr) *sample = new Sample{percent};
  (*sample)->values.push_back(sqlite3_value_double(arguments[0]));
}

// It interpolates linearly between neighbours, as `stats` does.
void give_percentile(sqlite3_context* context) {
  auto** kept = static_cast<Sample**>(sqlite3_aggregate_context(context, 0));
  const std::unique_ptr<Sample> sample(kept == nullptr ? nullptr : *kept);
  if (!sample || sample->values.empty()) return;
  std::vector<double>& values = sample->values;
  const double rank = sample->percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<ptrdiff_t>(rank);
  std::ranges::nth_element(values, below);
  const double share = rank - std::floor(rank);
  sqlite3_result_double(
      context, share == 0 ? *below : std::lerp(*below, *std::min_element(below + 1, values.end()), share));
}

void stem(sqlite3_context* context, int, sqlite3_value** arguments) {
  if (is_null(arguments[0])) return;
  const std::string_view text = stem_of(text_of(arguments[0]));
  sqlite3_result_text(context, text.data(), static_cast<int>(text.size()), SQLITE_TRANSIENT);
}

void regexp(sqlite3_context* context, int, sqlite3_value** arguments) {
  if (is_null(arguments[0]) || is_null(arguments[1])) return;
  const std::string text(text_of(arguments[1]));
  if (const auto* kept = static_cast<Matcher*>(sqlite3_get_auxdata(context, 0)))
    return sqlite3_result_int(context, (*kept)(text));
  auto matches = std::make_unique<Matcher>(regular_expression(std::string(text_of(arguments[0]))));
  sqlite3_result_int(context, (*matches)(text));
  sqlite3_set_auxdata(context, 0, matches.release(), [](void* kept) { delete static_cast<Matcher*>(kept); });
}

}  // namespace

void add_functions(sqlite3* database) {
  constexpr int kFlags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
  sqlite3_create_function(database, "median", 1, kFlags, nullptr, nullptr, guarded_function<add_to_sample>,
                          give_percentile);
  sqlite3_create_function(database, "percentile", 2, kFlags, nullptr, nullptr,
                          guarded_function<add_to_sample>, give_percentile);
  sqlite3_create_function(database, "stem", 1, kFlags, nullptr, guarded_function<stem>, nullptr, nullptr);
  sqlite3_create_function(database, "regexp", 2, kFlags, nullptr, guarded_function<regexp>, nullptr, nullptr);
}

Matcher regular_expression(const std::string& pattern) {
  const auto compiled = std::make_shared<RE2>(pattern, RE2::Quiet);
  if (!compiled->ok()) throw Error("the regular expression is not valid: " + compiled->error());
  return [compiled](const std::string& text) { return RE2::PartialMatch(text, *compiled); };
}

std::string_view text_of(sqlite3_value* value) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  return text == nullptr ? "" : std::string_view(text, sqlite3_value_bytes(value));
}

}  // namespace hindsight::sql
