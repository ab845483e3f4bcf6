#include "collector/launcher/process_decoder.h"

#include "formats/facts.h"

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
    : timeline_(timeline), gpu_(gpu), spool_(std::move(spool)), process_(process), nvtx_(timeline, process) {
#ifdef HINDSIGHT_HAS_CUPTI
  cupti_ = make_cupti_decoder(timeline, *spool_, process);
#endif
  const spool::Identity identity = spool_->layout().identity;
  hind::Process& entry = *timeline_.batch.facts.add_process();
  entry.set_pid(identity.pid);
  entry.set_parent_pid(identity.parent_pid);
  entry.set_name(identity.name.data(), strnlen(identity.name.data(), identity.name.size()));
  if (identity.rank >= 0) entry.set_rank(identity.rank);
}

bool ProcessDecoder::drain() {
  const bool any = spool_->drain([this](std::string_view records, int64_t& tid) { decode(records, tid); });
  nvtx_.end_drain();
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
      return true;
    case RecordType::kThreadNamed:
      name_thread(*named_by_program_.insert(read_as<spool::ThreadBody>(record.body).tid).first,
                  record.texts[0]);
      return true;
    case RecordType::kSetting:
      add_setting(timeline_.batch.facts, record.texts[0], record.texts[1]);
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

void ProcessDecoder::add_problem(CuptiProblem problem, std::string_view details) {
  if (problem == CuptiProblem::kKindRefused) {
    add_own_gap(hind::Gap::DROPPED, "CUPTI refused to trace " + std::string(details) + ".");
  } else if (problem == CuptiProblem::kFatal) {
    add_own_gap(hind::Gap::DROPPED,
                "CUPTI stopped tracing after a fatal error: " + std::string(details) + ".");
  } else {
    gpu_.untraced.emplace_back(pid(), explain(problem, details));
  }
}

hind::Gap& ProcessDecoder::add_own_gap(hind::Gap::Cause cause, const std::string& text,
                                       std::optional<int64_t> events) {
  hind::Gap& gap = add_gap(timeline_.batch.facts, cause, text, events);
  gap.set_pid(pid());
  return gap;
}

void ProcessDecoder::report_losses() {
  for (size_t loss = 0; loss < spool::kLossCount; ++loss) {
    const uint64_t total = spool_->layout().losses[loss];
    const uint64_t count = total - std::exchange(reported_losses_[loss], total);
    if (count == 0) continue;
    if (kLosses[loss].counts_events) {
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
  report_losses();
}

void ProcessDecoder::finish() {
  spool_->layout().abandoned = 1;
  const bool running = spool_->in_use();
  const GpuState state = spool_->layout().gpu_state;
  drain();
  nvtx_.finish();
  if (cupti_) cupti_->finish();
  report_losses();
  gpu_.cuda_started |= state != GpuState::kUnused;
  gpu_.saw_work |= cupti_ && cupti_->saw_gpu_work();
  if (running) {
    add_own_gap(
        hind::Gap::CUT_SHORT,
        "A child process was still running when the command ended. What it did later is not recorded.");
  } else if (state == GpuState::kTracing) {
    add_own_gap(hind::Gap::DROPPED,
                "The process ended before CUPTI delivered its last records, so its last GPU work and CUDA "
                "calls may be missing.");
  }
}

}  // namespace hindsight::launcher
