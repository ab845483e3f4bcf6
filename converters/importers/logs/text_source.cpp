#include "converters/importers/logs/text_source.h"

#include <fmt/format.h>

#include <utility>

#include "converters/importers/logs/bug_report.h"
#include "converters/importers/logs/kinds.h"
#include "converters/importers/logs/text.h"
#include "converters/importers/logs/windows_events.h"
#include "converters/registry.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/privacy.h"

namespace hindsight::logs {
namespace {

// Small enough to stay in a core's cache between reading and scanning.
constexpr size_t kBlockBytes = size_t{256} << 10;

// A longer line is cut into several, and a longer section into one with a title and others without.
constexpr size_t kLongestLine = size_t{4} << 20;
constexpr size_t kLongestSection = size_t{16} << 20;

constexpr size_t kNowhere = std::string_view::npos;

// What the tasks of one file share.
struct Log {
  std::string member;
  std::string title;
  std::string host;
  std::string_view source;
  TimeDefaults defaults;
  Needs needs;
  bool is_bug_report = false;
  bool is_text = true;
  std::vector<const DocumentReader*> readers;
};

void give_to(const std::vector<const DocumentReader*>& readers, const LogDocument& document, Batch& batch) {
  for (const DocumentReader* reader : readers) {
    try {
      reader->read(document, batch);
    } catch (const Error& error) {
      add_gap(batch.facts, hind::Gap::DAMAGED, mask_secrets(document.title) + ": " + error.what());
    }
  }
}

void read_sections(const Log& log, const Passage& stretch, Batch& batch) {
  for (Section& section : sections_of(stretch)) {
    const LogDocument document{log.member, section.passage.section, section.body_line, section.body};
    const std::vector<const DocumentReader*> readers = readers_of(document);
    give_to(readers, document, batch);
    const std::string title = mask_secrets(section.passage.section);
    section.passage.section = title;
    section.passage.source = readers.empty() ? source_of(section.body) : readers.front()->source;
    add_lines(section.passage, log.defaults, log.needs, batch);
  }
}

void read_block(const Log& log, std::string& text, int64_t first_line, bool is_last, Batch& batch) {
  if (log.is_text) remove_controls(text);
  if (log.source == kWindowsEvents) text = flatten_windows_events(text);
  Passage passage{.text = text,
                  .first_line = first_line,
                  .member = log.member,
                  .source = log.source,
                  .host = log.host,
                  .boot = boot_named_in(log.member),
                  .is_inner = first_line > 1 && !is_last};
  if (log.is_bug_report) return read_sections(log, passage, batch);
  give_to(log.readers, {log.member, log.title, first_line, text}, batch);
  // Data has one row in place of its lines, so that it is still listed among what was read.
  if (!log.is_text || (!log.readers.empty() && !log.readers.front()->has_lines)) passage.text = "(data)";
  add_lines(passage, log.defaults, log.needs, batch);
}

class TextSource final : public Source {
 public:
  TextSource(Member member, std::string title, const Needs& needs) : member_(std::move(member)) {
    *log_ = {member_.path, std::move(title), member_.host, {}, member_.defaults, needs};
    read_up_to(kBlockBytes);
    log_->is_text = is_text(std::string_view(unread_).substr(0, kHeadBytes));
    log_->is_bug_report = is_bug_report(unread_);
    if (log_->is_bug_report) {
      read_up_to(kLongestSection);
      read_opening(unread_, log_->host, log_->defaults);
      if (!member_.in_bundle && !log_->host.empty()) facts_.mutable_run()->set_host(log_->host);
    } else {
      log_->defaults.month_first = month_first_in(unread_);
      choose_readers();
    }
  }

  std::optional<Task> next() override {
    if (finished_) return std::nullopt;
    const size_t length = log_->readers.empty() ? cut() : unread_.size();
    std::string block = std::exchange(unread_, unread_.substr(length));
    block.resize(length);
    const int64_t first_line = std::exchange(line_, line_ + count_newlines(block));
    if (log_->is_bug_report) saw_end_ |= contains(block, kEndOfBugReport);
    finished_ = ended_ && unread_.empty();
    if (finished_) report_ending();
    return Task{member_.origin, [log = log_, block = std::move(block), first_line, is_last = finished_,
                                 facts = std::exchange(facts_, {})](Batch& batch) mutable {
                  batch.facts = std::move(facts);
                  read_block(*log, block, first_line, is_last, batch);
                }};
  }

  double progress() const override { return 0; }

 private:
  void read_up_to(size_t bytes) {
    while (!ended_ && unread_.size() < bytes) {
      // It grows by steps, since most files are far below any limit.
      const size_t held = unread_.size();
      unread_.resize(std::min(bytes, std::max(2 * held, kBlockBytes)));
      const size_t got = member_.bytes->read(std::span(unread_).subspan(held));
      ended_ = held + got < unread_.size();
      unread_.resize(held + got);
    }
  }

  void choose_readers() {
    std::string head = unread_.substr(0, kHeadBytes);
    if (log_->is_text) remove_controls(head);
    log_->readers = readers_of({log_->member, log_->title, 1, head});
    log_->source = source_of(head);
    if (log_->readers.empty()) return;
    const DocumentReader& reader = *log_->readers.front();
    const size_t limit = reader.has_lines ? kLongestSection : kLargestDocument;
    read_up_to(limit);
    if (ended_) {
      log_->source = reader.source;
      return;
    }
    add_note(
        facts_, reader.has_lines ? hind::Note::INFO : hind::Note::WARNING, "document-too-large",
        fmt::format("{} is {} MiB or more, so it was scanned for trouble but not read for settings or state.",
                    member_.called(), limit >> 20),
        "Cut out the part that matters, and give that too.");
    log_->readers.clear();
  }

  // Where a block may end in `text`, if anywhere.
  size_t boundary_in(std::string_view text) const {
    if (log_->is_bug_report) {
      const size_t rule = text.rfind(kSectionRule);
      if (rule != kNowhere && rule > 0) return rule + 1;
      if (text.size() < kLongestSection) return kNowhere;
    }
    if (const size_t event = log_->source == kWindowsEvents ? start_of_last_event(text) : kNowhere;
        event != kNowhere) {
      return event;
    }
    // A private key is masked by its first line, so it stays in one block.
    constexpr size_t kLongestKey = size_t{16} << 10;
    const size_t key = text.find("-----BEGIN", text.size() - std::min(text.size(), kLongestKey));
    const size_t newline = text.rfind('\n', key);
    if (newline != kNowhere) return newline + 1;
    return text.size() < kLongestLine ? kNowhere : text.size();
  }

  // The length of the next block, which is at the start of `unread_`.
  size_t cut() {
    // What was read ahead is handed out whole, since cutting it finer would copy the rest each time.
    for (size_t bytes = kBlockBytes;; bytes *= 2) {
      read_up_to(bytes);
      if (ended_) return unread_.size();
      if (const size_t boundary = boundary_in(unread_); boundary != kNowhere) return boundary;
    }
  }

  void report_ending() {
    if (member_.bytes->problem() == ByteStream::Problem::damaged) {
      add_gap(facts_, hind::Gap::DAMAGED,
              member_.called() + " is damaged: later lines are lost, and earlier ones may be wrong.");
    } else if (member_.bytes->problem() == ByteStream::Problem::cut_short) {
      add_gap(facts_, hind::Gap::CUT_SHORT, member_.called() + " is cut short: its later lines are lost.");
    } else if (log_->is_bug_report && !saw_end_) {
      add_gap(facts_, hind::Gap::CUT_SHORT,
              member_.called() + " lacks a bug report's last line: the script hung, or the file was cut.");
    }
  }

  Member member_;
  std::shared_ptr<Log> log_ = std::make_shared<Log>();
  std::string unread_;
  hind::Facts facts_;  // Not yet given to a task.
  int64_t line_ = 1;
  bool ended_ = false;
  bool finished_ = false;
  bool saw_end_ = false;
};

}  // namespace

std::unique_ptr<Source> read_text(Member member, std::string title, const Needs& needs) {
  return std::make_unique<TextSource>(std::move(member), std::move(title), needs);
}

}  // namespace hindsight::logs
