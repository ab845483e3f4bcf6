#include "collector/doctor/render.h"

#include <algorithm>
#include <array>
#include "collector/messages.h"
#include "collector/tables.h"
#include "formats/machine_text.h"

namespace hindsight::doctor {
namespace {

std::string conclusion(const Diagnosis& diagnosis) {
  return diagnosis.verdict() + (diagnosis.can_record_gpu() ? "" : " Start with the first failure.");
}

struct Look {
  const char* word;
  const char* colour;
};

Look look_of(Status status) {
  constexpr std::array<Look, 5> kLooks{
      {{"ok", "32"}, {"note", "36"}, {"warning", "33"}, {"failed", "1;31"}, {"unchecked", "2"}}};
  return kLooks[static_cast<size_t>(status)];
}

// A word longer than the line stays whole, so that a path can be copied; so does a command in backquotes
// that fits.
std::string wrapped(const std::string& text, size_t indent, size_t width) {
  const size_t room = width - indent;
  std::vector<std::string> pieces;
  bool quoted = false;
  for (const std::string& word : machine::split(text, " ")) {
    if (quoted && pieces.back().size() + 1 + word.size() <= room) {
      pieces.back() += " " + word;
    } else {
      pieces.push_back(word);
    }
    quoted ^= std::ranges::count(word, '`') % 2 == 1;
  }
  std::vector<std::string> lines;
  for (const std::string& piece : pieces) {
    if (!lines.empty() && lines.back().size() + 1 + piece.size() <= room) {
      lines.back() += " " + piece;
    } else {
      lines.push_back(piece);
    }
  }
  return machine::joined(lines, "\n" + std::string(indent, ' ')) + "\n";
}

std::string padded(std::string text, size_t width) {
  return text.append(width - std::min(width, text.size()), ' ');
}

collector::Table table_of_checks(const Diagnosis& diagnosis) {
  collector::Table table{{"id", "status", "title", "seen", "fix"}};
  for (const Section& section : diagnosis.sections) {
    for (const Check& check : section.checks)
      table.rows.push_back({check.id, look_of(check.status).word, check.title, check.seen, check.fix});
  }
  return table;
}

}  // namespace

std::string as_text(const Diagnosis& diagnosis, size_t width, bool colour) {
  constexpr size_t kStatusWidth = 11;
  constexpr size_t kTitleWidth = 15;
  constexpr size_t kIndent = 2 + kStatusWidth + kTitleWidth;
  constexpr std::string_view kFix = "Fix: ";
  const auto styled = [&](const char* code, const std::string& text) {
    return colour ? "\033[" + std::string(code) + "m" + text + "\033[0m" : text;
  };
  std::string text;
  std::string_view last_fix;
  for (const Section& section : diagnosis.sections) {
    text += styled("1", section.title) + "\n";
    for (const Check& check : section.checks) {
      const Look look = look_of(check.status);
      text += "  " + styled(look.colour, padded(look.word, kStatusWidth)) + padded(check.title, kTitleWidth) +
              wrapped(collector::printable(check.seen), kIndent, width);
      if (check.fix.empty()) continue;
      text += std::string(kIndent - kFix.size(), ' ') + styled("1", std::string(kFix)) +
              wrapped(check.fix == last_fix ? "The same." : collector::printable(check.fix), kIndent, width);
      last_fix = check.fix;
    }
    text += "\n";
  }
  std::string verdict = wrapped(conclusion(diagnosis), 0, width);
  verdict.pop_back();
  return text + styled(diagnosis.can_record_gpu() ? "1;32" : "1;31", verdict) + "\n";
}

std::string as_json(const Diagnosis& diagnosis) {
  collector::JsonObject json;
  json.add_flag("can_record_gpu", diagnosis.can_record_gpu());
  json.add_flag("can_record_nvtx", diagnosis.can_record_nvtx());
  json.add_text("verdict", conclusion(diagnosis));
  json.add_table("checks", table_of_checks(diagnosis));
  return json.finish();
}

std::string as_csv(const Diagnosis& diagnosis) { return csv_of(table_of_checks(diagnosis)); }

std::string as_markdown(const Diagnosis& diagnosis) {
  std::string text = "**" + conclusion(diagnosis) + "**\n";
  for (const Section& section : diagnosis.sections) {
    collector::Table table{{"Check", "Status", "Seen", "Fix"}};
    for (const Check& check : section.checks)
      table.rows.push_back({check.title, look_of(check.status).word, check.seen, check.fix});
    text += "\n## " + section.title + "\n\n" + markdown_of(table);
  }
  return text;
}

}  // namespace hindsight::doctor
