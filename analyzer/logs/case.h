#pragma once

#include "analyzer/logs/episodes.h"

namespace hindsight::logs {

// Everything known about one problem, on its way to becoming a Problem.
struct Case {
  const LogRule& rule;
  std::vector<const Episode*> episodes;  // Nearest to the run first, then by period, then in order.
  std::vector<const Episode*> effects;
  const std::deque<Episode>& all;
  const std::vector<Origin>& origins;
  Fields fields;
  Problem problem;

  // The clues of one rule that may be from the same machine.
  std::vector<const Episode*> clues(std::string_view id) const;

  void cite(const Episode& episode);
};

// What the tables cannot say: patterns over many incidents, arithmetic on versions and ranks.
void add_computed_fields(Case& about);
void refine(Case& about);

// A rule's text, with the fields filled in.
std::string fill_in(std::string_view text, const Fields& fields);

// "a", "a and b", "a, b and c", or "a, b and others".
std::string list_text(const std::vector<std::string>& values, bool has_more = false);

}  // namespace hindsight::logs
