#include "collector/machine/gpu_watch.h"

#include <algorithm>
#include <list>
#include <thread>

#include "collector/clock.h"
#include "formats/definitions.h"

namespace hindsight::machine {
namespace {

using namespace std::chrono_literals;
using Clock = Probe::Clock;

class GpuWatch {
 public:
  explicit GpuWatch(Probe::Link& link) : link_(link), gpus_(find_gpus(nvml_)) {
    for (const Gpu& gpu : gpus_) samplers_.emplace_back(nvml_, gpu);
  }

  bool working() const { return nvml_.status == nvml::kSuccess; }

  // NVML keeps no Xid from before this. Its own thread goes on while a reading hangs.
  void listen_for_xids() {
    if (!working() || nvml_.EventSetCreate(&events_) != nvml::kSuccess) return;
    for (const Gpu& gpu : gpus_) {
      if (gpu.handle != nullptr && !gpu.is_instance())
        listening_ |= nvml_.DeviceRegisterEvents(gpu.handle, nvml::kXidEvent, events_) == nvml::kSuccess;
    }
    if (!listening_) return;
    std::thread([this] {
      for (;;) {
        // After a GPU is lost, every wait can fail at once.
        const nvml::Result result = pass_on_xid(1000ms);
        if (result != nvml::kSuccess) std::this_thread::sleep_for(result == nvml::kTimeout ? 1ms : 100ms);
      }
    }).detach();
  }

  void pass_on_last_xids() {
    while (listening_ && pass_on_xid(0ms) == nvml::kSuccess) {
    }
  }

  void describe() {
    if (nvml_.status == nvml::kLibraryNotFound) {
      link_.send(kNvmlAbsent);
    } else if (!working()) {
      link_.send(kNvmlFailed, nvml_.describe(nvml_.status));
    }
    for (const Gpu& gpu : gpus_) {
      if (gpu.instance != nvml::kNoInstance)
        link_.send_plain(kGpuInstance, GpuInstance{gpu.device.ordinal(), gpu.instance});
    }
    hind::Facts facts;
    describe_gpus(nvml_, gpus_, facts);
    link_.send(kGpuFacts, facts.SerializeAsString());
  }

  // The GPUs take turns at measuring PCIe traffic, one in each round that has time for it.
  void sample(bool with_traffic) {
    const auto whole_gpus = std::ranges::count(gpus_, false, &Gpu::is_instance);
    const int64_t turn = with_traffic && whole_gpus > 0 ? turns_++ % whole_gpus : kMissing;
    for (auto sampler = samplers_.begin(); sampler != samplers_.end();) {
      const int64_t device = sampler->gpu().device.ordinal();
      for (const GpuSample& sample : sampler->sample(device == turn)) link_.send_plain(kGpuSample, sample);
      if (sampler->lost() && !sampler->gpu().is_instance())
        link_.send_plain(kGpuLost, GpuEvent{now_ns(CLOCK_REALTIME), device, kMissing, kMissing});
      sampler = sampler->lost() ? samplers_.erase(sampler) : std::next(sampler);
    }
    link_.send(kRoundEnded);
  }

 private:
  nvml::Result pass_on_xid(std::chrono::milliseconds longest) {
    nvml::EventData event{.gpu_instance = nvml::kNoInstance};
    const nvml::Result result = nvml_.EventSetWait_v2(events_, &event, longest.count());
    const auto gpu = std::ranges::find(gpus_, event.device, &Gpu::handle);
    if (result != nvml::kSuccess || event.type != nvml::kXidEvent || gpu == gpus_.end()) return result;
    link_.send_plain(kGpuXid,
                     GpuEvent{now_ns(CLOCK_REALTIME), gpu->device.ordinal(), static_cast<int64_t>(event.data),
                              event.gpu_instance == nvml::kNoInstance ? kMissing : event.gpu_instance});
    return result;
  }

  Probe::Link& link_;
  const nvml::Library nvml_;
  const std::vector<Gpu> gpus_;
  std::list<GpuSampler> samplers_;
  nvml::EventSet events_ = nullptr;
  bool listening_ = false;
  int64_t turns_ = 0;
};

}  // namespace

void watch_gpus(Probe::Link& link, std::optional<std::chrono::nanoseconds> period) {
  // Never destroyed: its thread ends with the process.
  GpuWatch& watch = *new GpuWatch(link);
  if (period) watch.listen_for_xids();
  watch.describe();
  if (!watch.working()) return;
  watch.sample(false);
  if (!period) return;

  constexpr auto kTrafficPeriod = 950ms;
  Clock::time_point next_traffic;
  // A slow driver gets as much rest as it took, because NVML takes locks that the program needs.
  for (auto next = Clock::now() + *period; link.sleep_until(next);) {
    const auto began = Clock::now();
    const bool with_traffic = began >= next_traffic;
    if (with_traffic) next_traffic = began + kTrafficPeriod;
    watch.sample(with_traffic);
    const auto ended = Clock::now();
    next = std::max(next + *period, ended + std::min<Clock::duration>(ended - began, 1s));
  }
  watch.pass_on_last_xids();
  watch.sample(false);
}

}  // namespace hindsight::machine
