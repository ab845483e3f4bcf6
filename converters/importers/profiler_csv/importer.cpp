// A file can hold several tables, and nvprof's can hold several processes, each of which is an origin.

#include <fmt/format.h>
#include <re2/re2.h>

#include <deque>
#include <set>

#include "converters/importers/profiler_csv/rows.h"
#include "converters/input_file.h"
#include "converters/registry.h"
#include "converters/text_stream.h"
#include "formats/facts.h"
#include "formats/machine_text.h"
#include "formats/privacy.h"

namespace hindsight::profiler_csv {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;

bool is_header(const CsvRow& titles) { return titles.size() >= 3 && Layout(titles).is_known(); }

std::optional<HeaderPlace> place_of_header(std::string_view text) { return find_header(text, is_header); }

// The one column that would make these titles a header, or nothing.
std::string_view column_lacking_from(const CsvRow& titles) {
  constexpr size_t kFewestTitles = 5;
  if (titles.size() < kFewestTitles) return {};
  CsvRow completed = titles;
  completed.emplace_back();
  for (const char* title : {"Name", "Start (ns)", "Duration (ns)", "Total Time (ns)", "Instances", "Calls"}) {
    completed.back() = title;
    if (is_header(completed)) return title;
  }
  return {};
}

std::optional<HeaderPlace> place_of_incomplete_header(std::string_view text) {
  constexpr size_t kMostLinesAbove = 12;
  return find_header(
      text, [](const CsvRow& titles) { return !column_lacking_from(titles).empty(); }, kMostLinesAbove);
}

// The table of `stats` that lists a kind. A file that has one twice over must not count it twice.
std::string_view table_of(Kind kind) {
  if (kind == hind::KERNEL) return "kernels";
  if (kind == hind::COPY || kind == hind::MEMSET) return kind == hind::COPY ? "copies" : "memsets";
  return kind == hind::RANGE || kind == hind::SPAN ? "ranges" : "api";
}

// What has been read of one origin.
struct Profile {
  int64_t pid = kMissing;
  Section section = Section::gpu;
  int64_t rows = 0;
  int64_t not_imported = 0;
  bool has_summary = false;
  std::set<std::string_view> traced;
  std::map<std::pair<std::string_view, bool>, Layout> summarised_by;  // By table, and whether of sizes.
  std::vector<Total> totals;
};

class CsvSource final : public Source {
 public:
  explicit CsvSource(const File& file)
      : sheet_(file, place_of_header), reader_(std::in_place, sheet_, layout_) {
    for (const std::string& line : sheet_.preamble()) read_message(line);
  }

  std::optional<Task> next() override {
    while (ready_.empty() && !ended_) {
      ended_ = !sheet_.next();
      ended_ ? end_origin() : read_row();
    }
    if (ready_.empty()) return std::nullopt;
    Task task = std::move(ready_.front());
    ready_.pop_front();
    return task;
  }

  double progress() const override { return sheet_.progress(); }

 private:
  void hand_over(bool ends_origin = false) {
    const uint32_t origin = batch_->origin + (ends_origin ? 1 : 0);
    ready_.push_back(
        task_giving(std::exchange(batch_, std::make_shared<Batch>(Batch{.origin = origin})), ends_origin));
    rows_in_batch_ = 0;
  }

  void read_row() {
    if (sheet_.cell(0).starts_with("==")) return read_message(sheet_.line());
    const auto is_number = [](std::string_view cell) { return Numeral::in(cell).has_value(); };
    if (!is_number(sheet_.cell(layout_[layout_.key()])) && std::ranges::none_of(sheet_.row(), is_number))
      return read_words();
    if (!layout_.is_known()) return count(Outcome::not_imported);
    if (!reader_->row_fits()) return sheet_.row_sums_up() ? void() : count(Outcome::unreadable);
    count(layout_.table() == Table::trace ? reader_->add_event(*batch_, profile_.pid) : add_total());
  }

  void count(Outcome outcome) {
    if (outcome == Outcome::unreadable) return sheet_.skip_row();
    ++(outcome == Outcome::read ? profile_.rows : profile_.not_imported);
    constexpr size_t kRowsBetweenChecks = 1024;
    if (++rows_in_batch_ % kRowsBetweenChecks != 0 || !batch_->full()) return;
    note_traced_kinds();
    hand_over();
  }

  // A header, nvprof's units, or something that the tool said between its tables.
  void read_words() {
    if (layout_.is_known() && layout_.take_units(sheet_)) return;
    Layout header(copy_of(sheet_.row()));
    if (header.table() == Table::none) {
      if (layout_.is_known() && sheet_.filled_width() >= layout_.width()) sheet_.skip_row();
      return;
    }
    // The units hold until a row gives others.
    if (!header.is_nvprof() || header != layout_) layout_ = std::move(header);
    if (!layout_.is_known()) return;
    sheet_.set_number_columns(layout_.number_columns());
    profile_.has_summary |= layout_.table() != Table::trace;
    batch_->facts.mutable_run()->set_recorder(layout_.is_nvprof() ? "nvprof" : "Nsight Systems");
  }

  Outcome add_total() {
    Total total;
    const Outcome outcome = reader_->read_total(profile_.section, total);
    if (outcome != Outcome::read) return outcome;
    const auto first =
        profile_.summarised_by.try_emplace({table_of(total.kind), total.time == kMissing}, layout_).first;
    if (first->second == layout_) profile_.totals.push_back(std::move(total));
    return outcome;
  }

  // One of nvprof's own lines, such as "==100== Profiling application: ./app".
  void read_message(const std::string& line) {
    static const RE2 kMessage(R"(==(\d{0,9})=+ +(.*))", RE2::Latin1);
    static const RE2 kBeginning("NVPROF is profiling|^Profiling (application|result)", RE2::Latin1);
    static const RE2 kLoss(
        R"(^Warning: .*(invalid timestamps|records? .*dropped|data (is|are) not recorded))", RE2::Latin1);
    std::string pid;
    std::string text;
    if (!RE2::FullMatch(line, kMessage, &pid, &text)) return;
    if (RE2::PartialMatch(text, kBeginning)) {
      if (profile_.rows > 0) end_origin();
      profile_.pid = machine::leading_number(pid).value_or(kMissing);
    }
    hind::Facts& facts = batch_->facts;
    std::string command;
    int number = 0;
    if (RE2::FullMatch(text, "Profiling application: (.*)", &command)) {
      const std::vector<std::string> words = mask_command(machine::split(command, " "));
      facts.mutable_run()->mutable_command()->Assign(words.begin(), words.end());
    } else if (text.starts_with("API calls") || text.starts_with("NVTX result")) {
      profile_.section = text.starts_with("API") ? Section::calls : Section::ranges;
    } else if (RE2::PartialMatch(text, kLoss)) {
      add_gap(facts, hind::Gap::DROPPED, "nvprof lost records. " + mask_secrets(text));
    } else if (RE2::FullMatch(text, R"(Error: Application returned non-zero code (-?\d+))", &number)) {
      facts.mutable_ending()->set_exit_status(number);
    } else if (RE2::FullMatch(text, R"(Error: Application received signal (\d+))", &number)) {
      facts.mutable_ending()->set_signal(number % 128);
    }
  }

  void note_traced_kinds() {
    for (const Kind kind : {hind::KERNEL, hind::COPY, hind::MEMSET, hind::RUNTIME_CALL, hind::DRIVER_CALL}) {
      if ((*batch_)[kind].rows > 0) profile_.traced.insert(table_of(kind));
    }
  }

  void attach_totals() {
    std::erase_if(profile_.totals,
                  [&](const Total& it) { return profile_.traced.contains(table_of(it.kind)); });
    std::set<std::string_view> tables;
    int64_t offset = 0;
    for (auto total = profile_.totals.begin(); total != profile_.totals.end();) {
      if (offset > 0) hand_over();
      hind::Attachment& piece = *batch_->facts.add_attachment();
      piece.set_name(std::string(kTotalsAttachment));
      piece.set_offset(offset);
      for (; total != profile_.totals.end() && piece.data().size() < kPieceBytes; ++total) {
        append_total(*piece.mutable_data(), *total);
        tables.insert(table_of(total->kind));
      }
      offset += std::ssize(piece.data());
    }
    const bool is_of_other_things = tables.empty() && profile_.not_imported > 0;
    if (profile_.traced.empty() && profile_.has_summary && !is_of_other_things)
      add_setting(batch_->facts, "content", kTotalsContent);
    if (tables.empty()) return;
    add_note(
        batch_->facts, hind::Note::INFO, "summary-file",
        fmt::format(
            "This summary has totals by name ({}) and no events. So it has no timeline, idle time, steps or "
            "p95, and no time, GPU or process to select by.",
            fmt::join(tables, ", ")),
        fmt::format("`hindsight stats {}` and `hindsight diff` use the totals. For the rest, give a trace.",
                    fmt::join(tables, ",")));
  }

  void end_origin() {
    note_traced_kinds();
    attach_totals();
    hind::Facts& facts = batch_->facts;
    sheet_.add_losses(facts, profile_.rows > 0 || batch_->origin > 0);
    for (const auto& [ordinal, name] : reader_->devices()) {
      hind::Device& device = *facts.add_device();
      device.set_ordinal(ordinal);
      device.set_name(name);
    }
    if (reader_->rounded_sizes()) {
      add_note(facts, hind::Note::INFO, "rounded-sizes",
               "The file rounds sizes, so shared memory and the bytes of some copies are approximate.",
               layout_.is_nvprof() ? "" : "`nsys stats --format csv:mem=B` prints them in bytes.");
    }
    if (profile_.not_imported > 0) {
      add_note(facts, hind::Note::INFO, profile_.rows > 0 ? "not-imported" : "events-not-imported",
               fmt::format("Rows of other reports and of other kinds were not imported: {}.",
                           profile_.not_imported));
    }
    hand_over(true);
    profile_ = {};
    reader_.emplace(sheet_, layout_);
  }

  Sheet sheet_;
  Layout layout_{CsvRow()};
  std::optional<RowReader> reader_;
  Profile profile_;
  std::shared_ptr<Batch> batch_ = std::make_shared<Batch>();
  size_t rows_in_batch_ = 0;
  std::deque<Task> ready_;
  bool ended_ = false;
};

bool recognise(std::string_view head) {
  const std::string text = to_utf8(head);
  return place_of_header(text) || place_of_incomplete_header(text);
}

// Throws ForeignFile for a table that has lost a column.
bool confirm(const File& file) {
  if (place_of_header(head_as_utf8(file))) return true;
  Sheet sheet(file, place_of_incomplete_header);
  sheet.next();
  const std::string_view title = column_lacking_from(copy_of(sheet.row()));
  if (title.empty()) return false;
  throw ForeignFile(
      file.name(),
      fmt::format("looks like a table of `nsys stats` or nvprof, but has no column for \"{}\". Give the "
                  "file as it was written, or put that column back under its own title.",
                  machine::trimmed(title.substr(0, title.find('(')))));
}

std::unique_ptr<Source> open(const File& file, const std::string&, const Needs&) {
  return std::make_unique<CsvSource>(file);
}

}  // namespace

const Importer kImporter{"Nsight Systems or nvprof CSV", recognise, open, true, confirm};

}  // namespace hindsight::profiler_csv
