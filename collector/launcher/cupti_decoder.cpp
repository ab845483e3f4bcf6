#include "collector/launcher/cupti_decoder.h"

#include <unordered_set>

#include "collector/launcher/cupti_descriptions.h"
#include "collector/launcher/nested_calls.h"
#include "formats/cuda_names.h"
#include "formats/facts.h"

namespace hindsight::launcher {
namespace {

int64_t valid_id(uint32_t id) { return id == UINT32_MAX ? kMissing : id; }

struct Call {
  uint64_t start = 0;
  uint64_t end = 0;
  spool::StoredName name;
  uint32_t correlation = 0;
  uint32_t tid = 0;
  uint32_t status = 0;
};

class Decoder final : public CuptiDecoder {
 public:
  Decoder(Timeline& timeline, const SpoolReader& spool, const Track& process)
      : timeline_(timeline), spool_(spool), process_(process) {}

  void add(const Record& record) override {
    const std::string_view bytes = record.texts[0];
    switch (read_as<uint32_t>(bytes)) {
      case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return add_kernel(read_as<cupti::Kernel>(bytes), record);
      case CUPTI_ACTIVITY_KIND_MEMCPY:
        return add_copy(read_as<cupti::Copy>(bytes));
      case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return add_copy(read_as<cupti::PeerCopy>(bytes));
      case CUPTI_ACTIVITY_KIND_MEMSET:
        return add_memset(read_as<cupti::Memset>(bytes));
      case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return add_graph(read_as<cupti::Graph>(bytes));
      case CUPTI_ACTIVITY_KIND_RUNTIME:
      case CUPTI_ACTIVITY_KIND_DRIVER:
        return add_call(read_as<cupti::Call>(bytes), record);
      case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
        return add_sync(read_as<cupti::Sync>(bytes));
      case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return add_overhead(read_as<cupti::Overhead>(bytes));
      case CUPTI_ACTIVITY_KIND_DEVICE:
        return add_device(read_as<cupti::Device>(bytes), record);
      case CUPTI_ACTIVITY_KIND_CONTEXT:
        return add_context(read_as<cupti::Context>(bytes));
      default:
        return;
    }
  }

  void tick() override { driver_calls_.next_round(); }

  void finish() override {
    driver_calls_.finish();
    if (untimed_ == 0) return;
    add_gap(timeline_.batch.facts, hind::Gap::DROPPED,
            "CUPTI gave no usable times for some events, which are kept as untimed. They had not started "
            "when the program exited, or CUPTI lacked GPU memory.",
            untimed_)
        .set_pid(process_.pid);
  }

  bool saw_gpu_work() const override { return saw_gpu_work_; }

 private:
  Definitions& definitions() { return timeline_.batch.definitions; }

  // An event with no start is placed at the last time that was seen.
  Event timed(uint64_t start, uint64_t end, uint32_t correlation) {
    if (start != 0) last_start_ = timeline_.since_zero(start + spool_.layout().cupti_clock_offset_ns);
    const int64_t duration = start == 0 ? kUntimed : end == 0 ? kUnfinished : duration_between(start, end);
    untimed_ += duration == kUntimed ? 1 : 0;
    return {.start = last_start_, .duration = duration, .correlation = nonzero(correlation)};
  }

  Id stream_track(int64_t device, int64_t context, int64_t stream) {
    Track track = process_;
    track.device = device;
    track.context = context;
    track.stream = stream;
    return definitions().tracks.intern(track);
  }

  Id thread_track(uint32_t tid) {
    if (threads_.insert(tid).second) {
      hind::Thread& thread = *timeline_.batch.facts.add_thread();
      thread.set_pid(process_.pid);
      thread.set_tid(tid);
    }
    Track track = process_;
    track.tid = tid;
    return definitions().tracks.intern(track);
  }

  // Kernel names are long, so each is hashed once a batch.
  Id name_id(spool::StoredName place, bool is_call) {
    if (place.bytes == 0) return 0;
    auto& [generation, id] = name_ids_[place.offset];
    if (generation != timeline_.generation) {
      generation = timeline_.generation;
      id = definitions().text.intern(is_call ? api_name(spool_.name_at(place)) : spool_.name_at(place));
    }
    return id;
  }

  template <class Work>
  Event gpu_work(const Work& work) {
    saw_gpu_work_ = true;
    Event event = timed(work.start, work.end, work.correlationId);
    event.track = stream_track(work.deviceId, work.contextId, work.streamId);
    event.graph_id = nonzero(work.graphId);
    if constexpr (requires { work.graphNodeId; }) event.graph_node = nonzero(work.graphNodeId);
    return event;
  }

  void add_kernel(const cupti::Kernel& kernel, const Record& record) {
    Event event = gpu_work(kernel);
    event.name = record.texts[1].empty() ? name_id(read_as<spool::StoredName>(record.body), false)
                                         : definitions().text.intern(record.texts[1]);
    event.launch = definitions().launches.intern(launch_of(kernel));
    timeline_.add(hind::KERNEL, event);
  }

  template <class Copy>
  void add_copy(const Copy& copy) {
    Transfer transfer = transfer_of(copy);
    if constexpr (requires { copy.srcDeviceId; }) {
      transfer.source_device = copy.srcDeviceId;
      transfer.destination_device = copy.dstDeviceId;
    }
    Event event = gpu_work(copy);
    event.name = definitions().text.intern(copy_name(transfer));
    event.transfer = definitions().transfers.intern(transfer);
    event.bytes = copy.bytes;
    timeline_.add(hind::COPY, event);
  }

  void add_memset(const cupti::Memset& set) {
    const Transfer transfer{.destination = nonzero(set.memoryKind),
                            .asynchronous = (set.flags & CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC) != 0};
    Event event = gpu_work(set);
    event.name = definitions().text.intern(memset_name(transfer));
    event.transfer = definitions().transfers.intern(transfer);
    event.bytes = set.bytes;
    event.object = set.value;
    timeline_.add(hind::MEMSET, event);
  }

  void add_graph(const cupti::Graph& graph) {
    Event event = gpu_work(graph);
    event.name = definitions().text.intern("Graph");
    timeline_.add(hind::GRAPH, event);
  }

  void add_call(const cupti::Call& api, const Record& record) {
    const Call call{api.start,         api.end,      read_as<spool::StoredName>(record.body),
                    api.correlationId, api.threadId, api.returnValue};
    if (api.kind == CUPTI_ACTIVITY_KIND_DRIVER) return driver_calls_.hold_driver_call(call);
    driver_calls_.saw_runtime_call(call);
    emit_call(hind::RUNTIME_CALL, call);
  }

  void emit_call(Kind kind, const Call& call) {
    Event event = timed(call.start, call.end, call.correlation);
    event.track = thread_track(call.tid);
    event.name = name_id(call.name, true);
    if (event.duration != kUnfinished) event.status = call.status;
    timeline_.add(kind, event);
  }

  void add_sync(const cupti::Sync& sync) {
    const auto device = device_of_context_.find(sync.contextId);
    Event event = timed(sync.start, sync.end, sync.correlationId);
    event.track = stream_track(device == device_of_context_.end() ? kMissing : device->second,
                               valid_id(sync.contextId), valid_id(sync.streamId));
    event.name = definitions().text.intern(sync_name(sync.type));
    event.object = valid_id(sync.cudaEventId);
    timeline_.add(hind::SYNC, event);
  }

  void add_overhead(const cupti::Overhead& overhead) {
    const CUpti_ActivityObjectKindId owner = overhead.base.objectId;
    const uint32_t scope = overhead.base.objectKind;
    Event event = timed(overhead.base.start, overhead.base.end, overhead.correlation);
    event.name = definitions().text.intern(overhead_name(overhead.base.overheadKind));
    event.track = scope == CUPTI_ACTIVITY_OBJECT_THREAD
                      ? thread_track(owner.pt.threadId)
                      : stream_track(scope >= CUPTI_ACTIVITY_OBJECT_DEVICE ? owner.dcs.deviceId : kMissing,
                                     scope >= CUPTI_ACTIVITY_OBJECT_CONTEXT ? owner.dcs.contextId : kMissing,
                                     scope >= CUPTI_ACTIVITY_OBJECT_STREAM ? owner.dcs.streamId : kMissing);
    timeline_.add(hind::OVERHEAD, event);
  }

  void add_device(const cupti::Device& gpu, const Record& record) {
    if (gpu.isCudaVisible == 0) return;
    hind::Device& device = *timeline_.batch.facts.add_device();
    device.set_pid(process_.pid);
    device.set_name(
        std::string(spool_.name_at(read_as<spool::StoredName>(record.body))).append(record.texts[1]));
    describe_device(gpu, device);
  }

  void add_context(const cupti::Context& context) {
    device_of_context_[uint32_t{context.contextId}] = context.deviceId;
    hind::Process& process = *timeline_.batch.facts.add_process();
    process.set_pid(process_.pid);
    process.add_default_stream(context.nullStreamId);
  }

  Timeline& timeline_;
  const SpoolReader& spool_;
  Track process_;
  NestedCallFilter<Call> driver_calls_{[this](const Call& call) { emit_call(hind::DRIVER_CALL, call); }};
  tsl::robin_map<uint32_t, std::pair<uint64_t, Id>> name_ids_;  // By offset: a generation and its id.
  tsl::robin_map<uint32_t, int64_t> device_of_context_;
  std::unordered_set<uint32_t> threads_;
  int64_t last_start_ = 0;
  int64_t untimed_ = 0;
  bool saw_gpu_work_ = false;
};

}  // namespace

std::unique_ptr<CuptiDecoder> make_cupti_decoder(Timeline& timeline, const SpoolReader& spool,
                                                 const Track& process) {
  return std::make_unique<Decoder>(timeline, spool, process);
}

}  // namespace hindsight::launcher
