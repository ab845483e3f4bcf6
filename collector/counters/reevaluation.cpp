#include "collector/counters/reevaluation.h"

#include <unistd.h>

#include <filesystem>
#include <set>

#include "collector/counted.h"
#include "collector/counters/attachment_name.h"
#include "collector/counters/evaluation.h"
#include "collector/counters/plan.h"
#include "collector/counters/recording.h"
#include "collector/launcher/output_name.h"
#include "collector/messages.h"
#include "formats/error.h"
#include "formats/hind/reader.h"
#include "formats/hind/writer.h"

namespace hindsight::counters {
namespace {

using collector::counted;

// An origin, a pid and a program, and then a correlation, or a device and a time.
using Key = std::array<int64_t, 5>;

Key key_of(uint32_t origin, const Track& track, int64_t first, int64_t second = 0) {
  return {origin, track.pid, track.incarnation, first, second};
}

void for_each_batch(const File& file, const Needs& needs, const std::function<void(Batch&)>& visit) {
  const std::unique_ptr<Source> source = read_capture(file, needs);
  for (Batch batch; const std::optional<Task> task = source->next(); batch.clear()) {
    batch.origin = task->origin;
    task->fill(batch);
    visit(batch);
  }
}

// The capture is read twice. The first time its images are evaluated. The second time it is copied, which
// shows the kernels that the values belong to, and the values that it has already.
class Reevaluator {
 public:
  explicit Reevaluator(const Reevaluation& wanted) : wanted_(wanted) {
    for_each_batch(file_, Needs(), [this](const Batch& batch) { evaluate_images_in(batch); });
    if (images_ + damaged_ == 0)
      throw Error(wanted.capture, "has no counter images. Record with --counters or --sample-counters.");
    if (images_ == failed_)
      throw Error(wanted.capture, "has no counter image that can be evaluated: " + problem_);
  }

  void write(File& output) {
    CaptureWriter writer(output);
    for_each_batch(file_, Needs::everything(), [&](const Batch& batch) {
      take_stock_of(batch);
      if (!batch.empty()) writer.write(batch);
    });
    launcher::Timeline added;
    const auto flush = [&] {
      values_added_ += added.batch.event_count();
      if (added.batch.event_count() > 0) writer.write(added.batch);
      added.clear();
    };
    for (const auto& [key, found] : found_) {
      if (added.batch.full() || key[0] != added.batch.origin) flush();
      added.batch.origin = key[0];
      add_rows(added, key, found);
    }
    flush();
    writer.close();
  }

  std::string account() const {
    std::string text = "Evaluated " + counted(images_ - failed_, "counter image") + " and added " +
                       counted(values_added_, "value") + " to " + collector::printable(wanted_.output) +
                       ".\n";
    if (failed_ + damaged_ > 0)
      text += "Left out " + counted(failed_ + damaged_, "image") + ": " + problem_ + "\n";
    Names names;
    for (const std::string& metric : without_values_) {
      if (!with_values_.contains(metric)) names.push_back(collector::printable(metric));
    }
    return names.empty() ? text : text + "The images lack the counters for " + joined(names, ", ") + ".\n";
  }

 private:
  struct SetUp {
    Entry entry;
    Names metrics;
    Names rows;  // What the metrics' rows are called.
  };

  struct Found {
    const SetUp* set_up = nullptr;
    std::vector<double> values;
    std::optional<KernelRow> kernel;
  };

  SetUp plan_for(const Entry& entry) {
    const std::string further = in_child_process([&] {
      const Library library(cupti_);
      const Chip chip(library, entry.text("chip"), mode_of(entry), entry.data);
      return wanted_.metrics.empty() ? "" : joined(plan_for_kernels(chip, wanted_.metrics).metrics, ",");
    });
    SetUp set_up{entry, entry.list("metrics")};
    for (const std::string& metric : split_at_commas(further)) {
      // A plan for kernels always has their duration.
      const bool implied = metric == kDurationMetric && wanted_.metrics.find(metric) == std::string::npos;
      if (!implied && std::ranges::count(set_up.metrics, metric) == 0) set_up.metrics.push_back(metric);
    }
    set_up.rows = row_names(entry, set_up.metrics);
    return set_up;
  }

  void evaluate_images_in(const Batch& batch) {
    if (batch.facts.run().has_time_zero_ns()) time_zero_[batch.origin] = batch.facts.run().time_zero_ns();
    for (const hind::Attachment& attachment : batch.facts.attachment()) {
      const std::optional<Track> process = process_of_attachment(attachment.name());
      if (!process) continue;
      std::optional<Entry> entry = Entry::parse(attachment.data());
      const Key key = key_of(batch.origin, *process, entry ? entry->number("set_up") : kMissing);
      if (entry && entry->text("type") == kSetUp) {
        if (!set_ups_.contains(key)) set_ups_[key] = plan_for(*entry);
      } else if (entry && set_ups_.contains(key)) {
        evaluate(batch.origin, *process, set_ups_[key], *entry);
      } else {
        damaged_ += is_counter_image(attachment) ? 1 : 0;
        problem_ = "an image or its set-up is missing or fails its checksum.";
      }
    }
  }

  void evaluate(uint32_t origin, const Track& process, const SetUp& set_up, const Entry& image) {
    Job job{&set_up.entry, &image, set_up.metrics};
    evaluator_.evaluate(job);
    ++images_;
    if (!job.problem.empty()) {
      ++failed_;
      problem_ = collector::printable(job.problem);
      return;
    }
    const size_t width = job.metrics.size();
    for (size_t index = 0; index < job.values.size(); ++index)
      (std::isfinite(job.values[index]) ? with_values_ : without_values_).insert(job.metrics[index % width]);
    if (mode_of(set_up.entry) == Mode::kKernels) {
      found_[key_of(origin, process, job.image->number("correlation"))] = {&set_up, job.values};
      return;
    }
    for_each_sample(job, [&](uint64_t start, std::span<const double> values) {
      const auto since_zero = static_cast<int64_t>(start - time_zero_[origin]);
      found_[key_of(origin, process, set_up.entry.number("device"), since_zero)] = {
          &set_up, {values.begin(), values.end()}};
    });
  }

  void take_stock_of(const Batch& batch) {
    const Definitions& definitions = batch.definitions;
    for (const Kind kind : {hind::KERNEL, hind::KERNEL_COUNTER, hind::SAMPLE}) {
      for (size_t row = 0; row < batch[kind].rows; ++row) {
        const Event event = batch[kind][row];
        const Track track = definitions.tracks[event.track];
        const auto entry =
            found_.find(kind == hind::SAMPLE ? key_of(batch.origin, track, track.device, event.start)
                                             : key_of(batch.origin, track, event.correlation));
        if (entry == found_.end()) continue;
        Found& found = entry->second;
        const Names& rows = found.set_up->rows;
        const size_t known = std::ranges::find(rows, definitions.text[event.name]) - rows.begin();
        if (kind == hind::KERNEL) found.kernel = KernelRow::of(event, definitions);
        if (kind != hind::KERNEL && known < found.values.size()) found.values[known] = kDefault<double>;
      }
    }
  }

  static void add_rows(launcher::Timeline& added, const Key& key, const Found& found) {
    if (mode_of(found.set_up->entry) == Mode::kSamples) {
      add_sample(added, {.pid = key[1], .device = key[3], .incarnation = key[2]}, key[4], found.set_up->rows,
                 found.values);
    } else if (found.kernel) {
      add_kernel_counters(added, *found.kernel, found.set_up->rows, found.values);
    }
  }

  const Reevaluation& wanted_;
  const File file_ = File::open_for_reading(wanted_.capture);
  const std::string cupti_ = in_child_process([] { return find_cupti(); });
  Evaluator evaluator_{cupti_};
  std::map<uint32_t, int64_t> time_zero_;
  std::map<Key, SetUp> set_ups_;
  std::map<Key, Found> found_;
  std::set<std::string> with_values_;
  std::set<std::string> without_values_;
  std::string problem_;
  size_t images_ = 0;
  size_t failed_ = 0;
  size_t damaged_ = 0;
  size_t values_added_ = 0;
};

}  // namespace

std::string reevaluate(const Reevaluation& wanted) {
  std::error_code absent;
  if (std::filesystem::equivalent(wanted.capture, wanted.output, absent))
    throw Error(wanted.output, "is the input, which is never changed. Choose another name.");
  Reevaluator reevaluator(wanted);
  auto [output, created] = launcher::claim_output(wanted.output, wanted.force);
  try {
    if (std::filesystem::is_regular_file(wanted.output)) std::filesystem::resize_file(wanted.output, 0);
    reevaluator.write(output);
  } catch (const std::exception&) {
    if (created) unlink(wanted.output.c_str());
    throw;
  }
  return reevaluator.account();
}

}  // namespace hindsight::counters
