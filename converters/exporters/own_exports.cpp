#include "converters/exporters/own_exports.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <deque>

namespace hindsight {
namespace {

struct OwnExport {
  const char* start;  // A pattern for its first bytes.
  const char* called;
  const char* use;
};

constexpr std::array kOwnExports{
    OwnExport{R"((?s)SQLite format 3.{53}HIND)", "SQLite", "Query it with `sqlite3`"},
    OwnExport{R"((\xEF\xBB\xBF)?(table,(origin|name),|origin,(kind|id|run|file|pid|key|cause|severity),|)"
              R"(name,count,unfinished,))",
              "CSV", "Load it into DuckDB, pandas or a spreadsheet"},
    OwnExport{R"(\{("table":"\w+",)?("origin":\d+,"(kind|id|run|file|pid|key|cause|severity)\W:|)"
              R"("name":.*,"count":\d+,"unfinished":))",
              "JSON Lines", "Load it into DuckDB, pandas or Spark"},
    OwnExport{R"((?s)\n\x04P\x01h\x01\n\x15P\x01.{8}correlation)", "Perfetto",
              "Open it in Perfetto or its `trace_processor`"},
    OwnExport{R"((GPU|Host);([^;\n]*;)?(device|process)( -?\d+)?( [^;\n]*)?;.* \d+\r?\n)", "folded stacks",
              "Open it in a flame graph tool"},
    OwnExport{R"(<!DOCTYPE html>\n(.*\n){1,8}<title>.* - Hindsight</title>)", "HTML", "Open it in a browser"},
};

}  // namespace

std::string own_export_text(std::string_view head) {
  static const std::deque<RE2> kPatterns = [] {
    std::deque<RE2> patterns;
    for (const OwnExport& it : kOwnExports) patterns.emplace_back(it.start, RE2::Latin1);
    return patterns;
  }();
  for (size_t at = 0; at < kOwnExports.size(); ++at) {
    if (!kPatterns[at].Match({head.data(), head.size()}, 0, head.size(), RE2::ANCHOR_START, nullptr, 0))
      continue;
    return fmt::format(
        "is Hindsight's own {} export, which it does not read back. {}, or give this command the file that "
        "it "
        "was converted from. To keep a copy that Hindsight reads, convert that to .hind.",
        kOwnExports[at].called, kOwnExports[at].use);
  }
  return "";
}

}  // namespace hindsight
