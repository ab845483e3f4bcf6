#include "collector/launcher/process_decoder.h"

#include "formats/facts.h"
#include "formats/machine_text.h"
#include "formats/privacy.h"

namespace hindsight::launcher {
namespace {

using spool::CuptiProblem;
using spool::GpuState;
using spool::RecordType;

struct LossText {
  const char* text;
  bool counts_events;
};

// By spool::Loss.
constexpr std::array<LossText, spool::kLossCount> kLosses{{
    {"Events were dropped because the spool was full.", true},
    {"The ends of ranges were dropped because the spool was full, so they appear unfinished.", true},
    {"Thread names or settings were dropped because the spool was full", false},
    {"Names were cut to 8,192 bytes", false},
    {"CUPTI dropped records because it ran out of buffer space.", true},
    {"CUPTI delivered buffers that could not be read to their end", false},
}};

}  // namespace

ProcessDecoder::ProcessDecoder(Timeline& timeline, GpuOutcome& gpu, std::unique_ptr<SpoolReader> spool,
                               const Track& process)
    : timeline_(timeline),
      gpu_(gpu),
      spool_(std::move(spool)),
      process_(process),
      nvtx_(timeline, process),
      cupti_(make_cupti_decoder(timeline, *spool_, process, counters_)) {
  const spool::Identity identity = spool_->layout().identity;
  hind::Process& entry = *timeline_.batch.facts.add_process();
  entry.set_pid(identity.pid);
  entry.set_parent_pid(identity.parent_pid);
  entry.set_name(identity.name.data(), strnlen(identity.name.data(), identity.name.size()));
  if (identity.rank >= 0) entry.set_rank(identity.rank);
}

bool ProcessDecoder::drain() {
  const bool any = spool_->drain([this](std::string_view records, int64_t& tid) { decode(records, tid); });
  if (spool_->reached_mark()) nvtx_.end_drain();
  if (any) stalls_.saw_records();
  return any;
}

void ProcessDecoder::decode(std::string_view records, int64_t& tid) {
  while (!records.empty()) {
    const std::optional<Record> record = take_record(records);
    if (record && add(*record, tid)) continue;
    damaged_ = true;
    return;
  }
}

bool ProcessDecoder::add(const Record& record, int64_t& tid) {
  switch (record.type) {
    case RecordType::kPush:
    case RecordType::kPop:
    case RecordType::kSpanStart:
    case RecordType::kSpanEnd:
    case RecordType::kMark:
      gpu_.saw_annotations = true;
      nvtx_.add(record, tid);
      return true;
    case RecordType::kProfiler:  // Read ahead of the events, by Triggers.
      return true;
    case RecordType::kActivity:
      if (cupti_) cupti_->add(record);
      return cupti_ != nullptr;
    case RecordType::kThread:
      tid = read_as<spool::ThreadBody>(record.body).tid;
      return true;
    case RecordType::kThreadBegan:
      if (!named_by_program_.contains(tid)) name_thread(tid, record.texts[0]);
      return true;
    case RecordType::kThreadEnded:
      nvtx_.end_thread(tid);
      named_by_program_.erase(tid);
      return true;
    case RecordType::kThreadNamed:
      name_thread(*named_by_program_.insert(read_as<spool::ThreadBody>(record.body).tid).first,
                  record.texts[0]);
      return true;
    case RecordType::kSetting:
      add_setting(timeline_.batch.facts, record.texts[0], record.texts[1]);
      if (record.texts[0] == "cupti_path") {
        gpu_.libraries.add_cupti(std::string(record.texts[1]), timeline_.batch.facts);
        counters_.use_cupti(record.texts[1]);
      }
      return true;
    case RecordType::kCounterPiece:
      counters_.add_piece(record);
      return true;
    case RecordType::kLibrary:
      gpu_.libraries.add(std::string(record.texts[0]), std::string(record.texts[1]), timeline_.batch.facts);
      return true;
    case RecordType::kCudaLog:
      add_cuda_log(record);
      return true;
    case RecordType::kCuptiProblem:
      add_problem(read_as<CuptiProblem>(record.body), record.texts[0]);
      return true;
  }
  return false;
}

void ProcessDecoder::name_thread(int64_t tid, std::string_view name) {
  hind::Thread& thread = *timeline_.batch.facts.add_thread();
  thread.set_pid(pid());
  thread.set_tid(tid);
  thread.set_name(std::string(name));
}

void ProcessDecoder::add_cuda_log(const Record& record) {
  Definitions& definitions = timeline_.batch.definitions;
  const auto moment = read_as<spool::Moment>(record.body);
  for (const std::string& line : machine::split(mask_secrets(record.texts[0]), "\n")) {
    const std::array source{Attribute{definitions.text.intern("source"), definitions.text.intern("cuda")}};
    timeline_.add(hind::LOG, {.start = timeline_.since_zero(moment.time),
                              .track = definitions.tracks.intern(process_),
                              .name = definitions.text.intern(line),
                              .attributes = definitions.attributes.intern(source),
                              .status = static_cast<int64_t>(moment.key)});
  }
}

void ProcessDecoder::add_problem(CuptiProblem problem, std::string_view details) {
  if (problem == CuptiProblem::kKindRefused) {
    add_own_gap(hind::Gap::DROPPED, "CUPTI refused to trace " + std::string(details) + ".");
  } else if (problem == CuptiProblem::kFatal) {
    add_own_gap(hind::Gap::DROPPED,
                "CUPTI stopped tracing after a fatal error: " + std::string(details) + ".");
  } else if (problem == CuptiProblem::kLeftOut) {
    add_note(timeline_.batch.facts, hind::Note::INFO, "not-traced",
             "Not traced: " + std::string(details) + ".");
  } else if (problem == CuptiProblem::kNoMigrations) {
    why_no_migrations_ = details;
  } else {
    add_untraced(explain(problem, details));
  }
}

void ProcessDecoder::add_untraced(const Explanation& why) {
  add_own_gap(hind::Gap::DROPPED, "A process used CUDA untraced: " + why.cause);
  if (!gpu_.untraced) gpu_.untraced = why;
}

hind::Gap& ProcessDecoder::add_own_gap(hind::Gap::Cause cause, const std::string& text,
                                       std::optional<int64_t> events) {
  hind::Gap& gap = add_gap(timeline_.batch.facts, cause, text, events);
  gap.set_pid(pid());
  return gap;
}

void ProcessDecoder::report_losses() {
  nvtx_.report_losses();
  std::optional<std::pair<int64_t, int64_t>> when_full;
  for (size_t loss = 0; loss < spool::kLossCount; ++loss) {
    const uint64_t count = spool_->take_losses(static_cast<spool::Loss>(loss));
    if (count == 0) continue;
    if (static_cast<spool::Loss>(loss) <= spool::Loss::kEnd) {
      if (!when_full) when_full = spool_->take_drop_times();
      timeline_.add_dropped(kLosses[loss].text, static_cast<int64_t>(count), when_full, pid());
    } else if (kLosses[loss].counts_events) {
      add_own_gap(hind::Gap::DROPPED, kLosses[loss].text, count);
    } else {
      add_own_gap(hind::Gap::DROPPED, kLosses[loss].text + (" (" + std::to_string(count) + " of them)."));
    }
  }
  if (std::exchange(damaged_, false)) {
    add_own_gap(hind::Gap::DAMAGED, "The program overwrote part of its spool, so some events are missing.");
  }
}

void ProcessDecoder::tick() {
  if (cupti_) cupti_->tick();
  counters_.tick();
  stalls_.check();
  report_losses();
}

void ProcessDecoder::add_open() {
  nvtx_.add_open();
  if (cupti_) cupti_->add_open();
}

void ProcessDecoder::save(SavedState& state) const {
  nvtx_.save(state);
  counters_.save(state);
  if (cupti_) cupti_->save(state);
}

void ProcessDecoder::restore(SavedState& state) {
  nvtx_.restore(state);
  counters_.restore(state);
  if (cupti_) cupti_->restore(state);
}

void ProcessDecoder::finish(bool on_purpose) {
  spool_->layout().abandoned = 1;
  const bool running = spool_->in_use();
  const GpuState state = spool_->layout().gpu_state;
  drain();
  stalls_.finish();
  nvtx_.finish();
  if (cupti_) finish_cupti(state, running);
  counters_.finish(running && on_purpose);
  gpu_.counters_answered |= counters_.answered();
  report_losses();
  gpu_.cuda_started |= state != GpuState::kUnused;
  if (running && !on_purpose) {
    add_own_gap(
        hind::Gap::CUT_SHORT,
        "A child process was still running when the command ended. What it did later is not recorded; "
        "--wait-for-children waits for it.");
  }
}

void ProcessDecoder::finish_cupti(GpuState state, bool running) {
  const Salvage salvage = cupti_->salvage();
  cupti_->finish();
  gpu_.saw_work |= cupti_->saw_gpu_work();
  if (cupti_->saw_managed_memory() && !why_no_migrations_.empty()) {
    add_note(timeline_.batch.facts, hind::Note::WARNING, "not-traced",
             "The program used managed memory, but CUPTI cannot trace its migrations here: " +
                 why_no_migrations_ + ".");
  }
  if (!running && state == GpuState::kTracing) {
    gpu_.died_tracing = true;
    add_own_gap(hind::Gap::DROPPED,
                "The process ended before CUPTI delivered its last records, so its last GPU work and CUDA "
                "calls may be missing." +
                    (salvage.events == 0 ? ""
                                         : " " + std::to_string(salvage.events) +
                                               " were salvaged from its buffers. The GPU work among them is "
                                               "placed at its launch, with no duration."));
  } else if (salvage.gpu_work > 0) {
    add_own_gap(hind::Gap::DROPPED,
                "CUPTI had not delivered some GPU work by the end, such as that of an exit handler or behind "
                "a running kernel. It is placed at its launch, with no duration.",
                salvage.gpu_work);
  } else if (!running && salvage.missed_waits) {
    add_own_gap(hind::Gap::DROPPED, "An exit handler used the GPU after CUPTI had stopped recording.");
  }
  if (state == GpuState::kFlushed && cupti_->lacks_kernels()) add_untraced(explain_missing_kernels());
}

}  // namespace hindsight::launcher
