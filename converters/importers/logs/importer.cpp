#include "converters/importers/logs/importer.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "converters/expansion.h"
#include "converters/importers/logs/attachments.h"
#include "converters/importers/logs/bug_report.h"
#include "converters/importers/logs/kinds.h"
#include "converters/importers/logs/text.h"
#include "converters/importers/logs/text_source.h"
#include "converters/text_stream.h"
#include "formats/error.h"
#include "formats/facts.h"
#include "formats/hind/marker.h"
#include "formats/hind/reader.h"

namespace hindsight::logs {
namespace {

// docs/limits.md states these.
constexpr size_t kDeepestNesting = 8;
constexpr size_t kLongestPath = 4096;
constexpr uint64_t kLargestPackedCapture = uint64_t{256} << 20;
constexpr int64_t kMostMembers = 100'000;

// Looks at a stream's first bytes without taking them, and ends it once it has given its allowance.
class WatchedStream final : public ByteStream {
 public:
  WatchedStream(std::unique_ptr<ByteStream> bytes, uint64_t& allowance)
      : bytes_(std::move(bytes)), allowance_(allowance), head_(kHeadBytes, '\0') {
    head_.resize(bytes_->read(head_));
    unread_head_ = head_;
  }

  const std::string& head() const { return head_; }

  size_t read(std::span<char> into) override {
    if (into.size() > allowance_) into = into.first(allowance_);
    size_t got = unread_head_.copy(into.data(), into.size());
    unread_head_.remove_prefix(got);
    got += bytes_->read(into.subspan(got));
    allowance_ -= got;
    if (got < into.size()) problem_ = bytes_->problem();
    return got;
  }

  double progress() const override { return bytes_->progress(); }

 private:
  std::unique_ptr<ByteStream> bytes_;
  uint64_t& allowance_;
  std::string head_;
  std::string_view unread_head_;
};

// A capture, with the source that reads it. Its tasks keep it alive.
struct Capture {
  std::optional<File> copy;
  std::unique_ptr<Source> source;
};

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() || name.empty() ? folder + name : folder + (name.starts_with('/') ? "" : "/") + name;
}

// Whether the name is one that a trace would have, so that text of no known kind is a failed copy of it.
bool is_named_like_a_trace(std::string_view name) {
  for (const std::string_view compressed : {".gz", ".zst"}) {
    if (name.ends_with(compressed)) name.remove_suffix(compressed.size());
  }
  return std::ranges::any_of(std::array{".hind", ".sqlite", "-rep", ".nvprof", ".nvvp", ".json", ".csv"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

// Goes depth first through whatever the input holds. Origin 0 is that of loose logs.
class Walk final : public Source {
 public:
  Walk(const File& file, uint64_t stored_bytes, const Needs& needs, bool is_capture)
      : file_(file),
        needs_(needs),
        capture_budget_(std::make_shared<ExpansionBudget>(file.name(), stored_bytes)),
        attachment_budget_(std::make_shared<ExpansionBudget>(file.name(), stored_bytes)) {
    allowances_.fill(most_expanded_bytes(stored_bytes));
    if (is_capture) {
      enter_capture(file, {}, std::make_shared<Capture>());
      return;
    }
    struct stat status {};
    fstat(file.descriptor(), &status);
    Member input{.bytes = ByteStream::open(file), .defaults = {status.st_mtime}};
    enter(std::move(input));
  }

  ~Walk() override {
    // An inner level reads from the one around it.
    while (!levels_.empty()) levels_.pop_back();
  }

  std::optional<Task> next() override {
    while (!levels_.empty() && remarks_.empty()) {
      if (std::optional<Task> task = levels_.back().tasks ? levels_.back().tasks() : std::nullopt)
        return task;
      step();
    }
    if (levels_.empty() && !std::exchange(summed_up_, true)) sum_up();
    if (remarks_.empty()) return std::nullopt;
    auto remark = remarks_.extract(remarks_.begin());
    return Task{remark.key(), [facts = std::move(remark.mapped())](Batch& batch) { batch.facts = facts; }};
  }

  double progress() const override { return levels_.empty() ? 1 : progress_(); }

 private:
  struct Level {
    Member parent;  // Without its bytes.
    std::function<std::optional<Task>()> tasks;
    std::unique_ptr<Container> members;
  };

  hind::Facts& remarks(const Member& about) {
    const auto [entry, is_new] = remarks_.try_emplace(about.origin);
    if (is_new && !about.in_bundle) add_setting(entry->second, "content", "logs");
    return entry->second;
  }

  bool over_a_limit() const { return members_ >= kMostMembers || std::ranges::count(allowances_, 0) > 0; }

  // Enters the innermost container's next member, or leaves the container.
  void step() {
    Level& level = levels_.back();
    level.tasks = nullptr;
    std::optional<Member> member = level.members && !over_a_limit() ? level.members->next() : std::nullopt;
    if (!member) {
      if (level.members && !level.members->intact() && !over_a_limit()) {
        add_gap(remarks(level.parent), hind::Gap::CUT_SHORT,
                level.parent.called() + " is cut short or damaged: what came later in it is lost.");
      }
      levels_.pop_back();
      return;
    }
    ++members_;
    member->path = joined(level.parent.path, member->path).substr(0, kLongestPath);
    if (!member->in_bundle) {
      member->origin = level.parent.origin;
      member->in_bundle = level.parent.in_bundle;
      member->host = level.parent.host;
      member->defaults.zone_seconds = level.parent.defaults.zone_seconds;
    }
    if (member->defaults.written_s <= 0) member->defaults.written_s = level.parent.defaults.written_s;
    enter(std::move(*member));
  }

  void enter(Member member) {
    auto bytes = std::make_unique<WatchedStream>(std::move(member.bytes), allowances_[levels_.size()]);
    if (levels_.empty()) progress_ = [stream = bytes.get()] { return stream->progress(); };
    const bool packed = is_packed(bytes->head());
    const bool capture = begins_like_marker(bytes->head());
    if ((packed || capture) && levels_.size() >= kDeepestNesting) {
      add_gap(remarks(member), hind::Gap::DROPPED,
              fmt::format("{} was not read: archives nest more than {} deep there.", member.called(),
                          kDeepestNesting));
    } else if (packed) {
      const std::string_view head = bytes->head();
      levels_.push_back(
          {std::move(member), nullptr, unpack(head, std::move(bytes), allowances_[levels_.size() + 1])});
    } else if (capture) {
      enter_packed_capture(*bytes, std::move(member));
    } else {
      enter_document(std::move(bytes), std::move(member));
    }
  }

  void enter_document(std::unique_ptr<WatchedStream> bytes, Member member) {
    std::string head = to_utf8(bytes->head());
    const bool text = is_text(head);
    if (text) remove_controls(head);
    const std::string title = member.path.empty() ? file_.name() : member.path;
    if ((!text || is_json_data(head) || is_web_page(head)) &&
        readers_of({member.path, title, 1, head}).empty()) {
      if (!head.empty()) passed_over_[member.origin].push_back(member.called());
      if (!member.in_bundle && passed_over_.contains(member.origin)) remarks(member);
      return;
    }
    // A bug report describes a machine of its own.
    if (is_bug_report(head) && !member.in_bundle && !member.path.empty()) member.origin = ++last_origin_;
    if (!member.in_bundle && described_.insert(member.origin).second) remarks(member);
    member.bytes = as_utf8(std::move(bytes));
    levels_.push_back({.tasks = [source = std::shared_ptr(read_text(std::move(member), title, needs_))] {
      return source->next();
    }});
  }

  // A capture is not read from front to back, so it is held in memory.
  void enter_packed_capture(ByteStream& bytes, Member member) {
    const int descriptor = memfd_create("capture", MFD_CLOEXEC);
    if (descriptor < 0)
      throw Error(file_.name(), "cannot be read: " + system_error_text() + ". Unpack it first.");
    auto capture = std::make_shared<Capture>(Capture{File(descriptor, joined(file_.name(), member.path))});
    std::string buffer(kHeadBytes, '\0');
    for (uint64_t total = 0; const size_t got = bytes.read(buffer); total += got) {
      if (total >= kLargestPackedCapture) {
        add_gap(remarks(member), hind::Gap::DROPPED,
                member.called() + " was not read: a capture of over 256 MiB must be unpacked first.");
        return;
      }
      capture->copy->write({buffer.data(), got});
    }
    enter_capture(*capture->copy, std::move(member), capture);
  }

  void enter_capture(const File& file, Member member, const std::shared_ptr<Capture>& capture) {
    capture->source = read_capture(file, needs_, capture_budget_);
    if (levels_.empty()) progress_ = [capture] { return capture->source->progress(); };
    const auto origin_of = [this, origins = std::make_shared<std::map<uint32_t, uint32_t>>()](uint32_t own) {
      const auto [entry, is_new] = origins->try_emplace(own);
      return is_new ? entry->second = ++last_origin_ : entry->second;
    };
    Attachments attachments = attachments_of(file, origin_of, attachment_budget_);
    const auto tasks = [capture, origin_of, bundles = attachments.bundles]() -> std::optional<Task> {
      std::optional<Task> task = capture->source->next();
      if (!task) return std::nullopt;
      return Task{origin_of(task->origin),
                  [capture, fill = std::move(task->fill)](Batch& batch) { fill(batch); },
                  task->ends_origin && !bundles.contains(task->origin)};
    };
    levels_.push_back({std::move(member), tasks, std::move(attachments.files)});
  }

  void sum_up() {
    constexpr size_t kMostNamed = 5;
    for (auto& [origin, names] : passed_over_) {
      const size_t others = names.size() - std::min(names.size(), kMostNamed);
      names.resize(names.size() - others);
      add_note(remarks_[origin], hind::Note::INFO, "not-logs",
               fmt::format("Passed over, as neither logs nor captures: {}{}.", fmt::join(names, ", "),
                           others > 0 ? fmt::format(" and {} more", others) : ""),
               "To read a trace that is among them, unpack it first.");
    }
    if (!over_a_limit()) return;
    add_gap(
        remarks({}), hind::Gap::DROPPED,
        members_ >= kMostMembers
            ? "Reading stopped after 100,000 files. Unpack the archive, and give the files that matter."
            : "Reading stopped where the file had expanded 1000-fold. If that is expected, unpack it first.");
  }

  const File& file_;
  Needs needs_;
  std::shared_ptr<ExpansionBudget> capture_budget_;  // A capture is read once for each of these.
  std::shared_ptr<ExpansionBudget> attachment_budget_;
  std::array<uint64_t, kDeepestNesting + 1> allowances_{};  // The bytes that each level may yet give.
  std::deque<Level> levels_;
  std::function<double()> progress_;
  std::map<uint32_t, hind::Facts> remarks_;  // By origin, and not yet given to a task.
  std::map<uint32_t, std::vector<std::string>> passed_over_;
  std::set<uint32_t> described_;
  uint32_t last_origin_ = 0;
  int64_t members_ = 0;
  bool summed_up_ = false;
};

}  // namespace

bool is_archive(std::string_view head) { return is_packed(head); }

bool is_log(std::string_view head, const std::string& name) {
  std::string text = to_utf8(head);
  const bool readable = is_text(text);
  if (readable) remove_controls(text);
  if (!readers_of({"", name, 1, text}).empty()) return true;
  return readable && !is_json_data(text) && !is_table_data(text) && !is_web_page(text) &&
         (!is_named_like_a_trace(name) || source_of(text) != kUnknownText || stamp_of(text).timed());
}

std::unique_ptr<Source> open(const File& file, const std::string&, const Needs& needs) {
  return std::make_unique<Walk>(file, file.size(), needs, false);
}

std::unique_ptr<Source> open_capture_and_attachments(const File& file, uint64_t stored_bytes,
                                                     const Needs& needs) {
  return std::make_unique<Walk>(file, stored_bytes, needs, true);
}

}  // namespace hindsight::logs
