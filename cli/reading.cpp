#include "cli/reading.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <set>

#include "analyzer/totals.h"
#include "analyzer/units.h"
#include "cli/messages.h"
#include "cli/read_origins.h"
#include "converters/importers/nsys/report.h"
#include "formats/terminal.h"

namespace hindsight {
namespace {

constexpr size_t kMostWarnings = 8;

void tell_over_progress_bar(std::string_view message) {
  if (is_terminal(STDERR_FILENO)) std::fputs("\r\x1B[K", stderr);
  tell(message);
}

// The notes in which an importer says that it gives less than the file holds.
enum class Shortfall {
  none,
  omission,  // Of data that no result depends on.
  loss,
};

Shortfall shortfall_in(const hind::Note& note) {
  static const std::map<std::string_view, Shortfall> kShortfalls{{"not-imported", Shortfall::omission},
                                                                 {"events-not-imported", Shortfall::loss},
                                                                 {"newer-data", Shortfall::loss},
                                                                 {"summary-file", Shortfall::loss}};
  const auto found = kShortfalls.find(note.id());
  return found == kShortfalls.end() ? Shortfall::none : found->second;
}

std::vector<std::string> messages_of(Shortfall shortfall, const std::vector<Origin>& origins) {
  std::vector<std::string> messages;
  for (const Origin& origin : origins) {
    if (shortfall == Shortfall::loss) {
      for (const hind::Gap& gap : origin.facts.gap()) messages.push_back(origin.file + ": " + gap.text());
    }
    for (const hind::Note& note : origin.facts.note()) {
      if (shortfall_in(note) == shortfall) messages.push_back(origin.file + ": " + note.text());
    }
  }
  return messages;
}

// Those that no earlier reading gave.
std::vector<std::string> untold(std::vector<std::string> messages, std::set<std::string>& told) {
  std::erase_if(messages, [&](const std::string& message) { return told.contains(message); });
  told.insert(messages.begin(), messages.end());
  return messages;
}

std::vector<std::string> repeat_messages(std::map<uint32_t, std::vector<Total>>&& totals,
                                         const std::vector<Origin>& origins) {
  std::map<uint32_t, uint32_t> repeated;
  without_repeats(std::move(totals), &repeated);
  std::vector<std::string> messages;
  messages.reserve(repeated.size());
  for (const auto& [origin, first] : repeated) {
    messages.push_back(fmt::format("{}: sums up the same events as {}, so they are counted once.",
                                   origins[origin].file, origins[first].file));
  }
  return messages;
}

}  // namespace

void warn_of(const std::vector<std::string>& problems) {
  const size_t shown = std::min(problems.size(), kMostWarnings);
  for (size_t at = 0; at < shown; ++at) warn(problems[at]);
  if (shown < problems.size()) warn("and " + count_text(problems.size() - shown) + " more like these.");
}

void refuse_if_swapped(const std::string& input, const std::string& other, const std::string& usage) {
  if (input != "-" && access(input.c_str(), F_OK) != 0 && access(other.c_str(), F_OK) == 0)
    throw Error(input, "is no file, but " + other + " is. The order is `hindsight " + usage + "`.");
}

Inputs open_inputs(std::vector<std::string> paths, Logs logs) {
  std::ranges::replace(paths, std::string("-"), std::string("/dev/stdin"));
  nsys::announce_exports_with(tell_over_progress_bar);
  Inputs inputs(paths, logs);
  warn_of(inputs.passed_over());
  return inputs;
}

Reader reader_for(Inputs& inputs) {
  return [&inputs](OriginSink& origin_sink, std::vector<Sink*> sinks) {
    const std::vector<InputFile>& files = inputs.files();
    ProgressBar bar("Reading " + (files.size() == 1 ? files.front().name() : counted(files.size(), "file")));
    return read_origins(inputs, origin_sink, std::move(sinks),
                        [&](double fraction) { bar.update(fraction); });
  };
}

std::vector<std::string> loss_messages(const std::vector<Origin>& origins) {
  return messages_of(Shortfall::loss, origins);
}

void add_losses(Document& document, const std::vector<Origin>& origins, const std::string& format) {
  const std::vector<std::string> losses = loss_messages(origins);
  if (!losses.empty() && (format == "json" || format == "markdown" || format == "html"))
    document.emplace_back(Record{"", "Missing data", {{{"losses", ""}, losses}}});
}

Reader warning_reader_for(Inputs& inputs, Omissions omissions) {
  return [read = reader_for(inputs), omissions, told = std::make_shared<std::set<std::string>>()](
             OriginSink& origin_sink, std::vector<Sink*> sinks) {
    TotalsSink totals;
    sinks.push_back(&totals);
    std::vector<Origin> origins = read(origin_sink, std::move(sinks));
    warn_of(untold(loss_messages(origins), *told));
    warn_of(untold(repeat_messages(std::move(totals.by_origin), origins), *told));
    if (omissions == Omissions::tell)
      std::ranges::for_each(untold(messages_of(Shortfall::omission, origins), *told), tell);
    return origins;
  };
}

}  // namespace hindsight
