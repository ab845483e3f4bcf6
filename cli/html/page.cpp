#include "cli/html/page.h"

#include <fmt/format.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "cli/html/assets.h"
#include "cli/html/charts.h"
#include "cli/html/sections.h"
#include "cli/output/layout.h"

namespace hindsight::html {
namespace {

constexpr size_t kFewestForContents = 4;

// The browser runs our script and no other, and fetches nothing.
std::string security_policy() {
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(kScript.data()), kScript.size());
  std::array<char, 2 * crypto_hash_sha256_BYTES> spelt{};
  sodium_bin2base64(spelt.data(), spelt.size(), hash.data(), hash.size(), sodium_base64_VARIANT_ORIGINAL);
  return fmt::format(
      "default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; base-uri 'none'; "
      "form-action 'none'",
      spelt.data());
}

// A diff's verdict is its first record. That of two runs has it in its title, as "WORD  the rest".
void set_verdict(Page& page, const Record& record) {
  const std::string verdict = string_in(cell_at(record, "verdict"));
  const size_t split = record.title.find("  ");
  page.tone = tone_class(verdict);
  page.verdict = text(split == std::string::npos ? verdict : record.title.substr(0, split));
  page.headline = text(split == std::string::npos ? string_in(cell_at(record, "summary"))
                                                  : record.title.substr(split + 2));
  if (!page.headline.empty()) page.headline[0] = static_cast<char>(std::toupper(page.headline[0]));
  // A gate can fail on one kernel while the whole improves, and the page must not then look like a pass.
  if (const std::string gate = string_in(cell_at(record, "gate")); !gate.empty()) {
    page.verdict += ", gate " + gate;
    if (gate != "passed" && page.tone != "bad") page.tone = tone_class(gate);
  }
  Record rest = record;
  std::erase_if(rest.entries,
                [](const auto& it) { return it.first.key == "verdict" || it.first.key == "summary"; });
  page.lead = record_html(rest);

  const auto add_tile = [&](const std::string& label, std::string_view key, Unit unit) {
    const Cell cell = cell_at(record, key);
    if (cell.index() != 0) page.tiles.push_back({label, text_of(cell, unit)});
  };
  const std::string measure = string_in(cell_at(record, "measure"));
  const std::string noun = measure == "step" ? "Step" : measure == "whole-run" ? "Run" : "Kernel time";
  add_tile(noun + " before", "before_ns", Unit::nanoseconds);
  add_tile(noun + " after", "after_ns", Unit::nanoseconds);
  if (number_in(cell_at(record, "ratio"))) add_tile("Change", "delta_ns", Unit::nanoseconds_change);
  add_tile("Runs before", "runs_before", Unit::count);
  add_tile("Runs after", "runs_after", Unit::count);
}

const std::string& title_of(const Section& section) {
  return std::visit([](const auto& it) -> const std::string& { return it.title; }, section);
}

}  // namespace

void Page::add(std::string title, std::string body) {
  if (body.empty()) return;
  if (title.empty() && !sections_.empty()) {
    sections_.back().second += body;
  } else {
    sections_.emplace_back(std::move(title), std::move(body));
  }
}

void Page::add(const Section& section, std::optional<size_t> top) {
  const Document visible =
      std::holds_alternative<Record>(section) ? Document{section} : visible_sections({section});
  if (visible.empty()) return;
  const Table* table = std::get_if<Table>(&visible.front());
  if (table == nullptr) {
    add(text(title_of(section)), record_html(std::get<Record>(visible.front())));
  } else if (table->key == "findings" && table->rows > 0 && number_in(cell_at(*table, 0, "delta_ns"))) {
    add("Causes", waterfall_html(*table));
  } else {
    add(text(table->title), chart_of(*table) + table_html(*table, top));
  }
}

std::string Page::html() const {
  std::string contents;
  std::string body;
  for (size_t at = 0; at < sections_.size(); ++at) {
    const auto& [title, content] = sections_[at];
    contents += fmt::format("<a href=\"#s{}\">{}</a>", at, title);
    const bool repeats = title.empty() || (at == 0 && title == headline);
    body += fmt::format("<section id=\"s{}\">{}\n{}</section>\n", at, repeats ? "" : "<h2>" + title + "</h2>",
                        content);
  }
  std::string figures;
  for (const Tile& tile : tiles) figures += fmt::format("<div><b>{}</b>{}</div>", tile.value, tile.label);
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<div class="masthead"><b>Hindsight</b><span>{subject}</span></div>
<header class="{tone}">{verdict}<h1>{headline}</h1>{lead}{tiles}</header>
{contents}<main>
{body}</main>
<footer>Made by Hindsight {version}. This file is complete in itself and makes no network request.</footer>
<script>{script}</script>
</body>
</html>
)",
      fmt::arg("policy", security_policy()),
      fmt::arg("title", (verdict.empty() ? "" : verdict + ": ") + headline + " - Hindsight"),
      fmt::arg("style", kStyle), fmt::arg("subject", subject),
      fmt::arg("tone", verdict.empty() ? "plain" : tone),
      fmt::arg("verdict", verdict.empty() ? "" : "<p class=\"verdict\">" + verdict + "</p>"),
      fmt::arg("headline", headline), fmt::arg("lead", lead),
      fmt::arg("tiles", figures.empty() ? "" : "<div class=\"tiles\">" + figures + "</div>"),
      fmt::arg("contents", sections_.size() < kFewestForContents ? "" : "<nav>" + contents + "</nav>\n"),
      fmt::arg("body", body), fmt::arg("version", HINDSIGHT_VERSION), fmt::arg("script", kScript));
}

std::string document_page(Document document, std::optional<size_t> top, const std::string& subject) {
  Page page;
  page.subject = text(subject);
  const Record* first = document.empty() ? nullptr : std::get_if<Record>(&document.front());
  if (first != nullptr && !string_in(cell_at(*first, "verdict")).empty()) {
    set_verdict(page, *first);
    document.erase(document.begin());
  } else {
    const Document visible = visible_sections(document);
    page.headline = text(visible.empty() ? "Nothing to show" : title_of(visible.front()));
  }
  for (Section& section : document) {
    // A page that is signed off says which runs it rests on, however few.
    if (Table* table = std::get_if<Table>(&section); table != nullptr && table->key == "runs")
      table->data_only = false;
    page.add(section, top);
  }
  return page.html();
}

}  // namespace hindsight::html
